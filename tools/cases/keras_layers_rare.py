"""Layers that only one version of Keras has: bare ops, local connections, sound, and the parts of a FeatureSpace."""

from __future__ import annotations

from typing import Any
from keras_case import H5_2, ZIP_2, ZIP_3, Case, floats, padded_ids, strings, tf

import numpy as np
from tf_keras.src.engine.base_layer import TensorFlowOpLayer

FIRST = {"data_format": "channels_first"}


def op_layer(function: Any, *operands: Any) -> Any:
    """Wraps the last op of a function in a layer, as TensorFlow did up to 2.3."""
    with tf.Graph().as_default():
        fed = [tf.compat.v1.placeholder(x.dtype, x.shape) for x in operands]
        op = tf.nest.flatten(function(*fed))[0].op
        constants = {i: tf.get_static_value(x) for i, x in enumerate(op.inputs) if x.op.type != "Placeholder"}
    return TensorFlowOpLayer(op.node_def.SerializeToString(), op.name, constants)(list(operands))


def bare_ops(keras: Any, x: Any) -> list[Any]:
    hidden = op_layer(lambda a: 2.0 - a, keras.layers.Dense(4)(x))
    left, right = op_layer(lambda a: tf.split(a, 2, axis=-1), hidden)
    joined = op_layer(lambda a, b: tf.concat([b, a], 1), left, right)
    return [
        op_layer(lambda a: tf.reduce_mean(a, [1], keepdims=True), joined),
        op_layer(lambda a: a[:, ::-2, 1], joined),
        op_layer(lambda a: tf.cast(a, tf.int32), hidden),
        op_layer(lambda a: tf.nn.leaky_relu(a, 0.125), hidden),
    ]


def local(axes: int) -> Any:
    def build(keras: Any, x: Any) -> list[Any]:
        layer = getattr(keras.layers, f"LocallyConnected{axes}D")
        forms = (1, "valid"), (2, "same"), (3, "same"), (3, "valid")
        return [
            layer(2, (2, 3)[:axes], (2, 1)[:axes], padding, order, "tanh", implementation=implementation)(x)
            for implementation, padding in forms
            for order in ("channels_last", "channels_first")
        ]

    return build


def fourier_features(keras: Any, x: Any) -> Any:
    return keras.layers.experimental.RandomFourierFeatures(4, trainable=True)(x)


def mel(keras: Any, x: Any) -> list[Any]:
    layer = keras.layers.MelSpectrogram
    return [
        layer(32, 8, num_mel_bins=5, top_db=12.0, ref_power=2.0)(x),
        layer(20, 7, 15, "hamming", 8000, 4, 100.0, 3000.0, power_to_db=False, mag_exp=1.0)(x),
        layer(16, 16, 12, None, num_mel_bins=3, power_to_db=False)(x),
    ]


def stft(keras: Any, x: Any) -> list[Any]:
    layer = keras.layers.STFTSpectrogram
    return [
        *(layer(mode, 4)(x) for mode in ("log", "magnitude", "psd", "real", "imag", "angle")),
        layer("stft", 3, 2, padding="same", expand_dims=True)(x),
    ]


def stft_first(keras: Any, x: Any) -> list[Any]:
    return [keras.layers.STFTSpectrogram("stft", 4, expand_dims=expands, **FIRST)(x) for expands in (False, True)]


def reversible(keras: Any, x: Any) -> list[Any]:
    tied = keras.layers.ReversibleEmbedding(9, 3, mask_zero=True)
    untied = keras.layers.ReversibleEmbedding(9, 3, tie_weights=False, logit_soft_cap=0.5)
    pooled = keras.layers.GlobalAveragePooling1D()(tied(x))
    return [pooled, tied(pooled, reverse=True), untied(untied(x), reverse=True)]


def equalized(keras: Any, x: Any) -> list[Any]:
    layer = keras.layers.ContrastLimitedAdaptiveHistogramEqualization
    return [
        layer(tile_grid_size=(2, 3))(x),
        layer((-10, 300), 0.0, (3, 2))(x),
        layer(clip_limit=40.0, tile_grid_size=(1, 2), **FIRST)(x),
    ]


def feature_space(keras: Any, *_: Any) -> Any:
    features = {"x0": "float", "x1": "string_categorical", "x2": "integer_hashed"}
    space = keras.utils.FeatureSpace(features, crosses=[("x1", "x2")], crossing_dim=4, hashing_dim=3)
    space.adapt(tf.data.Dataset.from_tensor_slices({"x0": [1.0, 2.0], "x1": ["a", "b"], "x2": [1, 2]}))
    return keras.Model(space.get_inputs(), keras.layers.Dense(2)(space.get_encoded_features()))


def cases() -> list[Case]:
    features = [floats(3, 1), strings([["a"], ["z"], ["b"]]), np.array([[1], [7], [5]], np.int32)]
    return [
        Case("bare_ops", bare_ops, [floats(2, 3, 2)], [H5_2]),
        Case("local_1d", local(1), [floats(2, 5, 3)], [H5_2]),
        Case("local_2d", local(2), [floats(2, 3, 4, 3)], [H5_2]),
        Case("fourier_features", fourier_features, [floats(2, 3)], [H5_2, ZIP_2], reload=False),
        Case("mel", mel, [floats(2, 50)], [ZIP_3], open_axes=(0, 1)),
        Case("stft", stft, [floats(2, 9, 2)], [ZIP_3]),
        Case("stft_first", stft_first, [floats(2, 2, 9)], [ZIP_3], xla=True),
        Case("reversible", reversible, [padded_ids()[:4]], [ZIP_3]),
        Case("equalized", equalized, [floats(2, 5, 7, 2, lo=0, hi=255)], [ZIP_3]),
        Case("feature_space", feature_space, features, [ZIP_3], reload=False),
        Case("feature_space", feature_space, [*features[:2], features[2].astype(np.int64)], [ZIP_2], reload=False),
    ]
