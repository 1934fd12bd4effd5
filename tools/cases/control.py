"""Conditionals, loops and recurrent layers."""

from __future__ import annotations

from functools import partial
from typing import Any
from recipe import case, f32, given, keras, nn, raw, tf, v1, weights

import numpy as np
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def control_flow() -> None:
    def branch(x: Any, flag: Any) -> Any:
        return tf.cond(flag, lambda: tf.tanh(x @ weights(8, 8)), lambda: x * 3)

    def loop(x: Any, n: Any) -> Any:
        w = weights(8, 8)
        return tf.while_loop(lambda i, h: i < n, lambda i, h: (i + 1, tf.tanh(h @ w) + x), (0, x))[1]

    def nested(x: Any) -> Any:
        return tf.while_loop(lambda i, h: i < 4, lambda i, h: (i + 1, loop(branch(h, i % 2 > 0), i)), (0, x))[1]

    for style, functional in (("v1", False), ("v2", True)):
        flow = partial(case, functional=functional)
        for flag in (True, False):
            flow(f"cond_{style}_{str(flag).lower()}", branch, f32(3, 8), given(flag, "bool"))
        for trips in (0, 5):
            flow(f"while_{style}_{trips}", loop, f32(3, 8), given(trips, "int32"))
        flow(f"nested_{style}", nested, f32(3, 8))
        flow(f"map_fn_{style}", lambda x: tf.map_fn(lambda row: nn.softmax(row) * 2, x), f32(5, 8))
    case(
        "switch_case",
        lambda x, i: tf.switch_case(i, [lambda: x + 1, lambda: x * 2, lambda: -x]),
        f32(4),
        given(1, "int32"),
        functional=True,
    )
    case("function_call", lambda x: tf.function(lambda y: tf.function(tf.tanh)(y) * 2)(x), f32(3, 8), functional=True)

    cells = v1.nn.rnn_cell
    sequence, lengths = f32(3, 7, 12), given([7, 2, 5], "int32")
    case(
        "dynamic_rnn_lstm",
        lambda x, n: v1.nn.dynamic_rnn(cells.LSTMCell(20), x, n, dtype=tf.float32),
        sequence,
        lengths,
    )
    case("dynamic_rnn_gru", lambda x: v1.nn.dynamic_rnn(cells.GRUCell(20), x, dtype=tf.float32), sequence)
    case(
        "dynamic_rnn_bidirectional",
        lambda x, n: v1.nn.bidirectional_dynamic_rnn(cells.LSTMCell(9), cells.LSTMCell(9), x, n, dtype=tf.float32)[0],
        sequence,
        lengths,
    )
    case(
        "static_rnn",
        lambda x: v1.nn.static_rnn(cells.BasicLSTMCell(20), tf.unstack(x, axis=1), dtype=tf.float32)[0][-1],
        sequence,
    )
    layers, layer_case = keras.layers, partial(case, functional=True)
    layer_case("keras_lstm", lambda x: layers.LSTM(20, return_sequences=True, return_state=True)(x), sequence)
    layer_case(
        "keras_lstm_backwards",
        lambda x: layers.LSTM(20, go_backwards=True, recurrent_activation="hard_sigmoid")(x),
        sequence,
    )
    layer_case("keras_gru", lambda x: layers.GRU(20, reset_after=True)(x), sequence)
    layer_case("keras_gru_reset_before", lambda x: layers.GRU(20, reset_after=False)(x), sequence)
    layer_case(
        "keras_bidirectional", lambda x: layers.Bidirectional(layers.LSTM(9, return_sequences=True))(x), sequence
    )


