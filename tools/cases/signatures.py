"""Makes testdata/signatures.zip: models with several signatures, and what TensorFlow gives for each."""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path
from typing import Any
from archive import pack

import numpy as np
import tensorflow as tf

WORDS = 1024
WIDTH = 32

# The function of each signature, with its inputs.
Calls = dict[str, tuple[Any, list[Any]]]

rng = np.random.default_rng(0)


def weights(*shape: int) -> Any:
    """There are few different values, so that the archive is small."""
    return tf.Variable(rng.choice([-0.3137, 0.2719], shape).astype("float32"))


def save(module: Any, folder: Path, calls: Calls) -> None:
    """Each signature gets a folder of arrays, in the order of their names."""
    signatures = {key: function.get_concrete_function() for key, (function, _) in calls.items()}
    tf.saved_model.save(module, str(folder), signatures)
    for key, (function, inputs) in calls.items():
        outputs = function(*inputs)
        (folder / key).mkdir()
        for i, array in enumerate(inputs):
            np.save(folder / key / f"input_{i}.npy", array)
        for i, name in enumerate(sorted(outputs)):
            np.save(folder / key / f"expected_{i}.npy", outputs[name].numpy())


def save_lite(folder: Path, keys: list[str]) -> None:
    converter = tf.lite.TFLiteConverter.from_saved_model(str(folder), signature_keys=keys)
    (folder / "model.tflite").write_bytes(converter.convert())


def translator(folder: Path) -> None:
    """The encoder and the decoder look words up in one embedding, which the decoder also multiplies by."""
    module = tf.Module()
    module.embedding = weights(WORDS, WIDTH)
    module.encoder = weights(WIDTH, WIDTH)
    module.decoder = weights(WIDTH, WIDTH)
    words = tf.TensorSpec([None, 5], tf.int32, "words")
    memory = tf.TensorSpec([None, WIDTH], tf.float32, "memory")

    def embed(words: Any) -> Any:
        return tf.reduce_mean(tf.gather(module.embedding, words) * WIDTH**0.5, 1)

    def encode(words: Any) -> dict[str, Any]:
        return {"memory": tf.tanh(embed(words) @ module.encoder)}

    def decode(memory: Any, words: Any) -> dict[str, Any]:
        hidden = tf.tanh(embed(words) @ module.decoder + memory)
        return {"logits": tf.matmul(hidden, module.embedding, transpose_b=True) * WIDTH**-0.5}

    some_words = rng.integers(WORDS, size=(2, 5), dtype="int32")
    some_memory = rng.normal(size=(2, WIDTH)).astype("float32")
    calls: Calls = {
        "encode": (tf.function(encode, input_signature=[words]), [some_words]),
        "decode": (tf.function(decode, input_signature=[memory, words]), [some_memory, some_words]),
    }
    save(module, folder, calls)
    save_lite(folder, list(calls))


def autoencoder(folder: Path) -> None:
    """One matrix is used both ways round. The decoder has a check, and serving_default has a loop."""
    module = tf.Module()
    module.tied = weights(WORDS, WIDTH)

    def encode(x: Any) -> dict[str, Any]:
        return {"code": tf.tanh(x @ module.tied)}

    def decode(x: Any) -> dict[str, Any]:
        tf.debugging.assert_less(x, 100.0, "the code is too large")
        return {"y": tf.matmul(x, module.tied, transpose_b=True)}

    def refine(turns: Any, x: Any) -> dict[str, Any]:
        for _ in tf.range(turns):
            x = 0.01 * tf.matmul(tf.tanh(x @ module.tied), module.tied, transpose_b=True)
        return {"y": x}

    wide = tf.TensorSpec([None, WORDS], tf.float32, "x")
    narrow = tf.TensorSpec([None, WIDTH], tf.float32, "x")
    turns = tf.TensorSpec([], tf.int32, "turns")
    row = rng.choice([-0.11, 0.13], (1, WORDS)).astype("float32")
    calls: Calls = {
        "encode": (tf.function(encode, input_signature=[wide]), [row]),
        "decode": (tf.function(decode, input_signature=[narrow]), [row[:, :WIDTH]]),
        "serving_default": (tf.function(refine, input_signature=[turns, wide]), [np.int32(2), row]),
    }
    save(module, folder, calls)


def setting(folder: Path) -> None:
    """One signature assigns a variable that a second reads, and that a third has nothing to do with."""
    module = tf.Module()
    module.factor = tf.Variable([2.0, 3.0], name="factor")

    def scale(x: Any) -> dict[str, Any]:
        return {"y": x * module.factor}

    def store(x: Any) -> dict[str, Any]:
        module.factor.assign(x)
        return {"y": x + 1}

    def negate(x: Any) -> dict[str, Any]:
        return {"y": -x}

    spec = tf.TensorSpec([2], tf.float32, "x")
    x = np.array([5, 7], "float32")
    calls: Calls = {f.__name__: (tf.function(f, input_signature=[spec]), [x]) for f in (scale, store, negate)}
    module.store_function = calls["store"][0]
    save(module, folder, calls)
    save_lite(folder, list(calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    with tempfile.TemporaryDirectory() as name:
        for build in (translator, autoencoder, setting):
            build(Path(name) / build.__name__)
        pack(Path(name), parser.parse_args().archive)


if __name__ == "__main__":
    main()
