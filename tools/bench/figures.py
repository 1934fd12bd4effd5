"""What bench.py measures on one machine, and the ratios that follow from it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path

# One model's figures, by column. A peer that failed, or gave a wrong result, has none.
Row = dict[str, float]

# The column of each peer's time, and the peer's name.
PEERS = {
    "tensorflow_ms": "TensorFlow",
    "tflite_ms": "TensorFlow Lite",
    "onnxruntime_ms": "ONNX Runtime",
    "openvino_ms": "OpenVINO",
}

# This starts the column of a time to the first result.
FIRST = "first_"


def fastest_peer(row: Row, prefix: str = "") -> str | None:
    """The column, without its prefix, of the peer with the least time."""
    ran = [column for column in PEERS if prefix + column in row]
    return min(ran, key=lambda column: row[prefix + column], default=None)


def ratios(row: Row) -> Row:
    """Above 1, the product is ahead; for the emulator, how many times it is slower than the CPU path."""
    found: Row = {}
    if "cpu_ms" in row:
        found["emulator_over_cpu"] = row["emulator_ms"] / row["cpu_ms"]
        tensorflows = [row[column] for column in ("tensorflow_ms", "tflite_ms") if column in row]
        if tensorflows:
            found["speedup_over_tensorflow"] = min(tensorflows) / row["cpu_ms"]
        for prefix in ("", FIRST):
            peer = fastest_peer(row, prefix)
            if peer:
                found[prefix + "speedup_over_fastest_peer"] = row[prefix + peer] / row[prefix + "cpu_ms"]
    if "convert_s" in row and "compile_s" in row:
        found["compile_speedup"] = row["convert_s"] / row["compile_s"]
        found["compile_memory_saving"] = row["convert_mb"] / row["compile_mb"]
    return found


@dataclass
class Results:
    machine: str
    # That of all the threads together.
    peak_gflops: float
    models: dict[str, Row]

    @staticmethod
    def load(path: Path) -> Results:
        return Results(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def has(self, column: str) -> bool:
        return any(column in row for row in self.models.values())

    def ratios(self) -> dict[str, list[float]]:
        """Each ratio, with its value on every model that has it."""
        gathered: dict[str, list[float]] = {}
        for row in self.models.values():
            for name, ratio in ratios(row).items():
                gathered.setdefault(name, []).append(ratio)
        return gathered
