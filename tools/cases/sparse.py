"""A case for each op on sparse tensors, sets and tf.train.Example. Their corners are in edges."""

from __future__ import annotations

from functools import partial
from typing import Any
from edges import examples
from edges import records as lines
from edges import sparse as corner
from recipe import case, f32, given, ints, raw, tf, weights, words

PLACES = given(corner.PLACES, "int64")
SHAPE = corner.SHAPE


def moved(k: Any, x: Any) -> Any:
    sparse = tf.sparse.reorder(tf.SparseTensor(k[::-1], x, SHAPE))
    joined = tf.sparse.concat(1, [sparse, tf.sparse.slice(sparse, [0, 1], [4, 3])])
    part = tf.sparse.split(tf.sparse.reshape(joined, [-1, 3]), 2, 0)[1]
    return tf.sparse.to_dense(tf.sparse.fill_empty_rows(part, 9.0)[0])


def computed(k: Any, x: Any, dense: Any) -> Any:
    return [
        corner.product(k, x, SHAPE, dense),
        corner.add_dense(k, x, SHAPE, dense),
        corner.with_dense(k, x, SHAPE, dense),
        corner.reductions(k, x, SHAPE),
        corner.counted(dense, k[:, 0], k[:, 0]),
        tf.math.segment_prod(x, k[:, 0]),
        tf.math.unsorted_segment_prod(x, k[:, 1], 6),
    ]


def embedded(k: Any, ids: Any) -> Any:
    return tf.nn.safe_embedding_lookup_sparse(tf.constant(weights(9, 5)), tf.SparseTensor(k, ids, SHAPE))


def compared(k: Any, x: Any, dense: Any) -> Any:
    return [corner.sparse_sets(k, x, SHAPE, dense), corner.dense_sets(dense, dense + 1), raw.ListDiff(x=x, y=dense[0])]


def united(k: Any, x: Any, y: Any) -> Any:
    return lines.united(k, x, lines.OTHER_PLACES, y, SHAPE)


def scored(records: Any) -> Any:
    features = tf.io.parse_example(records, examples.FIXED)
    return tf.nn.relu(features["x"] @ weights(2, 8)) @ weights(8, 3), features["k"]


def parsed(records: Any) -> Any:
    return examples.first_version(records), examples.single(records[0]), examples.parse(examples.MIXED, records)


def sparse_tensors() -> None:
    case("sparse_moves", moved, PLACES, f32(5))
    case("sparse_arithmetic", computed, PLACES, f32(5), f32(4, 6, lo=0.5))
    case("sparse_embedding", embedded, PLACES, given([3, -1, 8, 0, 3], "int64"))
    case("sparse_sets", compared, PLACES, ints(5, lo=0, hi=5), ints(4, 3, lo=0, hi=5))
    case("examples_scored", scored, words(examples.PLAIN), any_batch=True)
    case("examples_parsed", parsed, words(examples.PLAIN))
    case("examples_of_sequences", partial(examples.parse_sequence, {}, examples.LISTS), words(examples.STORIES))
    case("sparse_united", united, PLACES, f32(5), f32(5))
    case("sparse_counted", lines.counted, given(lines.IDS, "int64"))
    case("examples_of_first_sequences", partial(lines.first_sequence, ["x"]), words(examples.STORIES))
    case("csv_fields", lines.decoded, words(lines.LINES[:2]), any_batch=True)
    case("formatted", lambda x: tf.strings.format("x is {}", x), ints(2, 9))
