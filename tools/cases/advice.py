"""Makes testdata/advice.zip: models that are refused, and what becomes of each when its error's advice is followed.

A case has the model `refused`, the model `mended`, and TensorFlow's results for the second.
Where the advice is a line of Python, `line.txt` has the line that was run.
"""

from __future__ import annotations

import argparse
import builtins
import contextlib
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

from archive import pack

import keras
import numpy as np
import tensorflow as tf
import tf_keras

ROWS = np.array([[0.5, -1, 2], [3, 0.25, -2]], np.float32)
IMAGES = np.arange(32, dtype=np.float32).reshape(2, 4, 4, 1) / 32
CODES = np.array([[7], [3], [12]], np.int64)
TEXTS = np.array([["b a"], ["c"]], object)
EXPORT_LINE = (
    "import builtins, functools, tensorflow, {0}; vars(builtins).update(tf=tensorflow, keras={0}); "
    'm = {0}.models.load_model("{1}", compile=False, safe_mode=False); '
    'm.__call__ = functools.partial(m.__call__, training=False); m.export("exported")'
)


def keep(x: np.ndarray, results: Any) -> None:
    np.save("input_0.npy", x.astype("S") if x.dtype == object else x)
    for index, result in enumerate(tf.nest.flatten(results, expand_composites=True)):
        np.save(f"expected_{index}.npy", np.asarray(result))


def chain(k: Any, x: np.ndarray, *layers: Any) -> Any:
    y = given = k.Input(x.shape[1:], dtype="string" if x.dtype == object else x.dtype.name, name="x")
    for layer in layers:
        y = layer(y)
    return k.Model(given, y)


def save_mended(model: Any, x: np.ndarray) -> None:
    model.save("mended.keras")
    keep(x, model(tf.constant(x)))


def export(k: Any, model: Any, x: np.ndarray, suffix: str = "keras", **custom_objects: Any) -> None:
    """Runs the error's line of Python. The expected values are those of the model before it was saved."""
    path = f"refused.{suffix}"
    model.save(path)
    line = EXPORT_LINE.format(k.__name__, path)
    Path("line.txt").write_text(line)
    if custom_objects:
        line = line.replace("compile=", "custom_objects=custom_objects, compile=")
    with mock.patch.dict(vars(builtins)):  # so that no line relies on an earlier one
        exec(line, {"custom_objects": custom_objects})
    Path("exported").rename("mended")
    keep(x, model(tf.constant(x), training=False))


def python_code(k: Any) -> Any:
    """Keras 3 loads a Lambda without the names of its module, such as tf."""
    return k.layers.Lambda(lambda x: tf.tanh(x) * 2)


def lambda_in_h5(k: Any) -> None:
    export(k, chain(k, ROWS, python_code(k)), ROWS, "h5")


def own_layer(k: Any) -> None:
    def call(_: Any, x: Any) -> Any:
        return x * x

    square = type("Square", (k.layers.Layer,), {"call": call})
    export(k, chain(k, ROWS, square()), ROWS, Square=square)


def integer_lookup(k: Any) -> None:
    layers = k.layers.IntegerLookup(vocabulary=[12, 7]), k.layers.Embedding(3, 2), python_code(k)
    export(k, chain(k, CODES, *layers), CODES)


def augmenting(k: Any) -> Any:
    return chain(k, IMAGES, k.layers.RandomFlip(), k.layers.RandomRotation(0.2), python_code(k))


def idle_augmentation(k: Any) -> None:
    export(k, augmenting(k), IMAGES)


def live_augmentation(k: Any) -> None:
    model = augmenting(k)

    def write(name: str, training: bool) -> None:
        archive = k.export.ExportArchive()
        archive.track(model)
        archive.add_endpoint("serve", lambda x: model(x, training=training), [tf.TensorSpec(IMAGES.shape)])
        archive.write_out(name)

    write("refused", training=True)
    write("mended", training=False)
    keep(IMAGES, model(IMAGES, training=False))


def ragged_output(k: Any) -> None:
    export(k, chain(k, TEXTS, k.layers.TextVectorization(vocabulary=["a", "b"], ragged=True)), TEXTS)


def called_for_training() -> None:
    dropout = keras.layers.Dropout(0.5)
    chain(keras, ROWS, partial(dropout, training=True)).save("refused.keras")
    save_mended(chain(keras, ROWS, dropout), ROWS)


def only_weights() -> None:
    chain(keras, ROWS, keras.layers.Dense(2)).save_weights("refused.weights.h5")
    model = chain(keras, ROWS, keras.layers.Dense(2))
    model.load_weights("refused.weights.h5")
    save_mended(model, ROWS)


def only_a_layer() -> None:
    layer = keras.layers.Dense(2)
    layer(ROWS)
    keras.saving.save_model(layer, "refused.keras")
    save_mended(keras.Sequential([keras.Input((3,)), layer]), ROWS)


def not_adapted() -> None:
    layer = keras.layers.Discretization(num_bins=3)
    model = chain(keras, ROWS, layer)
    model.save("refused.keras")
    layer.adapt(ROWS)
    save_mended(model, ROWS)


def vocabulary_in_a_file() -> None:
    k = tf_keras
    Path("words.txt").write_text("c\nb a\n")
    chain(k, TEXTS, k.layers.StringLookup(vocabulary="words.txt")).save("refused.h5")
    model = chain(k, TEXTS, k.layers.StringLookup(vocabulary=["c", "b a"]))
    model.save("mended.h5")
    keep(TEXTS, model(TEXTS))
    Path("words.txt").unlink()