def lists() -> None:
    def growing(x: Any, n: Any) -> Any:
        array = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        array = tf.while_loop(
            lambda i, a: i < n, lambda i, a: (i + 1, a.write(i, x * tf.cast(i, tf.float32))), (0, array)
        )[1]
        return array.stack(), array.size()

    def ragged(x: Any, n: Any) -> Any:
        array = tf.TensorArray(tf.float32, n, infer_shape=False, clear_after_read=False)
        array = tf.while_loop(lambda i, a: i < n, lambda i, a: (i + 1, a.write(i, x[: i + 1])), (0, array))[1]
        return array.concat(), array.read(1)

    def lengthening(x: Any, n: Any) -> Any:
        invariants = (tf.TensorShape([]), tf.TensorShape([None, 3]))
        return tf.while_loop(
            lambda i, h: i < n, lambda i, h: (i + 1, tf.concat([h, h[-1:] * 2], 0)), (0, x), invariants
        )[1]

    def swapping(x: Any, n: Any) -> Any:
        return tf.while_loop(
            lambda i, a, b, c: i < n, lambda i, a, b, c: (i + 1, b, tf.tanh(c), a + 1), (0, x, x * 2, -x)
        )[1:]

    def converging(x: Any) -> Any:
        return tf.while_loop(lambda h, k: tf.reduce_max(tf.abs(h)) > 0.1, lambda h, k: (h / 2, k + 1), (x, 0))

    def written_in_branch(x: Any, n: Any) -> Any:
        def turn(i: Any, array: Any) -> Any:
            return i + 1, tf.cond(i % 2 > 0, lambda: array.write(i, x[0]), lambda: array.write(i, -x[1]))

        return tf.while_loop(lambda i, a: i < n, turn, (0, tf.TensorArray(tf.float32, n)))[1].stack()

    def branches(x: Any, a: Any, b: Any) -> Any:
        def inner() -> Any:
            return tf.cond(b, lambda: (x[:2], tf.exp(x)), lambda: (x[:1] * 3, x))

        return tf.cond(a, inner, lambda: (x, tf.cond(a, lambda: x * 100, lambda: x - 1)))

    def unstacked(x: Any, i: Any) -> Any:
        array = tf.TensorArray(tf.float32, 4, clear_after_read=False).unstack(x)
        return array.read(i), array.gather([3, 0]), tf.TensorArray(tf.float32, 4).scatter([2, 0, 3, 1], x).stack()

    rows, three = f32(4, 3), given(3, "int32")
    for style, functional in (("v1", False), ("v2", True)):
        flow = partial(case, functional=functional)
        for build in (growing, ragged, lengthening, swapping, written_in_branch, unstacked):
            flow(f"loop_{build.__name__}_{style}", build, rows, three)
        flow(f"loop_converging_{style}", converging, rows)
        flow(f"loop_long_{style}", lambda x: tf.scan(lambda h, row: tf.tanh(h) + row, x), f32(300, 2))
        flow(
            f"loop_fold_{style}",
            lambda x: (tf.foldr(lambda h, row: h * 0.5 + row, x), tf.map_fn(lambda r: tf.map_fn(tf.sin, r), x)),
            rows,
            any_batch=True,
        )
        flow(
            f"loop_in_branch_{style}",
            lambda x, n, b: tf.cond(b, lambda: swapping(x, n)[0], lambda: x),
            rows,
            three,
            given(True, "bool"),
        )
        for a, b in ((True, True), (True, False), (False, True)):
            flow(f"cond_nested_{style}_{a:d}{b:d}", branches, rows, given(a, "bool"), given(b, "bool"))
        flow(
            f"case_default_{style}",
            lambda x, i: tf.switch_case(i, [lambda k=k: x + k for k in range(5)]),
            rows,
            given(-2, "int32"),
        )

    def stack_ops(x: Any) -> Any:
        made = raw.EmptyTensorList(element_shape=[3], max_num_elements=-1, element_dtype=tf.float32)
        for row in tf.unstack(x):
            made = raw.TensorListPushBack(input_handle=made, tensor=row)
        typed = {"element_shape": [3], "element_dtype": tf.float32}
        made, top = raw.TensorListPopBack(input_handle=made, **typed)
        return top, raw.TensorListStack(input_handle=raw.TensorListResize(input_handle=made, size=5), **typed)

    def lowered(x: Any, n: Any, i: Any) -> Any:
        """TensorFlow 2's freezing turns If, While and Case into Switch and Merge."""

        def body(x: Any, n: Any, i: Any) -> Any:
            return written_in_branch(x, n), tf.switch_case(i, [lambda: x + 1, lambda: x * 2, lambda: -x])

        traced = tf.function(body, autograph=False).get_concrete_function(*map(tf.TensorSpec.from_tensor, (x, n, i)))
        with tf.init_scope():
            frozen = convert_variables_to_constants_v2(traced, lower_control_flow=True)
        feeds = {held.name: fed for held, fed in zip(frozen.inputs, (x, n, i))}
        return tf.import_graph_def(frozen.graph.as_graph_def(), feeds, [result.name for result in frozen.outputs])

    def named_results(x: Any) -> Any:
        return tf.math.top_k(x, 2).indices, tf.unique(tf.round(x[0])).idx, tf.split(x, 3, 1)[2]

    def overrun(n: Any) -> Any:
        """TensorFlow fails for an n above 3."""
        array = tf.TensorArray(tf.int32, 3, element_shape=[])
        return tf.while_loop(lambda i, a: i < n, lambda i, a: (i + 1, a.write(i, i * i + 1)), (0, array))[1].stack()

    case("loop_overrun", overrun, given(2, "int32"), functional=True)
    case("list_push_pop", stack_ops, rows, functional=True)
    case("loop_lowered", lowered, rows, three, given(1, "int32"), functional=True)
    case("function_results", lambda x: tf.function(named_results)(x), rows, functional=True)
    case(
        "dropout_keep_prob",
        lambda x, keep: x / keep * tf.floor(keep + tf.random.uniform(tf.shape(x))),
        rows,
        given(1.0),
    )
    case("dropout_rate", lambda x, rate: nn.dropout(x, rate), rows, given(0.0))


