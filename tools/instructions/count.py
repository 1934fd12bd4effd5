"""Counts the instructions that the s390x kernels execute in one run of a benchmark, under qemu.

    GOARCH=s390x go test -c -o kernel.test ./backend/internal/kernel
    python tools/instructions/count.py kernel.test Elementwise/vx/softmax Convolution/vx/112x112

qemu logs each block of code as it translates it, and again each time that it runs. The counts are the same on any host.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

KERNEL = re.compile(r"(\w+) +(\d+) T \S+/kernel\.vx(?!Peak)")
INSTRUCTION = re.compile(r"0x([0-9a-f]+): ")
BLOCK_RUN = re.compile(r"Trace \d+: \S+ \[\w+/(\w+)/.*kernel\.(\w+)")


def kernel_ranges(program: Path) -> str:
    """Gives the addresses of the generated kernels, as qemu's filter takes them."""
    symbols = subprocess.check_output(["go", "tool", "nm", "-size", program], text=True)
    return ",".join(f"0x{start}+{size}" for start, size in KERNEL.findall(symbols))


def tally(log: Iterable[str]) -> Counter[str]:
    lengths: dict[int, int] = {}
    counts: Counter[str] = Counter()
    block: list[int] = []
    for line in log:
        if line.startswith("IN:"):
            block = []
        elif instruction := INSTRUCTION.match(line):
            block.append(int(instruction[1], 16))
            lengths[block[0]] = len(block)
        elif run := BLOCK_RUN.match(line):
            counts[run[2]] += lengths[int(run[1], 16)]
    return counts


def count(program: Path, benchmark: str) -> Counter[str]:
    with tempfile.NamedTemporaryFile("r") as log:
        qemu = ["qemu-s390x", "-d", "in_asm,exec,nochain", "-dfilter", kernel_ranges(program), "-D", log.name]
        once = ["-test.run=^$", f"-test.bench={benchmark}", "-test.benchtime=1x"]
        subprocess.run([*qemu, str(program), *once], check=True, stdout=subprocess.DEVNULL)
        return tally(log)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("program", type=Path)
    parser.add_argument("benchmarks", nargs="+")
    args = parser.parse_args()
    for benchmark in args.benchmarks:
        counts = count(args.program.resolve(), benchmark)
        parts = ", ".join(f"{name} {executed}" for name, executed in counts.most_common())
        print(f"{benchmark}: {counts.total()} ({parts})")


if __name__ == "__main__":
    main()
