"""Writes a model in each format, with the values that its own runtime gives to the tensors within it."""

import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.normal(size=(1, 6, 6, 3)).astype(np.float32)
KERNEL = RANDOM.normal(size=(3, 3, 3, 4)).astype(np.float32)
BIAS, SCALE, OFFSET, MEAN, VARIANCE = RANDOM.uniform(0.5, 1.5, size=(5, 4)).astype(np.float32)


def layers(x: Any) -> dict[str, Any]:
    """Gives tensors by name. The first four fuse into one op, and the transposes cancel."""
    t = {"conv": tf.raw_ops.Conv2D(input=x, filter=KERNEL, strides=[1] * 4, padding="SAME", name="conv")}
    t["biased"] = tf.raw_ops.BiasAdd(value=t["conv"], bias=BIAS, name="biased")
    t["norm"] = tf.raw_ops.FusedBatchNormV3(
        x=t["biased"], scale=SCALE, offset=OFFSET, mean=MEAN, variance=VARIANCE, is_training=False, name="norm"
    )[0]
    t["relu"] = tf.nn.relu(t["norm"], name="relu")
    t["planes"] = tf.transpose(t["relu"], [0, 3, 1, 2], name="planes")
    t["tanh"] = tf.tanh(t["planes"], name="tanh")
    t["pixels"] = tf.transpose(t["tanh"], [0, 2, 3, 1], name="pixels")
    t["halves"], t["halves:1"] = tf.split(t["pixels"], 2, axis=3, name="halves")
    t["gap"] = tf.subtract(t["halves"], t["halves:1"], name="gap")
    t["softsign"] = tf.nn.softsign(t["gap"], name="softsign")
    t["y"] = tf.sin(t["softsign"], name="y")
    return t


def graph_def(folder: Path) -> None:
    tf.compat.v1.disable_control_flow_v2()
    with tf.Graph().as_default() as graph, tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, IMAGE.shape, name="x")
        tensors = layers(x)
        loop = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, tf.cos(y)), (0, tensors["y"]), name="loop")
        fetches = [*tensors.values(), loop[1], tf.exp(loop[1], name="out")]
        values = session.run({t.name: t for t in fetches}, {x: IMAGE})
    tf.compat.v1.enable_control_flow_v2()
    np.savez(folder / "graph.npz", **values)
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    (folder / "graph.info").write_text("input, x, TF_FLOAT, [1, 6, 6, 3]\noutput, out, TF_FLOAT, [1, 6, 6, 2]\n")


def saved_model(folder: Path) -> None:
    def serve(x: Any) -> dict[str, Any]:
        return {"y": layers(x)["y"]}

    signature = tf.function(serve).get_concrete_function(tf.TensorSpec(IMAGE.shape, name="x"))
    tf.saved_model.save(tf.Module(), str(folder / "saved"), signatures=signature)
    np.savez(folder / "saved.npz", **layers(tf.constant(IMAGE)))


def keras_and_lite(folder: Path) -> None:
    keras.utils.set_random_seed(0)
    shared = keras.layers.Dense(4, activation="tanh", name="shared")
    x = keras.Input(batch_shape=IMAGE.shape, name="x")
    t = {"conv": keras.layers.Conv2D(4, 3, bias_initializer="ones", name="conv")(x)}
    t["norm"] = keras.layers.BatchNormalization(epsilon=1.0, name="norm")(t["conv"])
    t["relu"] = keras.layers.ReLU(name="relu")(t["norm"])
    t["shared"] = shared(t["relu"])
    t["shared@1"] = shared(t["shared"])
    t["y"] = keras.layers.Softmax(name="y")(t["shared@1"])
    model = keras.Model(x, t["y"], name="model")
    model.save(folder / "model.keras")
    np.savez(folder / "keras.npz", **keras.Model(x, t)(IMAGE))

    flat = tf.lite.TFLiteConverter.from_keras_model(model).convert()
    (folder / "model.tflite").write_bytes(flat)
    lite = tf.lite.Interpreter(model_content=flat, experimental_preserve_all_tensors=True)
    lite.allocate_tensors()
    lite.set_tensor(lite.get_input_details()[0]["index"], IMAGE)
    lite.invoke()
    named = [d for d in lite.get_tensor_details() if d["name"]]
    np.savez(folder / "lite.npz", **{d["name"]: lite.get_tensor(d["index"]) for d in named})


def main(path: str) -> None:
    with tempfile.TemporaryDirectory() as name, zipfile.ZipFile(path, "w") as archive:
        folder = Path(name)
        np.save(folder / "x.npy", IMAGE)
        graph_def(folder)
        saved_model(folder)
        keras_and_lite(folder)
        for file in sorted(folder.rglob("*")):
            if file.is_file():
                member = zipfile.ZipInfo(file.relative_to(folder).as_posix())
                archive.writestr(member, file.read_bytes(), zipfile.ZIP_DEFLATED)


if __name__ == "__main__":
    main(sys.argv[1])
