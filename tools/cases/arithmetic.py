"""Elementwise ops, products and reductions."""

from __future__ import annotations

from functools import partial
from typing import Any
from recipe import IMAGE, bools, case, f32, given, ints, keras, nn, positive, raw, tf, weights

import numpy as np


def elementwise() -> None:
    for op in [
        "Abs",
        "Neg",
        "Exp",
        "Expm1",
        "Square",
        "Sin",
        "Cos",
        "Floor",
        "Ceil",
        "Sign",
        "Erf",
        "Erfc",
        "Tanh",
        "Sigmoid",
    ]:
        case(op.lower(), lambda x, op=op: getattr(raw, op)(x=x), f32(3, 5, 7))
    for op in ["Log", "Log1p", "Sqrt", "Rsqrt", "Reciprocal"]:
        case(op.lower(), lambda x, op=op: getattr(raw, op)(x=x), f32(3, 5, 7, lo=0.05, hi=9))
    for op in ["Relu", "Relu6", "Elu", "Selu", "Softplus", "Softsign"]:
        case(op.lower(), lambda x, op=op: getattr(raw, op)(features=x), f32(3, 5, 7, lo=-8, hi=8))
    case("round_ties", tf.round, given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.4, -2.6]))
    case("leaky_relu", partial(nn.leaky_relu, alpha=0.13), f32(4, 70))
    case("prelu", lambda x: nn.relu(x) - positive(6) * nn.relu(-x), IMAGE)
    case("swish", nn.silu, IMAGE)
    case("hard_swish", lambda x: x * nn.relu6(x + 3.0) * (1.0 / 6), f32(4, 70, lo=-5, hi=5))
    case("mish", lambda x: x * tf.tanh(nn.softplus(x)), f32(4, 70, lo=-30, hi=30))
    case("gelu_exact", nn.gelu, f32(4, 70, lo=-5, hi=5))
    case("gelu_tanh", partial(nn.gelu, approximate=True), f32(4, 70, lo=-5, hi=5))
    case("clip", lambda x: raw.ClipByValue(t=x, clip_value_min=-0.5, clip_value_max=1.25), IMAGE)
    case("saturating", lambda x: (tf.sigmoid(x), tf.tanh(x), nn.softplus(x)), given([-200, -20, -1, 0, 1, 20, 200]))
    case("replace_nan", lambda x: tf.where(tf.math.is_nan(x), tf.zeros_like(x), x), given([1, np.nan, -3]))
    case("is_finite", tf.math.is_finite, given([1, np.nan, -np.inf, 0, np.inf]))
    for op in ["Add", "AddV2", "Sub", "Mul", "Maximum", "Minimum", "SquaredDifference"]:
        case(op.lower(), lambda x, y, op=op: getattr(raw, op)(x=x, y=y), IMAGE, IMAGE)
        case(f"{op.lower()}_broadcast", lambda x, y, op=op: getattr(raw, op)(x=x, y=y), f32(2, 1, 5, 1), f32(4, 1, 3))
    case("div", tf.realdiv, IMAGE, f32(6, lo=0.5))
    case("div_no_nan", tf.math.divide_no_nan, f32(4), given([0, 2, 0, -1]))
    case("pow", lambda x, y: (tf.pow(x, y), tf.pow(-x, 3.0)), f32(4, 9, lo=0.2), f32(9))
    case("atan2", tf.atan2, f32(4, 9), f32(4, 9))
    case("add_n", lambda *xs: tf.add_n(xs), IMAGE, IMAGE, IMAGE)
    case("add_rank5", tf.add, f32(2, 3, 1, 4, 1), f32(3, 2, 1, 5))
    case("scalars", lambda x, y: x * y + 1.0, f32(), f32())
    for dtype in ("int32", "int64"):
        pair = ints(5, 7, lo=-50, hi=50, dtype=dtype), given([3, -3, 7, -7, 1, 2, -5], dtype)
        case(f"{dtype}_arithmetic", lambda x, y: (x + y, x - y, x * y, tf.maximum(x, y), tf.abs(x)), *pair)
        case(f"{dtype}_floor_div_mod", lambda x, y: (x // y, x % y), *pair)
    case("int64_beyond_float", lambda x: x + 1, given([2**53 + 1, -(2**60) - 3], "int64"))
    case("float_floor_div_mod", lambda x: (x // -1.5, x % -1.5), given([-4, -1, 0.25, 2, 7]))
    case(
        "compare", lambda x, y: (x < y, x <= y, x > y, x >= y, tf.equal(x, y), tf.not_equal(x, y)), ints(6, 9), ints(9)
    )
    case("logical", lambda a, b: (a & b, a | b, ~a), bools(4, 5), bools(5))
    case("select_rows", lambda c, x, y: raw.Select(condition=c, x=x, y=y), bools(4), f32(4, 4), f32(4, 4))
    case("select_broadcast", lambda c, x: tf.where(c, x, -1.0), given([[1], [0], [0], [1]], "bool"), f32(3, 4, 5))
    case("cast", lambda x: [tf.cast(x, t) for t in (tf.int32, tf.int64, tf.bool)], given([-2.7, -0.5, 0, 0.5, 3.9]))
    case("uint8_image", lambda x: tf.cast(x, tf.float32) / 127.5 - 1, ints(1, 8, 8, 3, lo=0, hi=256, dtype="uint8"))


def matrices() -> None:
    # The first result is 2^-12 in fp32, and exactly 0 once the input is rounded to DLFLOAT16.
    case("dlfloat16_fingerprint", lambda x: x @ [[1.0, 1.0], [-1.0, 1.0]], given([[1 + 2**-12, 1]]))
    case("dense", lambda x: nn.relu(nn.bias_add(x @ weights(100, 70), weights(70))), f32(33, 100))
    case("matmul_transposed", lambda a, b: tf.matmul(a, b, transpose_a=True, transpose_b=True), f32(40, 9), f32(17, 40))
    case("matmul_constant_left", lambda x: tf.matmul(weights(9, 40), x), f32(40, 5))
    case("matmul_beyond_16_bit_range", lambda x: (x @ weights(64, 64)) @ weights(64, 8), f32(4, 64, lo=1e10, hi=1e11))
    case("batch_matmul", partial(tf.matmul, adjoint_b=True), f32(2, 3, 9, 16), f32(2, 3, 11, 16))
    case("batch_matmul_broadcast", tf.matmul, f32(2, 1, 9, 16), f32(3, 16, 5))
    case("tensordot", lambda x: tf.tensordot(x, weights(13, 6, 5), 2), IMAGE)
    case("einsum_projection", lambda x: tf.einsum("abc,cde->abde", x, weights(16, 4, 8)), f32(2, 7, 16))
    case("einsum_scores", partial(tf.einsum, "aecd,abcd->acbe"), f32(2, 7, 4, 8), f32(2, 5, 4, 8))
    case("attention", lambda x: keras.layers.MultiHeadAttention(4, 8)(x, x, use_causal_mask=True), f32(2, 9, 32))


def reductions() -> None:
    for op in ["sum", "mean", "max", "min", "prod"]:
        reduce = getattr(tf, f"reduce_{op}")
        case(
            f"reduce_{op}",
            lambda x, r=reduce: (r(x, [0, -1]), r(x, 1, keepdims=True), r(x), r(x, [])),
            f32(2, 3, 4, lo=0.2),
        )
    case("global_average", lambda x: tf.reduce_mean(x, [1, 2]), IMAGE)
    case("reduce_int_mean", lambda x: tf.reduce_mean(x, 1), ints(5, 7))
    case("reduce_bool", lambda x: (tf.reduce_any(x, 1), tf.reduce_all(x, 1)), bools(9, 2))
    case(
        "arg_max_ties",
        lambda x: (tf.argmax(x, 1), tf.argmin(x, -1, tf.int32)),
        given([[1, 3, 3, 0, 0], [2, 2, 2, 2, 2]]),
    )
    case("top_k", partial(tf.math.top_k, k=3), given([[1, 5, 3, 5, -2, 0], [9, 8, 7, 7, 7, 10]]))
    case("cumsum", lambda x: (tf.cumsum(x, 1), tf.cumsum(x, -1, exclusive=True, reverse=True)), f32(2, 5, 4))
    case("segment_sum", lambda x, s: tf.math.unsorted_segment_sum(x, s, 4), f32(9, 3), ints(9, lo=0, hi=4))


def rarer_elementwise() -> None:
    def each(names: str) -> Any:
        return lambda *xs: [getattr(raw, op)(**dict(zip("xy", xs))) for op in names.split()]

    special = given([np.nan, np.inf, -np.inf, 0, -1, 1, 1e-20, 88.5, -88.5, 1e30])
    case("trigonometry", each("Acos Asin Atan Atanh Asinh Sinh Cosh Tan Erfinv Rint"), f32(3, 9, lo=-0.9, hi=0.9))
    case("above_one", each("Acosh Lgamma Inv"), f32(3, 9, lo=1.1, hi=30))
    case("special_values", each("Exp Tanh Sigmoid Sqrt Rsqrt Log Abs Square Erf IsInf"), special)
    case("special_relu", lambda x: (nn.relu(x), nn.relu6(x), nn.leaky_relu(x), tf.maximum(x, x[::-1])), special)
    case(
        "special_reductions",
        lambda x: [r(x, a) for r in (tf.reduce_max, tf.reduce_min) for a in (0, 1)],
        given(np.where(np.arange(60).reshape(3, 20) == 23, np.nan, np.arange(60).reshape(3, 20))),
    )
    case("guarded_arithmetic", each("Xdivy Xlogy Xlog1py MulNoNan"), given([0, 0, 2, 3]), given([0, 4, 1, 5]))
    case(
        "truncating", each("TruncateDiv TruncateMod Mod Div"), ints(4, 4, lo=-40, hi=40), given([3, -3, 7, -5], "int32")
    )
    case(
        "bitwise",
        each("BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"),
        ints(5, 4, lo=-99, hi=99),
        ints(5, 4, lo=0, hi=9),
    )
    case("integer_unary", each("Invert Sign Neg Square"), ints(4, 5))
    case("integer_pow", tf.pow, ints(4, 5), ints(5, lo=0, hi=5))
    case("narrow_integers", lambda x, y: (x + y, x * y, tf.maximum(x, y)), *[ints(9, lo=0, hi=256, dtype="uint8")] * 2)
    case(
        "doubles",
        lambda x: tf.exp(x) @ tf.transpose(x) + tf.reduce_mean(x),
        given(np.arange(12).reshape(3, 4) / 7, "float64"),
    )
    case("halves", lambda x: [tf.cast(tf.cast(x, t) * 2, tf.float32) for t in (tf.float16, tf.bfloat16)], f32(4, 9))
    case("approximate_equal", lambda x: raw.ApproximateEqual(x=x, y=tf.round(x), tolerance=0.2), f32(20))
    case("bucketize", lambda x: raw.Bucketize(input=x, boundaries=[-1, 0, 1.5]), given([-3, -1, -0.5, 0, 1.5, 2]))
    case("bitcast", lambda x: tf.bitcast(x, tf.int32), f32(3, 4))
    case("bias_add_nchw", lambda x: nn.bias_add(x, weights(11), "NCHW"), IMAGE)
    case(
        "clip_by_tensors",
        lambda x, low: raw.ClipByValue(t=x, clip_value_min=low, clip_value_max=low + 1),
        f32(3, 4),
        f32(3, 4),
    )
    case(
        "empty_arithmetic",
        lambda x: (tf.tanh(x) + 1, tf.reduce_sum(x, 0), tf.reduce_max(x, 0), tf.transpose(x) @ x),
        f32(0, 4),
    )
    case("gelu_by_erf", lambda x: x * (0.5 * (1.0 + tf.math.erf(x / np.sqrt(2.0).item()))), f32(4, 70, lo=-5, hi=5))
    case("relu6_by_clamping", lambda x: tf.maximum(tf.minimum(nn.relu(x), 6.0), 0.0), f32(4, 9, lo=-9, hi=9))


def rarer_matrices() -> None:
    case("matmul_integers", tf.matmul, ints(2, 3, 4), ints(4, 5))
    case("matmul_vector", lambda x: tf.linalg.matvec(x, weights(70)), f32(5, 70))
    case("matmul_wide", lambda x: nn.bias_add(x @ weights(150, 140), weights(140)), f32(3, 150))
    case("matmul_tall", lambda x, y: x @ y, f32(150, 3), f32(3, 2))
    case("batch_matmul_adjoint", partial(tf.matmul, adjoint_a=True), f32(70, 5, 3), f32(70, 5, 2))
    for name, equation, shapes in (
        ("ellipsis", "...ij,...jk->...ik", [(2, 1, 3, 4), (3, 4, 5)]),
        ("outer", "i,j->ji", [(3,), (4,)]),
        ("trace", "ii->", [(4, 4)]),
        ("diagonal", "iji,jk->ik", [(3, 2, 3), (2, 4)]),
        ("summed_away", "abc,cd->d", [(2, 3, 4), (4, 5)]),
        ("dot", "ab,ab->a", [(3, 4), (3, 4)]),
    ):
        case(f"einsum_{name}", lambda *xs, e=equation: raw.Einsum(inputs=xs, equation=e), *(f32(*s) for s in shapes))
    case(
        "diagonals",
        lambda x: (tf.linalg.diag(x), tf.linalg.diag_part(x), tf.linalg.set_diag(x, x[..., :3, 0] * 2)),
        f32(2, 3, 4),
    )

    def heads(x: Any, mask: Any) -> Any:
        def project() -> Any:
            return tf.transpose(tf.reshape(x @ weights(24, 24), [-1, 9, 3, 8]), [0, 2, 1, 3])

        scores = tf.matmul(project(), project(), transpose_b=True) * 0.35 + (mask[:, None, None, :] - 1) * 1e4
        return tf.reshape(tf.transpose(nn.softmax(scores) @ project(), [0, 2, 1, 3]), [-1, 9, 24])

    case("attention_masked", heads, f32(2, 9, 24), given([[1] * 6 + [0] * 3, [1] * 9]))


def rarer_reductions() -> None:
    case(
        "reduce_rank5",
        lambda x: (tf.reduce_sum(x, [1, 3]), tf.reduce_mean(x, [-1], True), tf.reduce_max(x, 0)),
        f32(2, 3, 2, 4, 3),
    )
    case(
        "reduce_integers",
        lambda x: [r(x, 0) for r in (tf.reduce_sum, tf.reduce_prod, tf.reduce_max, tf.reduce_min)],
        ints(4, 5),
    )
    case("reduce_long", lambda x: (tf.reduce_mean(x, 0), tf.reduce_sum(x)), f32(700, 3, lo=0))
    case("norms", lambda x: (raw.EuclideanNorm(input=x, axis=[1]), nn.l2_loss(x), tf.reduce_logsumexp(x, 1)), f32(3, 9))
    case("cumprod", lambda x: (tf.math.cumprod(x, 1), tf.math.cumprod(x, 0, exclusive=True, reverse=True)), f32(3, 4))
    case("top_k_fed", lambda x, k: tf.math.top_k(x, k), ints(2, 3, 9), given(4, "int32"))
    case("in_top_k", lambda x, t: tf.math.in_top_k(t, x, 2), f32(9, 5), ints(9, lo=0, hi=5))
    case("unique", lambda x: (tf.unique(x), tf.unique_with_counts(x, tf.int64)), ints(20, lo=0, hi=7))
    case(
        "cross_entropy",
        lambda x, t: (
            raw.SoftmaxCrossEntropyWithLogits(features=x, labels=nn.softmax(x * x)),
            raw.SparseSoftmaxCrossEntropyWithLogits(features=x, labels=t),
        ),
        f32(4, 5),
        ints(4, lo=0, hi=5),
    )
    ids = given([0, 0, 2, 2, 2, 3], "int32")
    case(
        "segments",
        lambda x, s: [getattr(tf.math, f"segment_{k}")(x, s) for k in ("sum", "mean", "max", "min")],
        f32(6, 3),
        ids,
    )
    case(
        "segments_unsorted",
        lambda x, s: [getattr(tf.math, f"unsorted_segment_{k}")(x, s, 3) for k in ("sum", "max", "min", "mean")],
        f32(2, 3, 4),
        given([[0, -1, 2], [1, 2, 0]], "int32"),
    )
    case(
        "segments_sparse",
        lambda x, s: [getattr(tf.sparse, f"segment_{k}")(x, [4, 1, 0, 0, 3, 2], s) for k in ("sum", "mean", "sqrt_n")],
        f32(5, 3),
        ids,
    )
