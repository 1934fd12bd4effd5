"""Makes testdata/quantized.zip: small quantised TensorFlow Lite files, with what TensorFlow Lite gives for them.

Most files have many outputs, each of which is one operator away from the inputs, so that no error builds up.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"

from archive import pack
from loading import keep

import flatbuffers
import numpy as np
import tensorflow as tf
import tf_keras
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema

rng = np.random.default_rng(18)
nn = tf.nn
Shapes = Sequence[Sequence[int]]
Kernels = tf.lite.experimental.OpResolverType
INT8 = tf.lite.OpsSet.TFLITE_BUILTINS_INT8
INT16 = tf.lite.OpsSet.EXPERIMENTAL_TFLITE_BUILTINS_ACTIVATIONS_INT16_WEIGHTS_INT8
IMAGE = (2, 4, 4, 4)


def floats(*shape: int) -> np.ndarray:
    return rng.uniform(-1, 1.5, shape).astype(np.float32)


def weights(*shape: int) -> np.ndarray:
    """Each output channel has a size of its own."""
    sizes = rng.uniform(0.1, 0.5, shape[-1])
    return (rng.uniform(-1, 1, shape) * sizes).astype(np.float32)


def draw(detail: dict[str, Any]) -> np.ndarray:
    dtype, shape = np.dtype(detail["dtype"]), detail["shape"]
    if dtype.kind == "f":
        return floats(*shape)
    return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def record(folder: Path, model: bytes) -> None:
    folder.mkdir()
    (folder / "model.tflite").write_bytes(model)
    kernels = Kernels.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = tf.lite.Interpreter(model_content=model, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    inputs = [draw(detail) for detail in interpreter.get_input_details()]
    for detail, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    keep(folder, inputs, [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()])


def converter_of(function: Callable[..., Any], shapes: Shapes) -> Any:
    """A size of -1 is open."""
    specs = [tf.TensorSpec([None if size < 0 else size for size in shape]) for shape in shapes]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    return converter


def in_integers(converter: Any, shapes: Shapes, ends: Any, operators: Any = INT8) -> Any:
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([floats(*map(abs, shape)) for shape in shapes] for _ in range(8))
    converter.target_spec.supported_ops = [operators]
    converter.inference_input_type = converter.inference_output_type = ends
    return converter


def integer(function: Callable[..., Any], shapes: Shapes, ends: Any = tf.int8, operators: Any = INT8) -> bytes:
    return bytes(in_integers(converter_of(function, shapes), shapes, ends, operators).convert())


def layers(x: Any) -> list[Any]:
    rows = tf.reshape(x, [-1, 16])
    return [
        nn.relu6(nn.conv2d(x, 8 * weights(3, 3, 4, 5), 2, "SAME") + floats(5)),
        nn.conv2d(x, weights(2, 2, 2, 6), 1, "VALID"),
        nn.relu(nn.depthwise_conv2d(x, weights(2, 2, 4, 2), [1] * 4, "SAME", dilations=[2, 2]) + floats(8)),
        nn.conv2d_transpose(x, weights(3, 3, 2, 4), [tf.shape(x)[0], 8, 8, 2], 2),
        nn.relu(rows @ weights(16, 7) + floats(7)),
        rows @ weights(16, 3),
        nn.relu(nn.max_pool2d(x, 3, 2, "SAME")),
        nn.avg_pool2d(x, 3, 2, "SAME"),
        tf.reduce_mean(x, [1, 2]),
    ]


def arithmetic(x: Any, y: Any) -> list[Any]:
    return [
        nn.relu(x + y),
        x - y,
        x * y,
        x + floats(4),
        tf.maximum(x, y),
        tf.math.squared_difference(x, y),
        tf.matmul(x, x, transpose_b=True),
        tf.reduce_sum(x, 3),
        tf.reduce_max(x, 1),
        tf.argmax(x, 3),
        x > y,
    ]


def functions(x: Any) -> list[Any]:
    return [
        nn.softmax(x),
        nn.log_softmax(x),
        nn.sigmoid(x),
        tf.tanh(x),
        tf.exp(x),
        nn.leaky_relu(x, 0.3),
        nn.relu(x) + weights(4) * -nn.relu(-x),
        x * nn.relu6(x + 3) * (1 / 6),
        tf.math.rsqrt(tf.abs(x) + 1),
        nn.gelu(x),
        nn.l2_normalize(x, -1),
        tf.image.resize(x, [6, 5]),
        tf.image.resize(x, [6, 5], "nearest"),
    ]


def moves(x: Any, y: Any) -> list[Any]:
    return [
        tf.transpose(x, [0, 3, 1, 2]),
        tf.concat([x, y], 1),
        tf.pad(x, [[0, 0], [1, 0], [0, 2], [0, 0]]),
        tf.pad(x, [[0, 0], [1, 0], [0, 2], [0, 0]], constant_values=0.5),
        tf.pad(x, [[0, 0], [1, 0], [0, 2], [0, 0]], "REFLECT"),
        x[:, 1:3, ::-2],
        tf.split(x, 2, 3)[1],
        tf.stack([x, x], 1),
        tf.gather(x, [3, 0, 0], axis=2),
        tf.gather(weights(4, 80), tf.argmax(y, 3)),
        tf.tile(y, [1, 2, 1, 1]),
        nn.depth_to_space(x, 2),
    ]


def large_layers(x: Any) -> list[Any]:
    """The converter leaves weights of under 1024 values in float."""
    return [
        nn.depthwise_conv2d(x, weights(4, 4, 16, 4), [1] * 4, "VALID"),
        nn.relu(nn.conv2d(x, weights(3, 3, 16, 8), 1, "SAME") + floats(8)),
        tf.reshape(x, [-1, 64]) @ weights(64, 16) + floats(16),
        tf.gather(weights(16, 64), tf.argmax(x[:, 0], 2)),
    ]


def dynamic_range(per_channel: bool) -> bytes:
    """TensorFlow Lite reads past the scales of a depthwise filter that has only one."""
    converter = converter_of(lambda x: large_layers(x)[0 if per_channel else 1 :], [(2, 4, 4, 16)])
    converter._experimental_disable_per_channel = not per_channel
    return bytes(converter.convert())


def half_weights() -> bytes:
    converter = converter_of(layers, [IMAGE])
    converter.target_spec.supported_types = [tf.float16]
    return bytes(converter.convert())


def one_scale() -> bytes:
    """With an open batch."""
    shapes = [(-1, *IMAGE[1:])]
    converter = in_integers(converter_of(layers, shapes), shapes, tf.int8)
    converter._experimental_disable_per_channel_quantization_for_dense_layers = True
    return bytes(converter.convert())


def lstm(is_hybrid: bool) -> bytes:
    shape = (2, 5, 32)
    x = tf_keras.Input(shape[1:], batch_size=shape[0])
    model = tf_keras.Model(x, tf_keras.layers.LSTM(32, return_sequences=True)(x))
    converter = tf.lite.TFLiteConverter.from_keras_model(model)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    return bytes((converter if is_hybrid else in_integers(converter, [shape], tf.int8)).convert())


def unsigned() -> bytes:
    """TensorFlow 1's scheme, in which weights have a zero point too."""
    ranged = tf.quantization.fake_quant_with_min_max_args
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        x = tf.compat.v1.placeholder(tf.float32, IMAGE, "x")
        outputs = [
            ranged(nn.conv2d(x, ranged(weights(3, 3, 4, 5), -0.3, 0.5), 1, "SAME") + floats(5), -3, 4),
            ranged(nn.depthwise_conv2d(x, ranged(weights(3, 3, 4, 1), -0.3, 0.5), [1] * 4, "SAME"), -3, 4),
            ranged(tf.reshape(x, [-1, 16]) @ ranged(weights(16, 5), -0.3, 0.5) + floats(5), -3, 4),
            nn.avg_pool2d(x, 2, 2, "VALID"),
            nn.softmax(x),
        ]
        converter = tf.compat.v1.lite.TFLiteConverter.from_session(session, [x], outputs)
        converter.inference_type = tf.uint8
        converter.quantized_input_stats = {"x": (120.0, 64.0)}
        return bytes(converter.convert())


