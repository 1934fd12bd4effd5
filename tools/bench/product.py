"""Drives the two commands through their public interface."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from cases import Case

import numpy as np

TIME_LIMIT_S = 600


class Failure(Exception):
    """The product did not do what a case asks."""


@dataclass(frozen=True)
class Product:
    bin: Path
    runner: str = ""  # a prefix such as qemu-s390x, for binaries of another architecture

    def command(self, name: str, *args: object) -> list[str]:
        return [*shlex.split(self.runner), str(self.bin.resolve() / name), *map(str, args)]

    def call(self, name: str, *args: object, env: dict[str, str] | None = None) -> str:
        inherited = {key: value for key, value in os.environ.items() if key != "NNPA_DEVICES"}
        try:
            done = subprocess.run(
                self.command(name, *args),
                env={**inherited, **(env or {})},
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_S,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Failure(f"{name}: {error}") from error
        if done.returncode:
            raise Failure(f"{name} exit {done.returncode}: {' '.join(done.stderr.split())[:300]}")
        return done.stdout

    def compile(self, case: Case, out: Path, *flags: str) -> Path:
        self.call("tf2nnpkg", "--graphdef", case.graph, "--info", case.info, "-o", out, *flags)
        return out / case.name

    def report(self, package: Path, case: Case, on_nnpa: bool, *flags: object) -> dict[str, Any]:
        inputs = [word for path in case.files("input") for word in ("-i", path)]
        printed = self.call("nnrun", package, *inputs, "--json", *flags, env={} if on_nnpa else {"NNPA_DEVICES": "0"})
        try:
            return dict(json.loads(printed))
        except ValueError as error:
            raise Failure(f"nnrun --json printed {printed[:80]!r}") from error

    def run(
        self, package: Path, case: Case, out: Path, on_nnpa: bool, *flags: object
    ) -> tuple[list[np.ndarray], dict[str, Any]]:
        report = self.report(package, case, on_nnpa, "-o", out, *flags)
        return Case(out).arrays("output"), report
