"""Times the product beside TensorFlow, TensorFlow Lite, ONNX Runtime and OpenVINO, in one run, and prints a table.

    python bench.py [--bin DIR] [--threads N] [--runs N] [--rounds N] [--save FILE --machine NAME] CASE_ROOT...

Without --bin it times the peers alone. The converter's time leaves out Python's start-up and imports;
tf2nnpkg's is the whole process. Both write to memory (/dev/shm), so that the disk is not what is timed.
Latencies are medians of warm runs. All sides take turns for some rounds, and the median round counts;
the converter runs once. A peer that fails is left out.
A second table has the time to the first result. nnrun's is its whole process, while a peer's leaves out Python's
start-up, the imports and any conversion of the model.
--save keeps the table, from which report.py makes the manual's figures.
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from cases import Case, find_cases, mismatches
from figures import FIRST, PEERS, Results, Row
from processes import forked_peer, script, whole_process
from product import Failure, Product

COLUMNS = ("convert_s", "convert_mb", "compile_s", "compile_mb", *PEERS, "cpu_ms", "emulator_ms")
LITE_MODEL = "model.tflite"
CUT_GRAPH = "cut.pb"


def prepare_peers(case: Case, scratch: Path) -> Row:
    """Writes the files that TensorFlow Lite and OpenVINO run, and gives the converter's figures."""
    forked_peer("cut", case.folder, scratch / CUT_GRAPH)
    converted = script("peers.py", "convert", case.folder, scratch / LITE_MODEL)
    return {"convert_s": converted["seconds"], "convert_mb": converted["peak_mb"]} if converted else {}


def time_peers(case: Case, scratch: Path, threads: int, runs: int) -> Row:
    flags = ("--threads", threads, "--runs", runs)
    results = (
        forked_peer("tensorflow", case.folder, *flags),
        forked_peer("tflite", case.folder, scratch / LITE_MODEL, *flags),
        forked_peer("onnxruntime", case.folder, *flags),
        script("openvino_peer.py", case.folder, scratch / CUT_GRAPH, *flags),
    )
    row: Row = {}
    for name, ran in zip(PEERS, results):
        if ran and not ran["wrong"]:
            row |= {name: ran["latency_ms"]["median"], FIRST + name: ran["first_ms"]}
    return row


def first_result_ms(product: Product, case: Case, package: Path, threads: int) -> float:
    """The median time of a whole process that computes one result."""
    inputs = [word for path in case.files("input") for word in ("-i", path)]
    times = []
    for _ in range(3):
        start = time.perf_counter()
        product.call("nnrun", package, *inputs, "--device", "cpu", "--threads", threads)
        times.append((time.perf_counter() - start) * 1e3)
    return statistics.median(times)


def print_first_results(results: Results) -> None:
    columns = (*PEERS, "cpu_ms")
    print(f"{'first result':20}", *(f"{column:>14}" for column in columns))
    for name, row in results.models.items():
        print(f"{name:20}", *(f"{row[FIRST + c]:14.1f}" if FIRST + c in row else f"{'-':>14}" for c in columns))


def time_product(product: Product, case: Case, scratch: Path, threads: int, runs: int) -> Row:
    flags = ("--threads", threads, "--runs", runs)
    package = scratch / case.name
    printed, seconds, peak = whole_process(
        product.command("tf2nnpkg", "--graphdef", case.graph, "--info", case.info, "-o", scratch)
    )
    if printed is None:
        raise Failure(f"{case.name} does not compile")
    row = {"compile_s": seconds, "compile_mb": peak}
    row[FIRST + "cpu_ms"] = first_result_ms(product, case, package, threads)
    for column, arithmetic in (("cpu_ms", "fp32"), ("emulator_ms", "dlfloat16")):
        on_nnpa = arithmetic == "dlfloat16"
        start = time.perf_counter()
        product.run(package, case, scratch / column, on_nnpa, "--threads", threads)
        middle = time.perf_counter()
        got, report = product.run(package, case, scratch / column, on_nnpa, "--warmup", 1, *flags)
        by_the_clock = ((time.perf_counter() - middle) - (middle - start)) * 1e3 / runs
        row[column] = report["latency_ms"]["median"]
        row["macs"] = sum(report["macs"].values())
        if (limit := case.tolerance(arithmetic)) and (why := mismatches(got, case.arrays("expected"), limit)):
            raise Failure(f"{case.name} is wrong in {arithmetic}: {why}")
        if by_the_clock > 3 * row[column] + 50:
            raise Failure(f"{case.name}: {column} is reported as {row[column]:.1f}, the clock says {by_the_clock:.1f}")
    return row


def time_case(case: Case, args: argparse.Namespace) -> Row:
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        scratch = Path(folder)
        rounds = [prepare_peers(case, scratch)]
        for _ in range(args.rounds):
            rounds.append(time_peers(case, scratch, args.threads, args.runs))
            if args.bin:
                rounds.append(time_product(Product(args.bin), case, scratch, args.threads, args.runs))
    columns = sorted({column for row in rounds for column in row})
    return {column: statistics.median(row[column] for row in rounds if column in row) for column in columns}


def peak_gflops() -> float:
    """The fastest that one core multiplies and adds."""
    command = ["go", "test", "-run", "^$", "-bench", "^BenchmarkPeak$", "./backend/internal/kernel"]
    printed = subprocess.check_output(command, cwd=Path(__file__).resolve().parents[2], text=True)
    return float(re.findall(r"([\d.]+) peak-GFLOP/s", printed)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("roots", nargs="+", type=Path)
    parser.add_argument("--bin", type=Path, help="the folder with tf2nnpkg and nnrun")
    parser.add_argument("--threads", default=os.cpu_count(), type=int)
    parser.add_argument("--runs", default=7, type=int)
    parser.add_argument("--rounds", default=3, type=int)
    parser.add_argument("--save", type=Path, help="a JSON file for the results, such as results/zoo.json")
    parser.add_argument("--machine", default="", help="what the manual calls this machine, such as 'Zen 5, AVX-512'")
    args = parser.parse_args()
    if args.save and not (args.machine and args.bin):
        parser.error("--save needs --machine and --bin")
    results = Results(args.machine, args.threads * peak_gflops(), {})
    print(f"{'case':20}", *(f"{column:>14}" for column in COLUMNS))
    for case in find_cases(args.roots):
        row = time_case(case, args)
        results.models[case.name] = row
        print(f"{case.name:20}", *(f"{row[c]:14.4g}" if c in row else f"{'-':>14}" for c in COLUMNS), flush=True)
    print_first_results(results)
    for name, values in results.ratios().items():
        mean = statistics.geometric_mean(values)
        print(f"{name}: geometric mean {mean:.2f}, range {min(values):.2f} to {max(values):.2f}")
    if args.save:
        results.save(args.save)


if __name__ == "__main__":
    main()