def cells() -> None:
    def lstm(op: str, peepholes: bool, **more: Any) -> Any:
        def build(x: Any, h: Any) -> Any:
            rest = {"w": weights(9, 20), "wci": weights(5), "wcf": weights(5), "wco": weights(5), "b": weights(20)}
            return list(getattr(raw, op)(x=x, cs_prev=h * 3, h_prev=h, use_peephole=peepholes, **rest, **more))

        return build

    def gru(x: Any, h: Any) -> Any:
        return list(
            raw.GRUBlockCell(x=x, h_prev=h, w_ru=weights(9, 10), w_c=weights(9, 5), b_ru=weights(10), b_c=weights(5))
        )

    def with_an_infinite_weight(x: Any, h: Any) -> Any:
        w, none = weights(9, 20), np.zeros(5, np.float32)
        w[8, 2] = np.inf
        return raw.LSTMBlockCell(
            x=x, cs_prev=h, h_prev=h, w=w, wci=none, wcf=none, wco=none, b=weights(20), cell_clip=-1
        )[6]

    case("lstm_zeros_times_infinity", with_an_infinite_weight, f32(3, 4), given(np.zeros((3, 5))))
    state, steps = f32(3, 5), np.int64(4)
    case("lstm_block_cell", lstm("LSTMBlockCell", True), f32(3, 4), state)
    case("block_lstm", lstm("BlockLSTM", True, seq_len_max=steps), f32(4, 3, 4), state)
    case("block_lstm_v2", lambda x, h: lstm("BlockLSTMV2", False, seq_len_max=steps)(x, h)[6], f32(4, 3, 4), state)
    case("gru_block_cell", gru, f32(3, 4), state)
    layers, layer_case = keras.layers, partial(case, functional=True)
    layer_case(
        "keras_stack", lambda x: layers.GRU(70)(layers.LSTM(9, return_sequences=True)(x)), f32(2, 5, 3), any_batch=True
    )
    layer_case(
        "keras_lstm_by_gate",
        lambda x: layers.LSTM(6, implementation=1, unroll=True, recurrent_dropout=0.1)(x),
        f32(2, 4, 6),
    )
    for name, layer, states in (("lstm", layers.LSTM, 2), ("gru", layers.GRU, 1)):
        from_state = partial(lambda layer, x, *h: layer(20)(x, initial_state=list(h)), layer)
        layer_case(f"keras_{name}_given_state", from_state, f32(2, 3, 4), *[f32(2, 20)] * states)
    layer_case("keras_simple_rnn", lambda x: layers.SimpleRNN(6, return_sequences=True)(x), f32(2, 4, 3))
    layer_case("keras_conv_lstm", lambda x: layers.ConvLSTM2D(2, 3, padding="same")(x), f32(1, 3, 5, 5, 2))
