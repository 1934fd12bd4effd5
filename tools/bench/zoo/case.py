"""Freezing a model and writing it out as a case."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import (
    convert_variables_to_constants_v2,
)

Feeds = dict[str, np.ndarray]
type GraphDef = tf.compat.v1.GraphDef

INFO_TYPES = {np.dtype(np.float32): "TF_FLOAT", np.dtype(np.int32): "TF_INT32"}


@dataclass(frozen=True)
class Model:
    forward: Callable[..., tf.Tensor | Sequence[tf.Tensor]]
    # Placeholder name to value, in the order of forward's arguments.
    inputs: Feeds
    # True gives Enter/Merge/Switch/Exit loops; False keeps functional While.
    lower_control_flow: bool = True
    # Cut the graph here, as TF1's freeze_graph did, not at tf.function's Identity.
    output_node: str | None = None
    # Leave this axis of the placeholders open.
    open_axis: int | None = None


def freeze(model: Model) -> tuple[GraphDef, list[str]]:
    """Return the frozen graph and the names of its output tensors."""
    specs = [
        tf.TensorSpec([None if axis == model.open_axis else size for axis, size in enumerate(x.shape)], x.dtype, name)
        for name, x in model.inputs.items()
    ]
    traced = tf.function(model.forward, autograph=False).get_concrete_function(*specs)
    frozen = convert_variables_to_constants_v2(traced, lower_control_flow=model.lower_control_flow)
    graph_def = frozen.graph.as_graph_def()
    if model.output_node:
        graph_def = tf.compat.v1.graph_util.extract_sub_graph(graph_def, [model.output_node])
        return graph_def, [f"{model.output_node}:0"]
    return graph_def, [tensor.name for tensor in frozen.outputs]


def run(graph_def: GraphDef, feeds: Feeds, outputs: list[str]) -> list[np.ndarray]:
    """Run the graph as written, with TensorFlow's graph optimizer off."""
    config = tf.compat.v1.ConfigProto(device_count={"GPU": 0})
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
    with tf.Graph().as_default():
        tf.import_graph_def(graph_def, name="")
        with tf.compat.v1.Session(config=config) as session:
            return session.run(outputs, feeds)


def write(out_dir: Path, name: str, model: Model) -> None:
    """Write out_dir/name, which appears only once it is complete."""
    graph_def, outputs = freeze(model)
    feeds = {f"{node}:0": value for node, value in model.inputs.items()}
    expected = dict(zip(outputs, run(graph_def, feeds, outputs)))
    for tensor, value in expected.items():
        if not np.isfinite(value).all() or np.ptp(value) == 0:
            raise ValueError(f"{name}: output {tensor} is constant or not finite")

    staging = out_dir / f".{name}.partial"
    shutil.rmtree(staging, ignore_errors=True)
    staging.mkdir(parents=True)
    (staging / f"{name}.pb").write_bytes(graph_def.SerializeToString(deterministic=True))
    info = []
    for role, stem, tensors in (("input", "input", feeds), ("output", "expected", expected)):
        for index, (tensor, value) in enumerate(tensors.items()):
            np.save(staging / f"{stem}_{index}.npy", value)
            info.append(f"{role}, {tensor}, {INFO_TYPES[value.dtype]}, {list(value.shape)}\n")
    (staging / f"{name}.info").write_text("".join(info))
    staging.rename(out_dir / name)
