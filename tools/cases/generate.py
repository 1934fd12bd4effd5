"""Makes the cases in testdata/cases, with TensorFlow's own results. See docs/testing.md."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
import arithmetic
import control
import forms
import kept
import movement
import signals
import tangles
import vision
from archive import pack
from recipe import RECIPES, save

FAMILIES: dict[str, list[Callable[[], None]]] = {
    "arithmetic": [
        arithmetic.elementwise,
        arithmetic.matrices,
        arithmetic.reductions,
        arithmetic.rarer_elementwise,
        arithmetic.rarer_matrices,
        arithmetic.rarer_reductions,
    ],
    "vision": [
        vision.convolution,
        vision.pooling_and_norms,
        vision.images,
        vision.rarer_convolution,
        vision.rarer_pooling,
        vision.rarer_images,
    ],
    "movement": [movement.movement, movement.rarer_movement],
    "control": [control.control_flow, control.lists, control.cells],
    "forms": [forms.graph_forms, forms.optimiser_traps, forms.known_faults],
    "signals": [signals.audio, signals.quantization],
    "tangles": [tangles.tangles],
    "z17": [kept.z17],
    "kept/kept": [kept.kept],  # apart, since these compile only with --allow-custom-ops
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tangles", type=int, default=24, help="the number of random graphs")
    args = parser.parse_args()
    FAMILIES["tangles"] = [partial(tangles.tangles, args.seed * args.tangles, args.tangles)]
    (args.out / "kept").mkdir(parents=True, exist_ok=True)
    for family in args.families:
        RECIPES.clear()
        for add in FAMILIES[family]:
            add()
        with tempfile.TemporaryDirectory() as folder:
            for recipe in RECIPES:
                save(recipe, Path(folder), args.seed)
            pack(Path(folder), args.out / f"{family}.zip")
        print(f"{family}: {len(RECIPES)} cases")


if __name__ == "__main__":
    main()
