"""Random graphs: ops of many kinds, wired at random, so that passes meet what nobody thought of."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from random import Random
from typing import Any
from recipe import case, f32, nn, positive, tf, weights

Step = Callable[[Random, Any, Any], Any]


def convolve(r: Random, x: Any, _: Any) -> Any:
    size, channels = (r.choice([1, 1, 2, 3, 3, 5]), r.choice([1, 3, 3, 7])), x.shape[3]
    padding = "VALID" if r.random() < 0.4 and x.shape[1] >= size[0] and x.shape[2] >= size[1] else "SAME"
    stride = r.choice([1, 1, 1, 2])
    if r.random() < 0.3:
        return nn.depthwise_conv2d(
            x,
            weights(*size, channels * r.choice([1, 1, 2])).reshape(*size, channels, -1),
            [1, stride, stride, 1],
            padding,
        )
    if padding == "SAME" and r.random() < 0.15:
        return nn.atrous_conv2d(x, weights(*size, channels, channels), 2, padding)
    return nn.conv2d(x, weights(*size, channels, r.choice([channels, channels, 3, 16, 20])), stride, padding)


def deconvolve(r: Random, x: Any, _: Any) -> Any:
    n, height, width, channels = x.shape
    return nn.conv2d_transpose(
        x, weights(r.randint(1, 4), r.randint(1, 4), 4, channels), [n, height * 2, width * 2 - 1, 4], 2
    )


def pool(r: Random, x: Any, _: Any) -> Any:
    return r.choice([nn.max_pool2d, nn.avg_pool2d])(x, (r.randint(1, 3), r.randint(1, 4)), r.randint(1, 2), "SAME")


def with_constant(r: Random, x: Any, _: Any) -> Any:
    shape = r.choice([[], x.shape[-1:], x.shape[-1:], [r.choice([1, size]) for size in x.shape]])
    constant = tf.constant(positive(*shape))
    op = r.choice([tf.add, tf.subtract, tf.multiply, tf.multiply, tf.maximum, tf.minimum])
    return r.choice([op(x, constant), op(constant, x), x / constant])


def activate(r: Random, x: Any, _: Any) -> Any:
    return r.choice(
        [
            nn.relu,
            nn.relu,
            nn.relu6,
            nn.leaky_relu,
            tf.tanh,
            tf.sigmoid,
            nn.silu,
            nn.gelu,
            nn.elu,
            tf.abs,
            tf.negative,
            nn.softmax,
        ]
    )(x)


def combine(r: Random, x: Any, other: Any) -> Any:
    if other.shape != x.shape:
        other = tf.reduce_mean(x, r.sample(range(4), r.randint(1, 3)), keepdims=True) * 0.5
    return r.choice([tf.add, tf.add, tf.multiply, tf.maximum, tf.math.squared_difference])(x, other)


def join(r: Random, x: Any, other: Any) -> Any:
    axis = r.choice([3, 3, 3, 0, 1, 2])
    fits = all(a == b for i, (a, b) in enumerate(zip(x.shape, other.shape)) if i != axis)
    return tf.concat([x, other if fits else nn.relu(x), *[x] * r.randint(0, 1)], axis)


def rearrange(r: Random, x: Any, _: Any) -> Any:
    axis, sizes = r.randrange(4), list(x.shape)
    cut: list[Any] = [slice(None)] * 4
    cut[axis] = r.choice(
        [slice(r.randrange(sizes[axis]), None), slice(None, None, -1), slice(None, None, 2), slice(0, 1)]
    )
    return r.choice(
        [
            lambda: x[tuple(cut)],
            lambda: tf.transpose(x, r.choice([[0, 3, 1, 2], [0, 2, 3, 1], r.sample(range(4), 4)])),
            lambda: tf.reshape(x, r.sample(sizes, 4)),
            lambda: tf.pad(
                x, [[0, 0], [r.randint(0, 2), r.randint(0, 2)], [1, r.randint(0, 1)], [0, r.choice([0, 0, 3])]]
            ),
            lambda: tf.stack(tf.unstack(x, axis=axis), r.randrange(4)),
            lambda: tf.gather(x, [r.randrange(sizes[axis]) for _ in range(3)], axis=axis),
            lambda: tf.image.resize(x, [r.randint(2, 12), r.randint(2, 12)], r.choice(["nearest", "bilinear"])),
        ]
    )()


def multiply(r: Random, x: Any, _: Any) -> Any:
    if r.random() < 0.5:
        return tf.tensordot(x, weights(x.shape[3], r.choice([5, x.shape[3], 70])), 1)
    return nn.softmax(tf.matmul(x, x, transpose_b=True) / x.shape[3]) @ x


def normalize(r: Random, x: Any, _: Any) -> Any:
    mean, variance = nn.moments(x, r.choice([[3], [1, 2], [2, 3]]), keepdims=True)
    return nn.batch_normalization(x, mean, variance, positive(x.shape[3]), positive(x.shape[3]), 0.1)


STEPS: list[Step] = [
    *[convolve, with_constant, activate, rearrange] * 3,
    combine,
    combine,
    join,
    join,
    pool,
    deconvolve,
    multiply,
    normalize,
]


def tangle(seed: int, *inputs: Any) -> Any:
    r, values = Random(seed), list(inputs)
    for _ in range(r.randint(4, 22)):
        y = r.choice(STEPS)(r, values[-1] if r.random() < 0.8 else r.choice(values), r.choice(values))
        if y.shape.num_elements() <= 6000:
            values.append(y)
    return [tf.identity(v) for v in (values[-1], *r.sample(values, r.randint(0, 2)))]


def tangles(first: int = 0, count: int = 24) -> None:
    for seed in range(first, first + count):
        r = Random(-seed)
        image = f32(r.randint(1, 2), r.randint(3, 12), r.randint(3, 12), r.choice([1, 3, 8, 17]))
        case(f"tangle_{seed}", partial(tangle, seed), *[image] * r.randint(1, 2))
