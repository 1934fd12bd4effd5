"""Makes testdata/exports.zip: SavedModels and TensorFlow Lite models, each with its results for a batch of 3."""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

from archive import pack

import keras
import numpy as np
import tensorflow as tf
import tf_keras

rng = np.random.default_rng(0)
v1 = tf.compat.v1


def cnn(k: Any) -> Any:
    x = image = k.Input((12, 10, 3), name="image")
    x = k.layers.ReLU()(k.layers.BatchNormalization()(k.layers.Conv2D(8, 3, padding="same")(x)))
    x = k.layers.BatchNormalization()(k.layers.SeparableConv2D(6, 3, depth_multiplier=2)(k.layers.MaxPool2D()(x)))
    return k.Model(image, k.layers.Dense(4, "softmax")(k.layers.Dropout(0.5)(k.layers.Flatten()(x))))


def rnn(k: Any) -> Any:
    steps = k.Input((5, 4), name="steps")
    x = k.layers.LSTM(6, return_sequences=True, dropout=0.2, recurrent_dropout=0.2)(steps)
    x = k.layers.Bidirectional(k.layers.GRU(5, return_sequences=True, dropout=0.3))(k.layers.Dropout(0.4)(x))
    return k.Model(steps, k.layers.Dense(2, "sigmoid")(k.layers.LSTM(3)(x)))


def text(k: Any) -> Any:
    """Two inputs, of which one has any length and a mask, and two outputs."""
    a, b = k.Input((None,), dtype="int32", name="a_words"), k.Input((3,), name="b_extra")
    x = k.layers.Embedding(9, 8, mask_zero=True)(a)
    x = k.layers.LayerNormalization()(x + k.layers.MultiHeadAttention(2, 4, dropout=0.1)(x, x))
    x = k.layers.Concatenate()([k.layers.GRU(4)(x), b])
    return k.Model([a, b], [k.layers.Dense(2, name="first")(x), k.layers.Dense(1, "gelu", name="second")(x)])


def decoder(k: Any) -> Any:
    x = image = k.Input((6, 5, 3), name="image")
    x = k.layers.PReLU(shared_axes=[1, 2])(k.layers.Conv2DTranspose(8, 3, strides=(2, 1), padding="same")(x))
    x = k.layers.Conv2D(4, (3, 2), dilation_rate=(1, 2), activation="relu6")(k.layers.UpSampling2D()(x))
    x = tf.nn.depth_to_space(x * tf.nn.relu6(x + 3) * (1 / 6), 2)
    a, b = tf.split(tf.pad(tf.squeeze(x, -1), [[0, 0], [1, 1], [0, 2]], "REFLECT"), 2, 1)
    return k.Model(image, tf.nn.l2_normalize(tf.stack([a, b], 1)[:, :, 3, ::2], -1))


def lstm(k: Any) -> Any:
    steps = k.Input((5, 4), batch_size=3, name="steps")
    return k.Model(steps, k.layers.Dense(2, "tanh")(k.layers.LSTM(6, return_sequences=True)(steps)))


def randomised(k: Any, build: Callable[[Any], Any], folder: Path) -> Any:
    """Gives every weight a value that would show if it were lost, and saves the inputs and Keras's results."""
    k.utils.set_random_seed(0)
    model = build(k)
    model.set_weights([rng.uniform(0.1 if w.ndim == 1 else -0.6, 0.6, w.shape) for w in model.get_weights()])
    inputs = [
        rng.uniform(0, 3, [3] + [size or 6 for size in i.shape[1:]]).astype(tf.as_dtype(i.dtype).name)
        for i in model.inputs
    ]
    save_arrays(folder, inputs, tf.nest.flatten(model(inputs if len(inputs) > 1 else inputs[0], training=False)))
    return model


def save_arrays(folder: Path, inputs: list[Any], outputs: list[Any]) -> None:
    folder.mkdir(exist_ok=True)
    for stem, arrays in (("input", inputs), ("expected", outputs)):
        for index, array in enumerate(arrays):
            np.save(folder / f"{stem}_{index}.npy", np.asarray(array))


def version_1(folder: Path, resources: bool) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None, 4])
        w = v1.Variable(rng.normal(size=(4, 3)).astype("float32"), use_resource=resources)
        y = tf.nn.softmax(x @ w)
        step = v1.train.AdamOptimizer(0.5).minimize(y[0, 0])
        batch = rng.normal(size=(3, 4)).astype("float32")
        session.run(v1.global_variables_initializer())
        session.run(step, {x: batch})
        v1.saved_model.simple_save(session, str(folder), {"features": x}, {"scores": y})
        save_arrays(folder, [batch], [session.run(y, {x: batch})])


def counter(folder: Path) -> None:
    module, spec = tf.Module(), [tf.TensorSpec([None], name="x")]
    module.total = tf.Variable(5.0)

    def before(x: Any) -> Any:
        y = x + module.total
        module.total.assign_add(1.0)
        return y

    def after(x: Any) -> Any:
        module.total.assign_add(1.0)
        return x + module.total

    signatures = {f.__name__: tf.function(f, input_signature=spec) for f in (before, after)}
    tf.saved_model.save(module, str(folder), signatures)
    x = np.arange(3, dtype="float32")
    save_arrays(folder, [x], [signatures["before"](x)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        for build in (cnn, rnn, text):
            folder = root / f"keras3_{build.__name__}"
            randomised(keras, build, folder).export(str(folder), verbose=False)
            folder = root / f"keras2_{build.__name__}"
            randomised(tf_keras, build, folder).save(str(folder))
            (folder / "keras_metadata.pb").unlink()
        for build in (cnn, decoder, lstm):
            folder = root / f"lite_{build.__name__}"
            model = randomised(tf_keras, build, folder)
            function = tf.function(model).get_concrete_function(tf.TensorSpec(model.input.shape))
            converter = tf.lite.TFLiteConverter.from_concrete_functions([function], model)
            (folder / "model.tflite").write_bytes(converter.convert())
        version_1(root / "tf1_variables", resources=False)
        version_1(root / "tf1_resources", resources=True)
        counter(root / "counter")
        pack(root, parser.parse_args().archive)


if __name__ == "__main__":
    main()
