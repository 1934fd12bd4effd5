"""Times one peer's inference on a case, after checking its answer."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any
from cases import FP32_TOLERANCE, Case, mismatches

import numpy as np

Infer = Callable[[], list[np.ndarray]]


def measure(infer: Infer, case: Case, runs: int) -> dict[str, Any]:
    got = [np.asarray(array) for array in infer()]
    wrong = mismatches(got, case.arrays("expected"), case.tolerance("fp32") or FP32_TOLERANCE)
    infer()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        infer()
        times.append((time.perf_counter() - start) * 1e3)
    return {"latency_ms": {"min": min(times), "median": statistics.median(times)}, "wrong": wrong}
