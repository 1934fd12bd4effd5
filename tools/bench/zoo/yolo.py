"""YOLOv3 and YOLOv4 at 416x416 with 80 classes, decoded but without suppression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import tensorflow as tf
import tf_keras as keras
from numpy.random import Generator
from tf_keras import layers

from .case import Model
from .weights import Recipe, condition, pictures

SIZE = 416
CLASSES = 80
STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # filters, residual blocks

type Tensor = tf.Tensor


def _leaky(x: Tensor) -> Tensor:
    return tf.nn.leaky_relu(x, 0.1)


def _mish(x: Tensor) -> Tensor:
    return x * tf.tanh(tf.nn.softplus(x))


def _unique(prefix: str) -> str:
    return f"{prefix}_{keras.backend.get_uid(prefix)}"


def _conv(x: Tensor, filters: int, size: int, act: Callable = _leaky, stride: int = 1, norm: str = "bn") -> Tensor:
    if stride == 2:
        x = layers.ZeroPadding2D(((1, 0), (1, 0)))(x)
    x = layers.Conv2D(filters, size, stride, "valid" if stride == 2 else "same", use_bias=False)(x)
    return layers.Activation(act)(layers.BatchNormalization(name=_unique(norm))(x))


def _residuals(x: Tensor, count: int, hidden: int, act: Callable) -> Tensor:
    for _ in range(count):
        branch = _conv(_conv(x, hidden, 1, act), x.shape[-1], 3, act, norm="residual_bn")
        x = layers.Add()([x, branch])
    return x


def _alternate(x: Tensor, filters: int, count: int = 5) -> Tensor:
    for i in range(count):
        x = _conv(x, 2 * filters, 3) if i % 2 else _conv(x, filters, 1)
    return x


def _merge_up(coarse: Tensor, fine: Tensor, filters: int) -> Tensor:
    up = layers.UpSampling2D()(_conv(coarse, filters, 1))
    return _alternate(layers.Concatenate()([up, fine]), filters)


def _merge_down(fine: Tensor, coarse: Tensor, filters: int) -> Tensor:
    return _alternate(layers.Concatenate()([_conv(fine, filters, 3, stride=2), coarse]), filters)


def _v3_features(image: Tensor) -> list[Tensor]:
    """Darknet-53 and a feature pyramid."""
    x, stages = _conv(image, 32, 3), []
    for filters, count in STAGES:
        x = _residuals(_conv(x, filters, 3, stride=2), count, filters // 2, _leaky)
        stages.append(x)
    coarse = _alternate(x, 512)
    middle = _merge_up(coarse, stages[3], 256)
    return [_merge_up(middle, stages[2], 128), middle, coarse]


def _v4_features(image: Tensor) -> list[Tensor]:
    """CSPDarknet-53, spatial pyramid pooling and a path aggregation neck."""
    x = _conv(image, 32, 3, _mish)
    stages: list[Tensor] = []
    for filters, count in STAGES:
        width = filters // 2 if stages else filters
        x = _conv(x, filters, 3, _mish, stride=2)
        inner = _residuals(_conv(x, width, 1, _mish), count, filters // 2, _mish)
        halves = [_conv(inner, width, 1, _mish), _conv(x, width, 1, _mish)]
        x = _conv(layers.Concatenate()(halves), filters, 1, _mish)
        stages.append(x)
    x = _alternate(x, 512, 3)
    pooled = [layers.MaxPooling2D(size, 1, "same")(x) for size in (13, 9, 5)]
    coarse = _alternate(layers.Concatenate()([*pooled, x]), 512, 3)
    middle = _merge_up(coarse, _conv(stages[3], 256, 1), 256)
    fine = _merge_up(middle, _conv(stages[2], 128, 1), 128)
    middle = _merge_down(fine, middle, 256)
    return [fine, middle, _merge_down(middle, coarse, 512)]


@dataclass(frozen=True)
class Version:
    features: Callable[[Tensor], list[Tensor]]
    anchors: Sequence[Sequence[tuple[int, int]]]
    xy_scales: Sequence[float]


V3 = Version(
    _v3_features,
    (
        ((10, 13), (16, 30), (33, 23)),
        ((30, 61), (62, 45), (59, 119)),
        ((116, 90), (156, 198), (373, 326)),
    ),
    (1.0, 1.0, 1.0),
)
V4 = Version(
    _v4_features,
    (
        ((12, 16), (19, 36), (40, 28)),
        ((36, 75), (76, 55), (72, 146)),
        ((142, 110), (192, 243), (459, 401)),
    ),
    (1.2, 1.1, 1.05),
)


def _decode(head: Tensor, anchors: Sequence[tuple[int, int]], xy_scale: float) -> list[Tensor]:
    cells = head.shape[1]
    head = tf.reshape(head, [1, cells, cells, 3, 5 + CLASSES])
    xy, wh, objectness, classes = tf.split(head, [2, 2, 1, CLASSES], axis=-1)
    grid = tf.stack(tf.meshgrid(tf.range(cells), tf.range(cells)), axis=-1)
    xy = tf.sigmoid(xy)
    if xy_scale != 1:
        xy = xy * xy_scale - (xy_scale - 1) / 2
    xy = (xy + tf.cast(tf.expand_dims(grid, 2), tf.float32)) * (SIZE / cells)
    boxes = tf.concat([xy, tf.exp(wh) * tf.constant(anchors, tf.float32)], axis=-1)
    scores = tf.sigmoid(objectness) * tf.sigmoid(classes)
    return [tf.reshape(boxes, [1, -1, 4]), tf.reshape(scores, [1, -1, CLASSES])]


def yolo(version: Version, recipe: Recipe, rng: Generator) -> Model:
    """Outputs: boxes (centre and size in pixels), class scores."""
    image = keras.Input((SIZE, SIZE, 3))
    heads = [
        layers.Conv2D(3 * (5 + CLASSES), 1, name=_unique("head"))(_conv(x, 2 * x.shape[-1], 3))
        for x in version.features(image)
    ]
    net = keras.Model(image, heads, name="yolo")
    condition(net, recipe, rng)

    def forward(x: Tensor) -> list[Tensor]:
        scales = map(_decode, net(x, training=False), version.anchors, version.xy_scales)
        return [tf.concat(parts, axis=1) for parts in zip(*scales)]

    return Model(forward, {"input": pictures(rng, 1, SIZE)})
