"""Records of CSV, formatted strings, sums and counts of sparse tensors, and the first ParseSequenceExample."""

from __future__ import annotations

from functools import partial
from typing import Any
from edge import edge, refusal
from edges.examples import STORIES, batch
from edges.sparse import NOWHERE, PLACES, SHAPE, SHUFFLED, VALUES, longs, two
from recipe import raw, tf

import numpy as np

DEFAULTS = [[0.5], ["none"], np.array([7], np.int64), np.zeros([0], np.int32), np.array([2], np.float64)]
LINES = batch(b'1.5,"a,""b",3,4,1e-3', ",東京,, -1 ,".encode(), b'\n-2e3,"x\r\ny",9007199254740993,"5",\r"inf"')
OTHER_PLACES = np.array([[0, 0], [0, 4], [2, 3], [2, 5], [3, 5]], np.int64)
OTHER_VALUES = np.array([0, 2, 0.5, -9, -1], np.float32)
IDS = np.array([[4, 1, 1, 0], [2, 2, 2, 6], [5, 0, 5, 3]], np.int64)


def decoded(lines: Any) -> Any:
    return tf.io.decode_csv(lines, DEFAULTS)


def csv() -> None:
    edge("csv", decoded, LINES, exact=True)
    edge("csv_no_records", decoded, LINES[:0])
    edge("csv_lone", decoded, LINES[0])
    chosen = partial(tf.io.decode_csv, record_defaults=[["-"], [1]], field_delim=";", na_value="NA", select_cols=[1, 3])
    edge("csv_chosen", partial(chosen, use_quote_delim=False), batch(b'a;"b;c;NA;\nx\n', b";NA;;", b";x;;8"))
    for name, line, says in (
        ("few", b"1,a,2,3", "record 0: it has 4 fields, and the model reads 5"),
        ("many", b"1,a,2,3,4,", "it has 6 fields"),
        ("blank", b"", "it has 0 fields"),
        ("required", b"1,a,2,,4", "field 3: it is empty"),
        ("word", b"1,a,2.5,3,4", "is not a number of int64"),
        ("line_break", b"1,a,2,3,4\n", "must stand in quotes"),
        ("unclosed", b'1,"a,2,3,4""', "closing quote"),
        ("stray_quote", b'1,"a"b",2,3,4', "must be doubled"),
    ):
        refusal(f"csv_{name}", decoded, batch(line), says=says)


def formatted(*values: Any) -> Any:
    template = "é" + " {}," * len(values)
    return [tf.strings.format(template, values, summarize=ends) for ends in (-1, 0, 1, 3)]


def formats() -> None:
    floats = np.array([0.1, 1 / 3, -0.0, 1e10, 1234567, 1e-5, np.inf, np.nan, 100000, 3.4028235e38])
    edge("format_floats", formatted, floats.astype(np.float32), floats, np.float32(2.5))
    edge(
        "format_blocks", formatted, np.arange(42, dtype=np.int32).reshape(2, 3, 7), IDS > 2, np.zeros([2, 0], np.int64)
    )
    edge("format_strings", formatted, batch(b"a\n\t\"'\\\x01\x7f1", "東京".encode(), b"\xff", b""), np.array(b"lone"))


def united(k: Any, x: Any, other_k: Any, y: Any, shape: Any) -> Any:
    a, b = tf.SparseTensor(k, x, two(shape)), tf.SparseTensor(other_k, y, SHAPE)
    results = [tf.sparse.add(a, b), tf.sparse.add(a, b, 1), tf.sparse.maximum(a, b), tf.sparse.minimum(a, b)]
    return [(result.indices, result.values) for result in results]


def added(k: Any, x: Any, shape: Any) -> Any:
    return tf.sparse.add(tf.SparseTensor(k, x, shape), tf.SparseTensor(SHUFFLED[1:2], VALUES[:1], SHAPE)).values


def unions() -> None:
    edge("union", tf.function(united, autograph=False), PLACES, VALUES, OTHER_PLACES, OTHER_VALUES, SHAPE, exact=True)
    edge("union_integers", united, PLACES, longs(1, 2, 3, 4, 5), OTHER_PLACES, longs(0, -2, 1, 1, -1), SHAPE)
    edge("union_of_nothing", united, NOWHERE, VALUES[:0], NOWHERE, VALUES[:0], SHAPE)
    refusal("union_shapes", added, PLACES, VALUES, SHAPE + 1, says="must be the same")


def counted(ids: Any) -> Any:
    weights = tf.cast(ids, tf.float32) - 2
    ragged = tf.ragged.boolean_mask(ids, tf.not_equal(ids, 2))
    results = [
        tf.sparse.bincount(ids, axis=-1),
        tf.sparse.bincount(ids, weights, axis=-1, minlength=9),
        tf.sparse.bincount(ids, axis=-1, minlength=5, maxlength=5, binary_output=True),
        tf.sparse.bincount(tf.cast(ids, tf.int32), maxlength=20),
        tf.sparse.bincount(ids, maxlength=0),
        tf.sparse.bincount(tf.sparse.from_dense(ids), axis=-1),
        tf.sparse.bincount(ragged, axis=-1),
    ]
    return tf.nest.flatten(results, expand_composites=True)


def counts() -> None:
    edge("count_sparse", tf.function(counted, autograph=False), IDS)
    edge("count_sparse_zeros", counted, IDS * 0)
    refusal("count_negative", lambda ids: tf.sparse.bincount(ids, axis=-1).values, -IDS, says="a value to count")


def first_sequence(optional: list[str], records: Any) -> Any:
    return raw.ParseSequenceExample(
        serialized=records,
        debug_name=tf.zeros([0], tf.string),
        context_dense_defaults=[tf.constant([8.0, 9.0])],
        feature_list_dense_missing_assumed_empty=optional,
        context_sparse_keys=["s"],
        context_dense_keys=["x"],
        feature_list_sparse_keys=["k"],
        feature_list_dense_keys=["x"],
        Ncontext_sparse=1,
        Ncontext_dense=1,
        Nfeature_list_sparse=1,
        Nfeature_list_dense=1,
        context_sparse_types=[tf.string],
        feature_list_dense_types=[tf.float32],
        context_dense_shapes=[[2]],
        feature_list_sparse_types=[tf.int64],
        feature_list_dense_shapes=[[2]],
    )


def crossed(words: Any, numbers: Any) -> Any:
    columns = [tf.reshape(words, [-1, 1]), tf.reshape(numbers, [-1, 1])]
    return tf.sparse.to_dense(tf.sparse.cross_hashed(columns, 7))


def add() -> None:
    csv()
    formats()
    unions()
    counts()
    edge("first_sequence", tf.function(partial(first_sequence, ["x"]), autograph=False), STORIES)
    refusal("first_sequence_missing", partial(first_sequence, []), STORIES, says="it is missing")
    edge("cross_of_no_rows", crossed, LINES[:0], longs())
    edge("cross_of_rows", crossed, LINES, longs(1, 2, 3))
