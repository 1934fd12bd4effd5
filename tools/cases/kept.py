"""Graphs with ops that the compiler lacks, for --allow-custom-ops, and the forms that only z17 has functions for."""

from __future__ import annotations

from typing import Any
from recipe import case, f32, nn, raw, tf, weights


def annotate(graph: Any) -> None:
    """Adds _output_shapes, as a SavedModel has them."""
    with tf.Graph().as_default() as loaded:
        tf.import_graph_def(graph, name="")
    graph.CopyFrom(loaded.as_graph_def(add_shapes=True))


def two_in_a_row(x: Any) -> Any:
    positive = tf.sigmoid(x @ weights(70, 40)) + 0.5
    return nn.relu(raw.BesselI1e(x=raw.Zeta(x=positive + 1, q=positive)) @ weights(40, 9))


def factors(x: Any) -> Any:
    lower = tf.linalg.cholesky(tf.matmul(x, x, transpose_b=True) + tf.eye(5))
    values = tf.linalg.svd(lower, compute_uv=False)
    return tf.reshape(tf.reduce_sum(tf.tanh(lower), -1) * values, [-1]), values


def branching(x: Any) -> Any:
    y = raw.BesselI1e(x=x)
    return tf.cond(tf.reduce_sum(x) > 0, lambda: y * 2, lambda: y - 1)


def kept() -> None:
    case("kept_in_a_row", two_in_a_row, f32(6, 70), any_batch=True)
    case("kept_with_shapes", two_in_a_row, f32(6, 70), edit=annotate)
    case("kept_factors", factors, f32(3, 5, 7))
    case("kept_before_a_branch", branching, f32(4, 3))


def z17() -> None:
    case(
        "row_distance",
        lambda a, b: tf.sqrt(tf.reduce_sum(tf.math.squared_difference(a, b), -1)),
        f32(3, 5, 70),
        f32(70),
    )
    case("row_length", lambda x: tf.norm(x, axis=-1, keepdims=True), f32(35, 70))
    case("row_extremes", lambda x: (tf.reduce_max(x, -1), tf.reduce_min(x, -1, keepdims=True)), f32(2, 3, 5, 70))
    case("row_sums", lambda x: (tf.reduce_mean(x, -1), tf.reduce_sum(x, -1)), f32(3, 5, 128, lo=0))
    case("roots", lambda x: (tf.sqrt(x), tf.math.rsqrt(x)), f32(5, 70, lo=0.1))
    case("matmul_shared_left", lambda a, b: tf.matmul(a, b, transpose_b=True), f32(1, 35, 70), f32(3, 67, 70))
