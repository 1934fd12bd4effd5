"""Makes cases of Keras models. The expected values are those of the file, loaded afresh by the Keras that saved it."""

from __future__ import annotations

import json
import logging
import os
import warnings
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.update(TF_USE_LEGACY_KERAS="1", KERAS_BACKEND="tensorflow", TF_ENABLE_ONEDNN_OPTS="0")

import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras2

logging.getLogger("absl").setLevel(logging.ERROR)
tf.get_logger().setLevel(logging.ERROR)
warnings.simplefilter("ignore")  # the old format is the point here

rng = np.random.default_rng(0)

# A form is a version of Keras and a format.
H5_2, ZIP_2, H5_3, ZIP_3 = "keras2_h5", "keras2_zip", "keras3_h5", "keras3_zip"
USUAL = (H5_2, ZIP_3)
ARCHIVES = (ZIP_2, ZIP_3)
ALL = (H5_2, ZIP_2, H5_3, ZIP_3)


@dataclass
class Case:
    """build takes a Keras and an Input for each of the inputs. It gives the model, or the model's outputs."""

    name: str
    build: Callable[..., Any]
    inputs: Sequence[np.ndarray]
    forms: Sequence[str] = USUAL
    # The axes of the inputs whose sizes the model leaves open.
    open_axes: Sequence[int] = (0,)
    # A model that must be refused has no expected values.
    refused: bool = False
    # Without reload, the expected values are those of the model that was saved. Keras cannot load all that it saves.
    reload: bool = True
    tolerance: float | None = None
    # On a CPU, TensorFlow convolves channels that come first only through XLA.
    xla: bool = False
    # Makes the model's one sparse or ragged input of its parts, which are the case's inputs.
    join: Callable[..., Any] | None = None


def floats(*shape: int, lo: float = -2.0, hi: float = 2.0) -> np.ndarray:
    return rng.uniform(lo, hi, shape).astype(np.float32)


def strings(values: Any) -> np.ndarray:
    """An array of bytes objects, from nested lists of text or bytes."""
    return np.asarray(tf.constant(values, tf.string).numpy(), object)


def padded_ids() -> np.ndarray:
    """Ids below 9, with zeros at the end, at the start, in the middle, nowhere and everywhere."""
    kept = [[1, 1, 1, 0, 0], [0, 0, 1, 1, 1], [1, 0, 1, 0, 1], [1, 1, 1, 1, 1], [0, 0, 0, 0, 0]]
    return (rng.integers(1, 9, (5, 5)) * kept).astype(np.int32)


def padded_floats(features: int = 3) -> np.ndarray:
    return floats(5, 5, features) * (padded_ids() > 0)[..., None]


def reseed(name: str) -> None:
    rng.bit_generator.state = np.random.default_rng(zlib.crc32(name.encode())).bit_generator.state


def randomise(model: Any) -> None:
    """Replaces every weight, since the initialisers' zeros and ones would hide mistakes."""
    for weight in model.weights:
        if not hasattr(weight, "assign"):  # Keras 2 counts a vocabulary among the weights
            continue
        role = weight.name.split("/")[-1].removesuffix(":0")
        shape = tuple(weight.shape)
        is_adapted = role in ("mean", "variance") or None in shape
        if is_adapted or "float" not in str(weight.dtype):
            continue
        if role in ("gamma", "moving_variance", "scale"):
            value = rng.uniform(0.5, 1.5, shape)
        else:
            value = rng.standard_normal(shape) * 0.5
        weight.assign(tf.cast(np.round(value * 64) / 64, weight.dtype))  # short numbers pack well


def symbolic(keras: Any, case: Case, index: int) -> Any:
    value = case.inputs[index]
    sizes = [None if axis in case.open_axes else size for axis, size in enumerate(value.shape)]
    dtype = "string" if value.dtype == object else value.dtype.name
    return keras.Input(tuple(sizes[1:]), batch_size=sizes[0], dtype=dtype, name=f"x{index}")


def predict(model: Any, case: Case) -> list[np.ndarray]:
    given: Any = [tf.constant(value) for value in case.inputs]
    if case.join:
        given = case.join(*given)
    elif not isinstance(model, (keras2.Sequential, keras3.Sequential)) and isinstance(model.input, dict):
        given = dict(zip(sorted(model.input), given, strict=True))
    elif len(given) == 1:
        given = given[0]
    call = tf.function(model, jit_compile=True) if case.xla else model
    return [np.asarray(result) for result in tf.nest.flatten(call(given, training=False))]


def keep(folder: Path, stem: str, values: Sequence[np.ndarray]) -> None:
    for index, value in enumerate(values):
        np.save(folder / f"{stem}_{index}.npy", value.astype("S") if value.dtype == object else value)


def write(case: Case, form: str, root: Path) -> None:
    keras = keras2 if form in (H5_2, ZIP_2) else keras3
    keras2.backend.clear_session()  # so that layers' names do not depend on the cases before
    keras3.backend.clear_session(free_memory=False)
    reseed(case.name)
    inputs = [symbolic(keras, case, index) for index in range(len(case.inputs))]
    model = case.build(keras, *inputs)
    if not isinstance(model, keras.Model):
        model = keras.Model(inputs if len(inputs) > 1 else inputs[0], model)
    randomise(model)

    folder = root / f"{case.name}_{form}"
    folder.mkdir()
    path = str(folder / ("model.h5" if form in (H5_2, H5_3) else "model.keras"))
    model.save(path)
    keep(folder, "input", case.inputs)
    if case.refused:
        return
    if case.reload:
        model = keras.models.load_model(path, compile=False)
    keep(folder, "expected", predict(model, case))
    if case.tolerance:
        (folder / "tolerance.json").write_text(json.dumps({"FP32": case.tolerance}))
