"""The forms in which graphs are saved, and graphs on which a plausible rewrite is wrong."""

from __future__ import annotations

from functools import partial
from typing import Any
from recipe import IMAGE, case, f32, given, ints, keras, nn, positive, raw, strip_defaults, tf, v1, weights


def graph_forms() -> None:
    def dense(x: Any) -> Any:
        return nn.relu(nn.bias_add(x @ weights(8, 5), weights(5)))

    def guarded(x: Any) -> Any:
        with tf.control_dependencies([v1.assert_less(x, 100.0), tf.no_op()]):
            return tf.identity_n([tf.stop_gradient(raw.Snapshot(input=tf.debugging.check_numerics(dense(x), "x"))), x])[
                0
            ]

    def dropout(x: Any) -> Any:
        training = v1.placeholder_with_default(False, [], "keras_learning_phase")
        return tf.cond(training, lambda: nn.dropout(dense(x), 0.5), lambda: dense(x))

    def with_training_nodes(x: Any) -> Any:
        y = dense(x)
        tf.gradients(nn.softmax_cross_entropy_with_logits(v1.placeholder(tf.float32, [3, 5]), y), x)
        v1.summary.histogram("y", y)
        return y

    def on_gpu(graph: Any) -> None:
        for node in graph.node:
            node.device = "/device:GPU:0"

    def reverse_nodes(graph: Any) -> None:
        graph.node.reverse()

    def stored_as_bytes(x: Any, mode: str) -> Any:
        stored = tf.constant(ints(8, 5, lo=0, hi=256, dtype="uint8")(), tf.quint8)
        return x @ tf.quantization.dequantize(stored, -0.7, 1.1, mode)

    row = f32(3, 8)
    case("pass_through_nodes", guarded, row)
    case("learning_phase_default", dropout, row)
    case("training_nodes_left_in", with_training_nodes, row)
    case("gpu_device_attribute", dense, row, edit=on_gpu)
    case("nodes_out_of_order", dense, row, edit=reverse_nodes)
    case(
        "default_attributes_stripped",
        lambda x: nn.leaky_relu(nn.conv2d(x, weights(3, 3, 6, 4), 1, "SAME")),
        IMAGE,
        edit=strip_defaults,
    )
    case("splat_constant", lambda x: x @ tf.constant(0.25, shape=[8, 5]) + tf.constant([1.0, 2.0, 2.0, 2.0, 2.0]), row)
    case("half_weights", lambda x: x @ tf.cast(tf.constant(weights(8, 5), tf.float16), tf.float32), row)
    for mode in ("MIN_COMBINED", "MIN_FIRST"):
        case(f"byte_weights_{mode.lower()}", partial(stored_as_bytes, mode=mode), row)
    case("fake_quant", lambda x: tf.quantization.fake_quant_with_min_max_vars(x, -1.0, 1.3), row)
    case("output_is_input", lambda x: (tf.identity(x), dense(x)), row)
    case("output_is_constant", lambda x: (tf.constant(weights(2, 3)) * 2, dense(x)), row)
    case("input_unused", lambda x, _: dense(x), row, row)


def optimiser_traps() -> None:
    """Graphs on which a plausible rewrite is wrong. Square weights keep a wrong axis from showing as a shape error."""

    def conv(x: Any, padding: str = "SAME") -> Any:
        return nn.conv2d(x, weights(3, 3, 6, 6), 1, padding)

    def read_twice(x: Any) -> Any:
        y = conv(x)
        return nn.relu(y * weights(1, 6) + weights(1, 6)), y

    def filter_used_twice(x: Any) -> Any:
        w = tf.constant(weights(3, 3, 6, 6))
        return nn.conv2d(x, w, 1, "SAME") * weights(1, 6) + nn.conv2d(x * x, w, 1, "SAME")

    margins = [[0, 0], [1, 1], [1, 1], [0, 0]]
    case(
        "trap_scale_after_dense",
        lambda x: nn.bias_add(x @ weights(6, 6), weights(6)) * weights(6) + weights(6),
        f32(6, 6),
    )
    case("trap_row_constant_after_dense", lambda x: (x + 0.5) @ weights(6, 6) + weights(6, 1), f32(6, 6))
    case(
        "trap_chains_of_constants",
        lambda x: [
            second(first(*pair), weights(6))
            for first in (tf.add, tf.subtract, tf.multiply, tf.realdiv)
            for second in (tf.add, tf.subtract, tf.multiply, lambda y, c: c - y)
            for pair in ((x, positive(6)), (positive(6), x))
        ],
        f32(2, 6, lo=0.5),
    )
    case("trap_result_read_twice", read_twice, IMAGE)
    case("trap_filter_used_twice", filter_used_twice, IMAGE)
    case("trap_shift_before_padded_conv", lambda x: conv(x * positive(6) + 3 * positive(6)), IMAGE)
    case(
        "trap_pad_before_pools",
        lambda x: [p(tf.pad(x, margins), 3, 1, "VALID") for p in (nn.max_pool2d, nn.avg_pool2d)],
        f32(1, 6, 6, 2, hi=-0.5),
    )
    case(
        "trap_scale_after_deconv",
        lambda x: nn.conv2d_transpose(x, weights(2, 5, 6, 6), [2, 22, 25, 6], 2, "SAME") * weights(6) + weights(6),
        IMAGE,
    )
    case(
        "trap_space_to_batch_uneven",
        lambda x: tf.batch_to_space(
            conv(tf.space_to_batch(x, [2, 3], [[2, 1], [5, 3]]), "VALID"), [2, 3], [[1, 0], [0, 2]]
        ),
        IMAGE,
    )
    case("trap_pool_window_not_square", lambda x: nn.max_pool2d(x, (2, 4), (3, 1), "SAME"), IMAGE)
    case("trap_outputs_out_of_order", lambda x: [[x + 1, x * 2, x - 3][i] for i in (1, 2, 0)], f32(4))