def feature_space() -> None:
    space = keras.utils.FeatureSpace({"x": "float_normalized"})
    space.adapt(tf.data.Dataset.from_tensor_slices({"x": ROWS[0]}))
    space.save("refused.keras")
    space = keras.models.load_model("refused.keras")
    save_mended(keras.Model(space.get_inputs(), space.get_encoded_features()), ROWS[:, :1])


def save_function(name: str, held: Any, serve: Callable[[Any], Any], x: np.ndarray) -> None:
    module = tf.Module()
    module.held = held
    spec = tf.TensorSpec.from_tensor(tf.constant(x))
    tf.saved_model.save(module, name, signatures=tf.function(serve, input_signature=[spec]))


def mend_function(held: Any, serve: Callable[[Any], Any], x: np.ndarray) -> None:
    save_function("mended", held, serve, x)
    keep(x, tf.saved_model.load("mended").signatures["serving_default"](tf.constant(x)))


def no_function() -> None:
    module = tf.Module()
    module.scale = tf.Variable(3.0)
    tf.saved_model.save(module, "refused")
    mend_function(module, lambda x: x * module.scale, ROWS)


def several_traces() -> None:
    module = tf.Module()
    module.double = tf.function(lambda x: x + x)
    module.double(ROWS)
    module.double(CODES)
    tf.saved_model.save(module, "refused")
    loaded = tf.saved_model.load("refused")
    mend_function(loaded, lambda x: loaded.double(x), ROWS)


def table_from_a_dataset() -> None:
    v1 = tf.compat.v1

    def save(name: str, make_initialiser: Callable[[], Any]) -> Any:
        with tf.Graph().as_default(), v1.Session() as session:
            x = v1.placeholder(tf.int64, CODES.shape)
            table = tf.lookup.StaticHashTable(make_initialiser(), -1)
            y = table.lookup(x)
            v1.saved_model.simple_save(session, name, {"x": x}, {"y": y}, v1.tables_initializer())
            session.run(v1.tables_initializer())
            keep(CODES, session.run(y, {x: CODES}))
            return session.run(table.export())

    def from_dataset() -> Any:
        return tf.data.experimental.DatasetInitializer(tf.data.Dataset.range(9).map(lambda key: (key, key * key)))

    keys, values = save("refused", from_dataset)
    save("mended", lambda: tf.lookup.KeyValueTensorInitializer(keys, values))


def freeze_and_mend(table: Any, make_table: Callable[[], Any]) -> None:
    """The frozen graph makes its own table, and keeps whatever initialises that."""
    with tf.Graph().as_default() as graph:
        given = tf.compat.v1.placeholder(tf.string, TEXTS.shape, "x")
        tf.identity(make_table().lookup(given), "y")
        tf.io.write_graph(graph, ".", "refused.pb", as_text=False)
    mend_function(table, lambda x: table.lookup(x), TEXTS)


def frozen_mutable_table() -> None:
    make = partial(tf.lookup.experimental.MutableHashTable, tf.string, tf.int64, -1)
    table = make()
    table.insert(["c"], tf.constant([5], tf.int64))
    freeze_and_mend(table, make)


def frozen_text_file() -> None:
    def make() -> Any:
        index = tf.lookup.TextFileIndex
        words = tf.lookup.TextFileInitializer("words.txt", tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER)
        return tf.lookup.StaticHashTable(words, -1)

    Path("words.txt").write_text("c\nb a\n")
    freeze_and_mend(make(), make)
    Path("words.txt").unlink()


def keys_that_are_vectors() -> None:
    dense = partial(tf.lookup.experimental.DenseHashTable, tf.int64, tf.int64, -1, initial_num_buckets=8)
    pairs, values = np.array([[1, 2], [3, 4]], np.int64), np.array([5, 6], np.int64)
    by_pair, by_number = dense([0, 0], [-1, -1]), dense(0, -1)
    by_pair.insert(pairs, values)
    by_number.insert(pairs @ [10, 1], values)
    save_function("refused", by_pair, lambda x: by_pair.lookup(x), pairs)
    mend_function(by_number, lambda x: by_number.lookup(x[:, 0] * 10 + x[:, 1]), pairs)


CASES: dict[str, Callable[[], None]] = {
    make.__name__: make
    for make in (
        called_for_training,
        only_weights,
        only_a_layer,
        not_adapted,
        vocabulary_in_a_file,
        feature_space,
        no_function,
        several_traces,
        table_from_a_dataset,
        frozen_mutable_table,
        frozen_text_file,
        keys_that_are_vectors,
    )
}
for version, module in (("keras2", tf_keras), ("keras3", keras)):
    for exported in (lambda_in_h5, own_layer, integer_lookup, idle_augmentation, live_augmentation, ragged_output):
        CASES[f"{exported.__name__}_{version}"] = partial(exported, module)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    archive = parser.parse_args().archive
    with tempfile.TemporaryDirectory() as root:
        for name, make in CASES.items():
            folder = Path(root, name)
            folder.mkdir()
            tf_keras.utils.set_random_seed(0)
            keras.utils.set_random_seed(0)
            with contextlib.chdir(folder):
                make()
        pack(Path(root), archive)


if __name__ == "__main__":
    main()
