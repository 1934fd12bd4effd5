"""Makes the cases in testdata/cases, with TensorFlow's own results. See docs/testing.md."""

from __future__ import annotations

import argparse
import importlib
import pkgutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
import arithmetic
import batches
import control
import edges
import forms
import groups
import hazards
import kept
import media
import movement
import numerics
import open_shapes
import signals
import sparse
import tables
import tangles
import text
import vision
from archive import pack
from edge import EDGES, save_edge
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
    "groups": [groups.groups],
    "movement": [movement.movement, movement.rarer_movement],
    "control": [control.control_flow, control.lists, control.cells],
    "forms": [forms.graph_forms, forms.optimiser_traps, forms.known_faults],
    "signals": [signals.audio, signals.quantization],
    "batches": [batches.sequences, batches.sizes_in_shapes, batches.mixtures, batches.checks],
    "numerics": [
        numerics.linear_algebra,
        numerics.diagonals,
        numerics.complex_arithmetic,
        numerics.ctc_decoders,
        numerics.draws,
        numerics.open_squeeze,
    ],
    "media": [media.decoders, media.images],
    "open_shapes": [open_shapes.open_shapes],
    "sparse": [sparse.sparse_tensors],
    "tangles": [tangles.tangles],
    "text": [text.counts, text.strings, text.batched],
    "tables": [tables.lookups, tables.hashes, tables.crosses],
    "z17": [kept.z17],
    "kept/kept": [kept.kept],  # apart, since these compile only with --allow-custom-ops
    "hazards/hazards": [
        hazards.means,
        hazards.saturations,
        hazards.whole_numbers,
        hazards.phases,
        hazards.ranges,
        hazards.ordinary,
    ],
}
EDGE_FAMILIES = [f"edges/{module.name}" for module in pkgutil.iter_modules(edges.__path__)]


def save_family(family: str, folder: Path, seed: int) -> int:
    """Gives the number of its cases."""
    if family in EDGE_FAMILIES:
        EDGES.clear()
        importlib.import_module(family.replace("/", ".")).add()
        for case in EDGES:
            save_edge(case, folder)
        return len(EDGES)
    RECIPES.clear()
    for add in FAMILIES[family]:
        add()
    for recipe in RECIPES:
        save(recipe, folder, seed)
    return len(RECIPES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("families", nargs="*", default=[*FAMILIES, *EDGE_FAMILIES])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--tangles", type=int, default=24, help="the number of random graphs")
    args = parser.parse_args()
    FAMILIES["tangles"] = [partial(tangles.tangles, args.seed * args.tangles, args.tangles)]
    for family in args.families:
        archive = args.out / f"{family}.zip"
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as folder:
            count = save_family(family, Path(folder), args.seed)
            pack(Path(folder), archive)
        print(f"{family}: {count} cases")


if __name__ == "__main__":
    main()
