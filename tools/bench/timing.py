"""Times one peer's inference on a case, after checking its answer."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any
from cases import FP32_TOLERANCE, Case, mismatches

import numpy as np

Infer = Callable[[], list[np.ndarray]]


def measure(load: Callable[[], Infer], case: Case, runs: int) -> dict[str, Any]:
    start = time.perf_counter()
    infer = load()
    got = [np.asarray(array) for array in infer()]
    first_ms = (time.perf_counter() - start) * 1e3
    wrong = mismatches(got, case.arrays("expected"), case.tolerance("fp32") or FP32_TOLERANCE)
    infer()
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        infer()
        times.append((time.perf_counter() - start) * 1e3)
    latency = {"min": min(times), "median": statistics.median(times)}
    return {"latency_ms": latency, "first_ms": first_ms, "wrong": wrong}
