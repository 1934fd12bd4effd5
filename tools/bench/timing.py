"""Times one peer's inference on a case, after checking its answer."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable
from typing import Any
from cases import FP32_TOLERANCE, Case, mismatches

import numpy as np

Infer = Callable[[], list[np.ndarray]]


def relative_error(got: list[np.ndarray], want: list[np.ndarray]) -> float:
    """The largest relative L2 error of the outputs."""
    if [array.shape for array in got] != [array.shape for array in want]:
        return float("inf")
    errors = []
    for ours, theirs in zip(got, want):
        size = max(float(np.linalg.norm(theirs.astype(float))), 1e-30)
        errors.append(float(np.linalg.norm(ours.astype(float) - theirs)) / size)
    return max(errors)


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
    error = relative_error(got, case.arrays("expected"))
    return {"latency_ms": latency, "first_ms": first_ms, "wrong": wrong, "error": error}
