"""A case: a folder NAME/ with NAME.pb or NAME.pbtxt, NAME.info, input_K.npy and expected_K.npy."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

FP32_TOLERANCE = 1e-4
DLFLOAT16_TOLERANCE = 3e-2


@dataclass(frozen=True)
class Case:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def info(self) -> Path:
        return self.folder / f"{self.name}.info"

    @property
    def graph(self) -> Path:
        binary = self.folder / f"{self.name}.pb"
        return binary if binary.exists() else binary.with_suffix(".pbtxt")

    def files(self, kind: str) -> list[Path]:
        """The `input` or `expected` files, in .info order."""
        return sorted(self.folder.glob(f"{kind}_*.npy"), key=lambda p: int(p.stem.rsplit("_", 1)[1]))

    def arrays(self, kind: str) -> list[np.ndarray]:
        return [np.load(path) for path in self.files(kind)]

    def tolerance(self, arithmetic: str) -> float | None:
        """For `fp32` or `dlfloat16`. A case's tolerance.json overrides it; null means not comparable."""
        limits = {"fp32": FP32_TOLERANCE, "dlfloat16": DLFLOAT16_TOLERANCE}
        override = self.folder / "tolerance.json"
        return (limits | (json.loads(override.read_text()) if override.exists() else {}))[arithmetic]

    def tensor_names(self, kind: str) -> list[str]:
        """The `input` or `output` tensor names of the .info file."""
        rows = [line.split("#")[0].split(",") for line in self.info.read_text().splitlines()]
        return [row[1].strip() for row in rows if row[0].strip() == kind]


def find_cases(roots: Iterable[Path]) -> list[Case]:
    """Every case at or below the roots that has expected outputs."""
    cases = []
    for root in roots:
        found = [Case(path.parent) for path in sorted(root.resolve().rglob("expected_0.npy"))]
        if not found:
            raise SystemExit(f"no cases in {root}")
        cases += [case for case in found if case.info.exists()]
    return cases


def mismatch(got: np.ndarray, want: np.ndarray, tolerance: float) -> str | None:
    """Why `got` is not `want`, or None. Floats: relative L2 error, and no single element far off."""
    if got.shape != want.shape or got.dtype.name != want.dtype.name:
        return f"{got.dtype}{list(got.shape)}, want {want.dtype}{list(want.shape)}"
    if want.dtype.kind != "f":
        wrong = int(np.count_nonzero(got != want))
        allowed = int(want.size * tolerance) if tolerance > FP32_TOLERANCE else 0
        return f"{wrong} of {want.size} elements differ" if wrong > allowed else None
    finite = np.isfinite(want)
    if not np.array_equal(got[~finite], want[~finite], equal_nan=True) or not np.isfinite(got[finite]).all():
        return "NaN or Inf in the wrong places"
    if not finite.any():
        return None
    reference = want[finite].astype(np.float64)
    error = got[finite] - reference
    overall = np.linalg.norm(error) / max(float(np.linalg.norm(reference)), 1e-6)
    worst = np.abs(error).max() / max(float(np.abs(reference).max()), 1e-6)
    if overall > tolerance or worst > 10 * tolerance:
        return f"relative L2 error {overall:.2e}, worst element {worst:.2e}, tolerance {tolerance:.0e}"
    return None


def mismatches(got: list[np.ndarray], want: list[np.ndarray], tolerance: float) -> str | None:
    if len(got) != len(want):
        return f"{len(got)} outputs, want {len(want)}"
    for index, pair in enumerate(zip(got, want)):
        if why := mismatch(*pair, tolerance):
            return f"output {index}: {why}"
    return None
