"""Gives each measurement a process of its own, so that one runtime's threads and memory cannot slow another."""

from __future__ import annotations

import json
import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

Figures = dict[str, Any]

# Importing TensorFlow takes longer than most measurements. So it is imported once, and each process is a fork.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_USE_LEGACY_KERAS"] = "1"
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["tensorflow"])


def whole_process(command: list[str]) -> tuple[str | None, float, float]:
    """What it printed (None if it failed), its seconds, and its peak megabytes."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as child:
        assert child.stdout
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    return None if status else printed, time.perf_counter() - start, usage.ru_maxrss / 1024


def script(name: str, *args: object) -> Figures | None:
    """What a script of this folder prints, and its peak memory. None if it fails."""
    printed, _, peak = whole_process([sys.executable, str(Path(__file__).with_name(name)), *map(str, args)])
    return json.loads(printed.splitlines()[-1]) | {"peak_mb": peak} if printed else None


def quiet_step(words: list[str]) -> Figures:
    import peers

    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    return peers.step(words)


def forked_peer(*args: object) -> Figures | None:
    """The figures of a step of peers.py. None if it fails."""
    with ProcessPoolExecutor(1, FORKS) as process:
        outcome = process.submit(quiet_step, [str(arg) for arg in args])
        return None if outcome.exception() else outcome.result()