def known_faults() -> None:
    layers = keras.layers

    def masked_lstm(tokens: Any) -> Any:
        return layers.LSTM(5, return_sequences=True, return_state=True)(layers.Embedding(9, 4, mask_zero=True)(tokens))

    def pad_height_only(x: Any, layout: str) -> Any:
        margins = [[0, 0]] * 4
        margins[layout.index("H")] = [2, 1]
        return nn.conv2d(tf.pad(x, margins), weights(3, 3, 4, 4), 1, "VALID", layout)

    def inception_2015(x: Any) -> Any:
        unscaled, scaled = (
            v1.nn.fused_batch_norm(x, scale, weights(3), weights(3), positive(3), is_training=False, name=name)[0]
            for name, scale in (("unscaled", tf.ones([3])), ("scaled", positive(3)))
        )
        tf.constant(3 * positive(3), name="ignored_gamma")
        return tf.concat([unscaled, scaled], 3)

    def spelt_as_in_2015(graph: Any) -> None:
        graph.ClearField("versions")
        for node in graph.node:
            if node.op == "FusedBatchNormV3":
                x, gamma, beta, mean, variance = node.input
                epsilon, scaled = node.attr["epsilon"].f, node.name == "scaled"
                node.op = "BatchNormWithGlobalNormalization"
                node.input[:] = [x, mean, variance, beta, gamma if scaled else "ignored_gamma"]
                node.ClearField("attr")
                node.attr["T"].type = tf.float32.as_datatype_enum
                node.attr["variance_epsilon"].f = epsilon
                node.attr["scale_after_normalization"].b = scaled
            elif node.op == "ConcatV2":
                node.op = "Concat"
                node.input[:] = [node.input[-1], *node.input[:-1]]
                del node.attr["Tidx"]

    def moving_mean(x: Any, training: Any) -> Any:
        """Freezing leaves RefSwitch and AssignSub on a constant, which TensorFlow then refuses to load."""
        mean = v1.get_variable("moving_mean", [3], use_resource=False)

        def learn() -> Any:
            batch_mean = tf.reduce_mean(x, 0)
            with tf.control_dependencies([v1.assign_sub(mean, 0.1 * (mean - batch_mean))]):
                return x - batch_mean

        return tf.cond(training, learn, lambda: x - mean)

    padded = given([[3, 1, 4, 0, 0], [0, 0, 2, 7, 1], [5, 0, 8, 0, 6], [0, 0, 0, 0, 0]], "int32")
    case("trap_masked_lstm", masked_lstm, padded, functional=True)
    case(
        "trap_steep_slopes",
        lambda x: (tf.maximum(x, 2.5 * x), nn.leaky_relu(x, 2.5), nn.leaky_relu(x, -0.5)),
        f32(3, 8),
    )
    case(
        "trap_pad_channels_first",
        lambda x: pad_height_only(x, "NCHW"),
        f32(1, 4, 4, 4),
        twin=lambda x: tf.transpose(pad_height_only(tf.transpose(x, [0, 2, 3, 1]), "NHWC"), [0, 3, 1, 2]),
    )
    case("trap_bias_widens_result", lambda x: x @ weights(2, 1) + weights(1, 1, 2), f32(1, 2))
    case("inception_2015", inception_2015, f32(1, 4, 4, 3), edit=spelt_as_in_2015)
    case("frozen_moving_mean", moving_mean, f32(4, 3), given(False, "bool"))
