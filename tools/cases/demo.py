"""Trains the classifier of `make demo` on digits that it draws itself, and saves it as a case."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any
from recipe import UNOPTIMISED, keras, tf, v1

import numpy as np
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

SIZE = 28
# Each digit is one stroke through corners of a grid of 3 by 5, written as column and row.
STROKES = [
    "10 01 03 14 23 21 10", "01 10 14", "01 10 21 04 24", "00 20 12 23 14 04", "24 20 03 23",
    "20 00 02 12 23 14 04", "20 01 03 14 23 12 02", "00 20 14", "12 01 10 21 03 14 23 12", "22 12 01 10 21 23 04",
]  # fmt: skip


def draw(digit: int, rng: np.random.Generator) -> np.ndarray:
    corners = np.array([[(int(c[0]) - 1) * 5, (int(c[1]) - 2) * 4.5] for c in STROKES[digit].split()])
    corners = (corners + rng.normal(0, 0.7, corners.shape)) @ (np.eye(2) + rng.normal(0, 0.1, (2, 2)))
    corners += SIZE / 2 + rng.normal(0, 1.2, 2)
    points = np.concatenate([np.linspace(a, b, 20) for a, b in zip(corners, corners[1:])])
    pixels = np.stack(np.meshgrid(np.arange(SIZE), np.arange(SIZE)), -1)
    distance = np.linalg.norm(pixels[:, :, None] - points, axis=-1).min(-1)
    ink = np.clip(rng.uniform(1.3, 2.3) - distance, 0, 1) + rng.normal(0, 0.05, distance.shape)
    return np.asarray(ink[..., None], np.float32)


def train(rng: np.random.Generator) -> Any:
    layers = keras.layers
    model = keras.Sequential([
        keras.Input((SIZE, SIZE, 1)),
        layers.Conv2D(32, 3, padding="same", use_bias=False, name="stem"),
        layers.BatchNormalization(momentum=0.9),
        layers.ReLU(),
        layers.DepthwiseConv2D(3, 2, "same", activation="relu", name="depthwise"),
        layers.Conv2D(48, 3, padding="same", activation="relu", name="wide"),
        layers.MaxPooling2D(name="pool"),
        layers.Conv2D(32, 3, activation="relu", name="narrow"),
        layers.Flatten(),
        layers.Dense(10, name="scores"),
        layers.Softmax(name="probabilities"),
    ], "digits")  # fmt: skip
    digits = rng.integers(0, 10, 4000)
    model.compile("adam", "sparse_categorical_crossentropy", ["accuracy"])
    model.fit(np.stack([draw(d, rng) for d in digits]), digits, epochs=3, validation_split=0.2, verbose=2)
    return model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    model = train(rng)
    traced = tf.function(lambda x: model(x, training=False)).get_concrete_function(
        tf.TensorSpec([None, SIZE, SIZE, 1], name="image")
    )
    output = "digits/probabilities/Softmax"
    graph_def = v1.graph_util.extract_sub_graph(
        convert_variables_to_constants_v2(traced).graph.as_graph_def(), [output]
    )
    seven = draw(7, rng)[None]
    with tf.Graph().as_default(), v1.Session(config=UNOPTIMISED) as session:
        tf.import_graph_def(graph_def, name="")
        expected = session.run(f"{output}:0", {"image:0": seven})
    out.mkdir(parents=True, exist_ok=True)
    (out / "digits.pb").write_bytes(graph_def.SerializeToString(deterministic=True))
    (out / "digits.info").write_text(
        f"input, image:0, TF_FLOAT, [-1, {SIZE}, {SIZE}, 1]\noutput, {output}:0, TF_FLOAT, [-1, 10]\n"
    )
    np.save(out / "input_0.npy", seven)
    np.save(out / "expected_0.npy", expected)


if __name__ == "__main__":
    main()