def tensor_of(name: str, shape: Sequence[int], scale: float = 0, zero_point: int = 0, buffer: int = 0) -> Any:
    """It is of uint8 if it has a scale."""
    tensor = schema.TensorT()
    tensor.name, tensor.shape, tensor.buffer = name, list(shape), buffer
    if scale:
        tensor.type = schema.TensorType.UINT8
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale, tensor.quantization.zeroPoint = [scale], [zero_point]
    return tensor


def detection(by_class: bool) -> bytes:
    """The converter has this operator only from the Object Detection API, so the file is put together here."""
    count = 40
    options = {"max_detections": 6, "max_classes_per_detection": 1, "detections_per_class": 3, "num_classes": 3}
    numbers = {"nms_score_threshold": 0.5, "nms_iou_threshold": 0.3}
    scales = {"y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    operator = schema.OperatorT()
    operator.inputs, operator.outputs = [0, 1, 2], [3, 4, 5, 6]
    operator.customOptions = list(flexbuffers.Dumps(options | numbers | scales | {"use_regular_nms": by_class}))
    graph = schema.SubGraphT()
    graph.inputs, graph.outputs, graph.operators = [0, 1], operator.outputs, [operator]
    graph.tensors = [
        tensor_of("encodings", [1, count, 4], 0.02, 128),
        tensor_of("scores", [1, count, 4], 1 / 256),
        tensor_of("anchors", [count, 4], 1 / 256, buffer=1),
        *(tensor_of(name, []) for name in ("boxes", "classes", "best", "count")),
    ]
    code = schema.OperatorCodeT()
    code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.CUSTOM
    code.customCode = "TFLite_Detection_PostProcess"
    model = schema.ModelT()
    model.version, model.operatorCodes, model.subgraphs = 3, [code], [graph]
    model.buffers = [schema.BufferT(), schema.BufferT()]
    model.buffers[1].data = rng.integers(60, 200, 4 * count, np.uint8)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


CASES: dict[str, Callable[[], bytes]] = {
    "layers": partial(integer, layers, [IMAGE]),
    "layers_one_scale": one_scale,
    "layers_int16": partial(integer, layers, [IMAGE], tf.int16, INT16),
    "layers_uint8": unsigned,
    "layers_float16": half_weights,
    "arithmetic": partial(integer, arithmetic, [IMAGE, (2, 1, 4, 1)]),
    "arithmetic_int16": partial(integer, lambda x, y: [x + y, x - y, x * y], [IMAGE, IMAGE], tf.int16, INT16),
    "functions": partial(integer, functions, [IMAGE]),
    "moves": partial(integer, moves, [IMAGE, (2, 1, 4, 4)]),
    "float_ends": partial(integer, lambda x: nn.avg_pool2d(x, 2, 2, "VALID"), [IMAGE], tf.float32),
    "uint8_ends": partial(integer, lambda x: nn.conv2d(x, weights(2, 2, 3, 4), 1, "VALID"), [(1, 2, 2, 3)], tf.uint8),
    "hybrid": partial(dynamic_range, per_channel=True),
    "hybrid_one_scale": partial(dynamic_range, per_channel=False),
    "hybrid_lstm": partial(lstm, is_hybrid=True),
    "lstm": partial(lstm, is_hybrid=False),
    "detection": partial(detection, by_class=False),
    "detection_by_class": partial(detection, by_class=True),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive", type=Path)
    archive = parser.parse_args().archive
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf_keras.utils.set_random_seed(18)
    with tempfile.TemporaryDirectory() as scratch:
        for name, make in CASES.items():
            record(Path(scratch) / name, make())
        pack(Path(scratch), archive)


if __name__ == "__main__":
    main()
