"""Sparse and ragged tensors, as inputs and between layers."""

from __future__ import annotations

from typing import Any
from keras_case import H5_2, ZIP_2, ZIP_3, Case, floats, strings, tf

import numpy as np


def sparse_input(keras: Any, *_: Any) -> Any:
    x = keras.Input((4,), sparse=True, name="x")
    return keras.Model(x, keras.layers.Dense(2)(x))


def sparse_between(keras: Any, x: Any) -> Any:
    layers = keras.layers
    counted = layers.CategoryEncoding(5, "count", sparse=True)(x)
    hashed = layers.Hashing(3, output_mode="multi_hot", sparse=True)(x)
    return layers.Dense(2)(layers.Concatenate()([counted, hashed]))


def summaries(keras: Any, ids: Any) -> list[Any]:
    layers = keras.layers
    vectors = layers.Dense(2)(layers.Dropout(0.1)(layers.Embedding(6, 3)(ids)))
    return [layer(vectors) for layer in (layers.GlobalAveragePooling1D(), layers.LSTM(2), layers.SimpleRNN(2))]


def ragged_input(keras: Any, *_: Any) -> Any:
    x = keras.Input((None,), dtype="int64", ragged=True, name="x")
    return keras.Model(x, summaries(keras, keras.layers.Hashing(6)(x)))


def words(keras: Any, x: Any) -> Any:
    return keras.layers.TextVectorization(vocabulary=["a", "b", "c"], ragged=True)(x)


def backwards(keras: Any, x: Any) -> Any:
    return keras.layers.GRU(2, go_backwards=True)(keras.layers.Embedding(6, 2)(words(keras, x)))


def sparse_ids(keras: Any, *_: Any) -> Any:
    x = keras.Input((4,), dtype="int64", sparse=True, name="x")
    return keras.Model(x, keras.layers.CategoryEncoding(3)(x))


def cases() -> list[Case]:
    entries = [np.array([[0, 1], [0, 3], [2, 0]]), floats(3), np.array([3, 4])]
    rows = [np.array([5, 1, 2, 9, 4, 4]), np.array([0, 1, 4, 6])]
    texts = [strings(["a c z", "b", "c c"])]
    return [
        Case("sparse_input", sparse_input, entries, join=tf.SparseTensor),
        Case("sparse_between", sparse_between, [np.array([[1, 1, 4], [0, 2, 3]], np.int32)]),
        Case("ragged_input", ragged_input, rows, [H5_2], join=tf.RaggedTensor.from_row_splits),
        Case("ragged_words", lambda keras, x: summaries(keras, words(keras, x)), texts, [ZIP_2]),
        Case("ragged_output", words, texts, [ZIP_2], refused=True),
        Case("ragged_backwards", backwards, texts, [ZIP_2], refused=True),
        Case("sparse_ids", sparse_ids, entries, [H5_2], refused=True),
        Case("open_addend", lambda _, x, y: x + y, [floats(2, 3), floats(2, 1)], [ZIP_3]),
    ]
