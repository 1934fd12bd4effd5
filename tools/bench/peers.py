"""Does a case's job with the peers, one step a process, and prints the figures as JSON.

python peers.py convert CASE MODEL.tflite
python peers.py quantize CASE MODEL.tflite                   (to int8, calibrated on the case's input)
python peers.py tensorflow CASE [--threads N] [--runs N]
python peers.py tflite CASE MODEL.tflite [--threads N] [--runs N]
python peers.py onnxruntime CASE [--threads N] [--runs N]    (needs tf2onnx and onnxruntime)
python peers.py cut CASE CUT.pb                              (for openvino_peer.py)
"""

from __future__ import annotations

import argparse
import json
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ["TF_USE_LEGACY_KERAS"] = "1"

from cases import Case
from timing import Infer, measure

import numpy as np
import tensorflow as tf


def convert(case: Case, model: Path, to_int8: bool) -> dict[str, Any]:
    inputs, outputs = ([name.removesuffix(":0") for name in case.tensor_names(kind)] for kind in ("input", "output"))
    shapes = {name: list(array.shape) for name, array in zip(inputs, case.arrays("input"))}
    start = time.perf_counter()
    converter = tf.compat.v1.lite.TFLiteConverter.from_frozen_graph(str(case.graph), inputs, outputs, shapes)
    if to_int8:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.representative_dataset = lambda: [case.arrays("input")]
    model.write_bytes(converter.convert())
    return {"seconds": time.perf_counter() - start}


def tensorflow(case: Case, threads: int) -> Infer:
    graph_def = tf.compat.v1.GraphDef.FromString(case.graph.read_bytes())
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(graph_def, name="")
    config = tf.compat.v1.ConfigProto(intra_op_parallelism_threads=threads, inter_op_parallelism_threads=1)
    run = tf.compat.v1.Session(graph=graph, config=config).make_callable(
        case.tensor_names("output"), case.tensor_names("input")
    )
    inputs = case.arrays("input")
    return lambda: list(run(*inputs))


def tflite(case: Case, model: Path, threads: int) -> Infer:
    interpreter = tf.lite.Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    feeds = list(zip((detail["index"] for detail in interpreter.get_input_details()), case.arrays("input")))
    fetches = [detail["index"] for detail in interpreter.get_output_details()]

    def infer() -> list[np.ndarray]:
        for index, array in feeds:
            interpreter.set_tensor(index, array)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in fetches]

    return infer


def onnxruntime(case: Case, threads: int) -> Callable[[], Infer]:
    """Converts the graph at once, so that this does not count as loading."""
    import onnxruntime as ort
    import tf2onnx

    inputs, outputs = case.tensor_names("input"), case.tensor_names("output")
    graph_def = tf.compat.v1.GraphDef.FromString(case.graph.read_bytes())
    model, _ = tf2onnx.convert.from_graph_def(graph_def, input_names=inputs, output_names=outputs, opset=17)
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    serialised = model.SerializeToString()
    feeds = dict(zip(inputs, case.arrays("input")))

    def load() -> Infer:
        session = ort.InferenceSession(serialised, options)
        return lambda: list(session.run(outputs, feeds))

    return load


def cut(case: Case, model: Path) -> dict[str, Any]:
    """Writes the graph between the .info file's tensors, with fixed input shapes."""
    v1 = tf.compat.v1
    with tf.Graph().as_default() as graph:
        feeds = {
            name: v1.placeholder(array.dtype, array.shape, f"feed_{index}")
            for index, (name, array) in enumerate(zip(case.tensor_names("input"), case.arrays("input")))
        }
        graph_def = v1.GraphDef.FromString(case.graph.read_bytes())
        outputs = tf.import_graph_def(graph_def, feeds, case.tensor_names("output"))
        fetches = [tf.identity(output, f"fetch_{index}").op.name for index, output in enumerate(outputs)]
    kept = v1.graph_util.extract_sub_graph(graph.as_graph_def(), fetches + [feed.op.name for feed in feeds.values()])
    model.write_bytes(kept.SerializeToString())
    return {"nodes": len(kept.node)}


def step(words: list[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("convert", "quantize", "tensorflow", "tflite", "onnxruntime", "cut"))
    parser.add_argument("case", type=lambda text: Case(Path(text).resolve()))
    parser.add_argument("model", nargs="?", type=Path)
    parser.add_argument("--threads", default=1, type=int)
    parser.add_argument("--runs", default=5, type=int)
    args = parser.parse_args(words)
    if args.step in ("convert", "quantize"):
        return convert(args.case, args.model, to_int8=args.step == "quantize")
    if args.step == "tensorflow":
        return measure(lambda: tensorflow(args.case, args.threads), args.case, args.runs)
    if args.step == "onnxruntime":
        return measure(onnxruntime(args.case, args.threads), args.case, args.runs)
    if args.step == "cut":
        return cut(args.case, args.model)
    return measure(lambda: tflite(args.case, args.model, args.threads), args.case, args.runs)


if __name__ == "__main__":
    print(json.dumps(step(sys.argv[1:])))
