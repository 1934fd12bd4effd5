"""Writes the cases of what changed between the releases of Keras 3: keras_release.py FOLDER.

Run it once with each of Keras 3.2.1, 3.7.0 and 3.10.0 on Python's path. It writes FOLDER/release_3_2.zip and so on.
"""

from __future__ import annotations

import sys
import tempfile
from pathlib import Path
from typing import Any
from archive import pack
from keras_case import ZIP_3, Case, floats, keras3, padded_floats, reseed, write

import numpy as np

MINOR = int(keras3.__version__.split(".")[1])


def merged(keras: Any, x: Any, y: Any) -> list[Any]:
    layers = keras.layers
    both = [layers.Dense(3)(layers.Masking()(operand)) for operand in (x, y)]
    merges = layers.Add, layers.Multiply, layers.Maximum, layers.Concatenate
    results = [merge()(operands) for merge in merges for operands in (both, [both[0], y])]
    return [layers.GlobalAveragePooling1D()(result) for result in results]


def attended(keras: Any, x: Any, y: Any) -> list[Any]:
    layers = keras.layers
    query, value = (layers.Dense(3)(layers.Masking()(operand)) for operand in (x, y))
    plain = layers.MultiHeadAttention(1, 2)(query, value)
    dropping = layers.MultiHeadAttention(1, 2, dropout=0.1)(query, value)
    again = layers.MultiHeadAttention(1, 2)(layers.Add()([query, plain]), value)
    return [plain, dropping, again, layers.GroupQueryAttention(2, 2, 1)(dropping, dropping)]


def masked_softmax(keras: Any, x: Any) -> Any:
    return keras.layers.Softmax()(x, mask=keras.ops.greater(x, 1.0))


def passed_mask(keras: Any, x: Any) -> Any:
    steps = keras.layers.SimpleRNN(2, return_sequences=True)(x, mask=keras.ops.greater(keras.ops.max(x, -1), 0.0))
    return keras.layers.GlobalAveragePooling1D()(steps)


def tiny_lengths(keras: Any, x: Any) -> list[Any]:
    return [keras.layers.UnitNormalization()(x), keras.layers.Dot(1, normalize=True)([x, x])]


def masked_values(keras: Any, x: Any) -> Any:
    return keras.layers.Attention()([x, keras.layers.Masking()(x)])


def cases() -> list[Case]:
    padded = [padded_floats()[:4], padded_floats()[[3, 2, 0, 1]]]
    listed = [
        Case("merged", merged, padded, open_axes=()),
        Case("attended", attended, padded, open_axes=()),
        Case("masked_softmax", masked_softmax, [floats(8, 3)]),
        Case("tiny_lengths", tiny_lengths, [floats(2, 3) * np.float32(1e-8)]),
    ]
    if MINOR == 2:
        outside = np.array([[-1, 2, 7]], np.int32)
        listed.append(Case("outside_ids", lambda keras, x: keras.layers.Embedding(4, 2)(x), [outside]))
        listed.append(Case("column_addend", lambda _, x: x + floats(3, 1), [floats(2, 3, 3)]))
    if MINOR == 7:
        biased = keras3.layers.EinsumDense("abc,cd->abd", (3, 3), None, "b")
        listed.append(Case("row_bias", lambda _, x: biased(x), [floats(2, 3, 3)]))
    if MINOR == 10:
        listed.append(Case("masked_values", masked_values, padded[:1], refused=True))
        listed.append(Case("passed_mask", passed_mask, padded[:1]))
    return listed


def main() -> None:
    release = f"release_3_{MINOR}"
    reseed("release")
    with tempfile.TemporaryDirectory() as scratch:
        for case in cases():
            case.name = f"{release}_{case.name}"
            write(case, ZIP_3, Path(scratch))
        pack(Path(scratch), Path(sys.argv[1]) / f"{release}.zip")


if __name__ == "__main__":
    main()
