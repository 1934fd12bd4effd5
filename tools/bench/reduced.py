"""Times int8 and bfloat16 beside the peers, in one run, and prints each time with its error against float32.

    python reduced.py --bin DIR [--threads N] [--runs N] CASE_ROOT...

For int8, TensorFlow Lite and OpenVINO run what TensorFlow Lite's converter quantises. That and tf2nnpkg both calibrate
on the case's input. bfloat16 is left out where the CPU has no instructions for it.
"""

from __future__ import annotations

import argparse
import os
import statistics
import tempfile
from dataclasses import dataclass
from pathlib import Path
from cases import Case, find_cases
from processes import Figures, forked_peer, script
from product import Product
from timing import relative_error

UNBOUNDED = ("--target", "cpu", "--max-error", "1", "--min-agreement", "0")


@dataclass(frozen=True)
class Timed:
    ms: float
    error: float


# The times in one arithmetic, by runtime.
Times = dict[str, Timed]


def of_peers(**peers: Figures | None) -> Times:
    return {name: Timed(ran["latency_ms"]["median"], ran["error"]) for name, ran in peers.items() if ran}


def ours(product: Product, case: Case, package: Path, *flags: object) -> Times:
    got, report = product.run(package, case, package.parent / "results", False, "--warmup", 2, *flags)
    return {"nnrun": Timed(report["latency_ms"]["median"], relative_error(got, case.arrays("expected")))}


def time_int8(product: Product, case: Case, scratch: Path, flags: list[object]) -> Times:
    model = scratch / "int8.tflite"
    forked_peer("quantize", case.folder, model)
    calibration = [word for path in case.files("input") for word in ("--calibrate", str(path))]
    package = product.compile(case, scratch, "--quantize", "int8", *calibration, *UNBOUNDED)
    peers = of_peers(
        tflite=forked_peer("tflite", case.folder, model, *flags),
        openvino=script("openvino_peer.py", case.folder, model, *flags),
    )
    return peers | ours(product, case, package, *flags)


def time_bfloat16(product: Product, case: Case, scratch: Path, flags: list[object]) -> Times:
    graph = scratch / "cut.pb"
    forked_peer("cut", case.folder, graph)
    package = product.compile(case, scratch)
    peers = of_peers(openvino=script("openvino_peer.py", case.folder, graph, *flags, "--precision=bf16"))
    return peers | ours(product, case, package, *flags, "--precision", "bfloat16")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("roots", nargs="+", type=Path)
    parser.add_argument("--bin", required=True, type=Path, help="the folder with tf2nnpkg and nnrun")
    parser.add_argument("--threads", default=os.cpu_count(), type=int)
    parser.add_argument("--runs", default=15, type=int)
    args = parser.parse_args()
    flags = ["--threads", args.threads, "--runs", args.runs]
    arithmetics = {"int8": time_int8}
    if "_bf16" in Path("/proc/cpuinfo").read_text():
        arithmetics["bfloat16"] = time_bfloat16
    for arithmetic, time_all in arithmetics.items():
        speedups = []
        for case in find_cases(args.roots):
            with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
                times = time_all(Product(args.bin), case, Path(folder), flags)
            cells = [f"{name} {timed.ms:.2f} ms ({timed.error:.1e})" for name, timed in times.items()]
            print(f"{arithmetic:9}{case.name:20}", *cells, sep="  ", flush=True)
            our_ms = times.pop("nnrun").ms
            if times:
                speedups.append(min(timed.ms for timed in times.values()) / our_ms)
        if speedups:
            mean = statistics.geometric_mean(speedups)
            print(f"{arithmetic}_speedup: geometric mean {mean:.2f}, range {min(speedups):.2f} to {max(speedups):.2f}")


if __name__ == "__main__":
    main()
