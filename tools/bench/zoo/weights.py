"""Seeded weights for convolutional nets that behave like trained ones.

A random net either forgets its input or, once normalized, amplifies rounding
noise at every layer. Neither can judge an implementation. So one pass over a
few pictures sets each layer in turn:

- Biases and batch-norm statistics are measured, which keeps activations O(1)
  and dependent on the input.
- Pre-activations are centred above zero. A normalized ReLU layer multiplies
  relative noise by 1.21 when half of its units are off, by 1.06 when a sixth are.
- Kernels sum to zero, so they do not respond to that offset.
- The last layer of a residual branch is damped.
"""

import math
import re
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from unittest import mock

import numpy as np
import tensorflow as tf
import tf_keras as keras
from numpy.random import Generator
from tf_keras import layers

CALIBRATION_PICTURES = 4


@dataclass(frozen=True)
class Recipe:
    # Mean of a hidden layer's output, in standard deviations.
    shift: float = 0.6
    # Size of a part that all taps of a kernel share. It favours large-scale
    # structure, which survives pooling, over rounding noise.
    smooth: float = 0.0
    # Layer name pattern to the (mean, standard deviation) of its output.
    targets: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    def target(self, layer: layers.Layer) -> tuple[float, float]:
        for pattern, target in self.targets.items():
            if re.fullmatch(pattern, layer.name):
                return target
        return self.shift, 1.0


def normal(rng: Generator, shape: tuple[int, ...], std: float = 1.0) -> np.ndarray:
    return rng.standard_normal(tuple(shape), np.float32) * np.float32(std)


def pictures(rng: Generator, count: int, size: int) -> np.ndarray:
    """Overlapping striped shapes in [-1, 1]; each picture has its own tint and grain."""
    y, x = np.meshgrid(np.linspace(0, 1, size), np.linspace(0, 1, size), indexing="ij")
    batch = np.empty((count, size, size, 3), np.float32)
    for picture in batch:
        tint = rng.standard_normal(3)
        tint *= 0.5 / np.linalg.norm(tint)
        angle, period = rng.uniform(0, 2 * np.pi), rng.uniform(6, 24) / size
        picture[:] = tint
        for radius in np.geomspace(0.5, 0.03, 40):
            turn = angle + rng.normal(0, 0.3)
            dx, dy = x - rng.random(), y - rng.random()
            u, v = dx * np.cos(turn) + dy * np.sin(turn), dy * np.cos(turn) - dx * np.sin(turn)
            inside = np.linalg.norm([u, v], float(rng.choice([2, np.inf])), axis=0) < radius
            # A sawtooth, unlike a sine, changes when a kernel is mirrored.
            stripes = u[inside, None] / period % 1 - 0.5
            picture[inside] = tint + rng.normal(0, 0.25, 3) + stripes * rng.uniform(0.2, 0.8, 3)
        picture += normal(rng, picture.shape, 0.03)
    return batch.clip(-1, 1)


def _moments(x: tf.Tensor) -> tuple[np.ndarray, np.ndarray]:
    """Per-channel mean and variance, the latter pulled towards the layer's average."""
    mean, variance = (m.numpy() for m in tf.nn.moments(x, list(range(x.shape.rank - 1))))
    return mean, (variance + variance.mean()) / 2


def _set_linear(rng: Generator, recipe: Recipe, layer: layers.Layer, call: Callable, x: tf.Tensor) -> tf.Tensor:
    kernels = [w for w in layer.weights if w.shape.rank > 1]
    for kernel in kernels:
        value = normal(rng, kernel.shape)
        if value.ndim == 4:
            value += normal(rng, value.shape[2:], recipe.smooth)
        if type(layer) in (layers.Conv2D, layers.Dense):
            value -= value.mean(axis=tuple(range(value.ndim - 1)))
        fan_in = math.prod(value.shape[: 2 if "depthwise_kernel" in kernel.name else -1])
        kernel.assign(value / math.sqrt(fan_in))
    with mock.patch.object(layer, "activation", keras.activations.linear):
        y = call(x)
    mean, variance = _moments(y)
    shift, std = recipe.target(layer)
    gain = std / np.sqrt(variance.mean())
    kernels[-1].assign(kernels[-1] * gain)
    y *= gain
    if layer.use_bias:
        layer.bias.assign(shift + normal(rng, mean.shape, 0.3 * std) - gain * mean)
        y += layer.bias
    return layer.activation(y)


def _set_batch_norm(
    rng: Generator, recipe: Recipe, layer: layers.Layer, call: Callable, x: tf.Tensor, **_: object
) -> tf.Tensor:
    mean, variance = _moments(x)
    shift, std = recipe.target(layer)
    layer.moving_mean.assign(mean)
    layer.moving_variance.assign(variance)
    layer.beta.assign(shift + normal(rng, mean.shape, 0.3 * std))
    if layer.scale:
        layer.gamma.assign(std * rng.uniform(0.7, 1.3, mean.shape))
    return call(x, training=False)


def condition(net: keras.Model, recipe: Recipe, rng: Generator) -> None:
    """Set every weight of a newly built net whose input is a square picture."""
    _, size, _, channels = net.input_shape
    with ExitStack() as patches:
        for layer in net.layers:
            if layer.weights:
                is_norm = isinstance(layer, layers.BatchNormalization)
                setter = _set_batch_norm if is_norm else _set_linear
                call = partial(setter, rng, recipe, layer, layer.call)
                patches.enter_context(mock.patch.object(layer, "call", call))
        net(pictures(rng, CALIBRATION_PICTURES, size)[..., :channels], training=False)
