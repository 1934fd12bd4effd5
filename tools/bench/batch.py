"""Times a batch of ten against one on the CPU path, and holds each of the ten against TensorFlow's result.

python batch.py --bin DIR [--threads N] CASE_ROOT...
"""

from __future__ import annotations

import argparse
import statistics
import tempfile
from pathlib import Path
from cases import FP32_TOLERANCE, Case, find_cases, mismatches
from product import Failure, Product

import numpy as np

COPIES = 10
ROUNDS = 3


def repeated(case: Case, folder: Path, copies: int) -> Case:
    """The case with its batch left open, and its tensors repeated along it."""
    made = Case(folder / str(copies) / case.name)
    made.folder.mkdir(parents=True)
    (made.folder / case.graph.name).symlink_to(case.graph)
    made.info.write_text(case.info.read_text().replace("[1,", "[-1,"))
    for path in case.files("input") + case.files("expected"):
        np.save(made.folder / path.name, np.concatenate([np.load(path)] * copies))
    return made


def milliseconds(product: Product, package: Path, case: Case, threads: int, runs: int) -> float:
    got, report = product.run(
        package, case, case.folder / "got", False, "--threads", threads, "--warmup", 1, "--runs", runs
    )
    if why := mismatches(got, case.arrays("expected"), FP32_TOLERANCE):
        raise Failure(f"{case.name} is wrong: {why}")
    return float(report["latency_ms"]["median"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("roots", nargs="+", type=Path)
    parser.add_argument("--bin", type=Path, required=True, help="the folder with tf2nnpkg and nnrun")
    parser.add_argument("--threads", default=2, type=int)
    args = parser.parse_args()
    product = Product(args.bin)
    print(f"{'case':20} {'one_ms':>10} {'ten_ms':>10} {'ratio':>6}")
    for case in find_cases(args.roots):
        with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
            single, batch = (repeated(case, Path(folder), copies) for copies in (1, COPIES))
            package = product.compile(single, Path(folder))
            # The two alternate, and take about as long, so that a noisy neighbour slows both.
            rounds = [
                (
                    milliseconds(product, package, single, args.threads, COPIES),
                    milliseconds(product, package, batch, args.threads, 1),
                )
                for _ in range(ROUNDS)
            ]
        one, ten = (statistics.median(times) for times in zip(*rounds))
        print(f"{case.name:20} {one:10.2f} {ten:10.2f} {ten / one:6.2f}", flush=True)


if __name__ == "__main__":
    main()
