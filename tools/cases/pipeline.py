"""Trains the three models of docs/ci.md, and four successors of one of them, which its pipeline must tell apart."""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from archive import pack
from recipe import keras, tf

import numpy as np

FEATURES = 16
WIDTH = 64
# A batch of this many rows is worth sending to NNPA.
HELD_OUT = 256
TRAINING = 4096


@dataclass
class Rows:
    x: np.ndarray
    y: np.ndarray


def draw(count: int, classes: int, rng: np.random.Generator) -> Rows:
    """Draws rows whose class depends on a product of two features, which takes a model some epochs to learn."""
    x = rng.integers(-4, 5, (count, FEATURES)) / 2
    signal = x[:, 0] + x[:, 1] * x[:, 2] + rng.normal(0, 0.1, count)
    borders = [0.0] if classes == 2 else [-1.0, 1.0]
    return Rows(x.astype(np.float32), np.digitize(signal, borders))


def network(classes: int, input_name: str = "rows", width: int = WIDTH) -> Any:
    rows = keras.Input((FEATURES,), name=input_name)
    hidden = keras.layers.Dense(width, "relu", name="first")(rows)
    hidden = keras.layers.Dense(width, "relu", name="second")(hidden)
    if classes == 2:
        return keras.Model(rows, keras.layers.Dense(1, "sigmoid", name="score")(hidden))
    return keras.Model(rows, keras.layers.Dense(classes, "softmax", name="score")(hidden))


def train(model: Any, rows: Rows, epochs: int) -> Any:
    """Trains a copy, so that the model's file holds no optimiser."""
    trainee = keras.models.clone_model(model)
    is_binary = model.output_shape[-1] == 1
    trainee.compile("adam", "binary_crossentropy" if is_binary else "sparse_categorical_crossentropy")
    trainee.fit(rows.x, rows.y, batch_size=128, epochs=epochs, verbose=0)
    model.set_weights(trainee.get_weights())
    return model


def accuracy(model: Any, rows: Rows) -> float:
    scores = model(rows.x).numpy()
    decisions = scores[:, 0] > 0.5 if scores.shape[1] == 1 else scores.argmax(1)
    return float(np.mean(decisions == rows.y))


def save(model: Any, path: Path, held_out: Rows) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".tflite":
        path.write_bytes(tf.lite.TFLiteConverter.from_keras_model(model).convert())
    elif path.suffix == ".keras":
        model.save(path)
    else:
        model.export(str(path))
    print(f"{path.parent.name}/{path.name}: accuracy {accuracy(model, held_out):.4f}")


def save_rows(rows: Rows, folder: Path, name: str) -> None:
    folder.mkdir(exist_ok=True)
    np.save(folder / f"{name}.npy", rows.x)
    np.save(folder / f"{name}-truth.npy", rows.y.astype(np.int32))


def save_successors(out: Path, training: Rows, held_out: Rows) -> None:
    """Each of the three that must fail has one fault only."""
    better = train(network(2), training, epochs=20)
    save(better, out / "better/fraud.keras", held_out)
    renamed = network(2, input_name="features")
    renamed.set_weights(better.get_weights())
    save(renamed, out / "renamed/fraud.keras", held_out)
    shuffled = Rows(training.x, np.random.default_rng(1).permutation(training.y))
    save(train(network(2), shuffled, epochs=2), out / "worse/fraud.keras", held_out)
    # So narrow a model is faster on the CPU.
    save(train(network(2, width=8), training, epochs=60), out / "off-nnpa/fraud.keras", held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    archive = parser.parse_args().archive
    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        for file, classes in [("fraud.keras", 2), ("churn.tflite", 2), ("routing", 3)]:
            name = Path(file).stem
            training = draw(TRAINING, classes, rng)
            held_out = draw(HELD_OUT, classes, rng)
            save(train(network(classes), training, epochs=3), out / "models" / file, held_out)
            save_rows(held_out, out / "data", name)
            if name == "fraud":
                save_successors(out, training, held_out)
        pack(out, archive)


if __name__ == "__main__":
    main()
