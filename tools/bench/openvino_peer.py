"""Runs a case in OpenVINO, and prints the figures as JSON.

    python peers.py cut CASE CUT.pb
    python openvino_peer.py CASE CUT.pb|MODEL.tflite [--threads N] [--runs N] [--precision f32|bf16]

OPENVINO_PREFIX is the environment that holds its C library (conda-forge has no Python binding for it).
It has a process of its own because it crashes once TensorFlow is loaded beside it.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
from ctypes import POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p
from functools import partial
from pathlib import Path
from cases import Case
from timing import Infer, measure

import numpy as np


class Shape(ctypes.Structure):
    _fields_ = [("rank", c_int64), ("dims", POINTER(c_int64))]


class Library:
    def __init__(self) -> None:
        self.c = ctypes.CDLL(str(min(Path(os.environ["OPENVINO_PREFIX"], "lib").glob("libopenvino_c.so*"))))
        self.c.ov_get_last_err_msg.restype = c_char_p

    def call(self, name: str, *args: object) -> None:
        if getattr(self.c, f"ov_{name}")(*args):
            raise RuntimeError(f"{name}: {self.c.ov_get_last_err_msg()}")

    def handle(self, name: str, *args: object) -> c_void_p:
        result = c_void_p()
        self.call(name, *args, byref(result))
        return result

    def view(self, request: c_void_p, kind: str, index: int, by_name: bool, dtype: np.dtype) -> np.ndarray:
        """The request's own memory for an `input` or an `output`."""
        if by_name:
            name = f"{'feed' if kind == 'input' else 'fetch'}_{index}:0"
            tensor = self.handle("infer_request_get_tensor", request, name.encode())
        else:
            tensor = self.handle(f"infer_request_get_{kind}_tensor_by_index", request, c_size_t(index))
        shape, size = Shape(), c_size_t()
        self.c.ov_tensor_get_shape(tensor, byref(shape))  # fails on a scalar, and leaves the rank at 0
        self.call("tensor_get_byte_size", tensor, byref(size))
        memory = (ctypes.c_char * size.value).from_address(self.handle("tensor_data", tensor).value or 0)
        return np.frombuffer(memory, dtype).reshape(shape.dims[: shape.rank])


def openvino(case: Case, graph: Path, threads: int, precision: str) -> Infer:
    ov = Library()
    core = ov.handle("core_create")
    model = ov.handle("core_read_model", core, bytes(graph), None)
    settings = (b"INFERENCE_PRECISION_HINT", precision.encode(), b"INFERENCE_NUM_THREADS", str(threads).encode())
    compiled = c_void_p()
    ov.call("core_compile_model", core, model, b"CPU", c_size_t(len(settings)), byref(compiled), *settings)
    request = ov.handle("compiled_model_create_infer_request", compiled)
    inputs, types = case.arrays("input"), [array.dtype for array in case.arrays("expected")]
    by_name = graph.suffix == ".pb"

    def infer() -> list[np.ndarray]:
        for index, array in enumerate(inputs):
            ov.view(request, "input", index, by_name, array.dtype)[...] = array
        ov.call("infer_request_infer", request)
        return [ov.view(request, "output", index, by_name, dtype).copy() for index, dtype in enumerate(types)]

    return infer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", type=lambda text: Case(Path(text).resolve()))
    parser.add_argument("graph", type=Path)
    parser.add_argument("--threads", default=1, type=int)
    parser.add_argument("--runs", default=5, type=int)
    parser.add_argument("--precision", default="f32")
    args = parser.parse_args()
    load = partial(openvino, args.case, args.graph, args.threads, args.precision)
    print(json.dumps(measure(load, args.case, args.runs)))


if __name__ == "__main__":
    main()
