"""Every model's builder and weight recipe."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np
from tf_keras import applications as apps
from tf_keras import layers

from . import sequence, vision, yolo
from .case import Model
from .weights import Recipe

LOGITS = {"predictions|Conv2d_1c_1x1": (0.0, 1.0)}
YOLO_TARGETS = {r"residual_bn_\d+": (0.15, 0.4), r"head_\d+": (-0.5, 0.6)}

PLAIN = Recipe(targets=LOGITS)
RESNET = Recipe(targets=LOGITS | {r".*_3_bn": (0.0, 0.3)})
DEEP_RESNET = Recipe(targets=LOGITS | {r".*_3_bn": (0.0, 0.2)})
DENSENET = Recipe(shift=0.3, targets=LOGITS)
# Keras already scales these residual branches by 0.1 to 0.2.
INCEPTION_RESNET = Recipe(targets=LOGITS | {r"block\d+_\d+_conv": (0.0, 1.5)})
NASNET = Recipe(shift=0.0, targets=LOGITS | {r"separable_conv_2_bn.*": (0.0, 0.6)})
XCEPTION = Recipe(shift=0.3, targets=LOGITS | {r"block\d+_sepconv3_bn": (0.0, 0.6)})
MOBILENET = Recipe(
    smooth=0.3,
    targets=LOGITS | {r"block_(2|4|5|7|8|9|11|12|14|15)_project_BN": (0.0, 0.5), r".*project_BN": (0.0, 1.0)},
)
UNET = Recipe(targets={"predictions": (0.0, 1.5)})
YOLOV3 = Recipe(targets=YOLO_TARGETS)
YOLOV4 = Recipe(shift=1.2, smooth=0.1, targets=YOLO_TARGETS)

BUILDERS: dict[str, Callable[[np.random.Generator], Model]] = {
    "bert": sequence.bert,
    "unet": partial(vision.unet, UNET),
    "ccf_lstm": partial(sequence.fraud, layers.LSTM),
    "ccf_lstm_any_batch": partial(sequence.fraud, layers.LSTM, any_batch=True),
    "ccf_gru": partial(sequence.fraud, layers.GRU),
    "nmt": sequence.nmt,
    "densenet121": partial(vision.classifier, apps.DenseNet121, DENSENET),
    "densenet169": partial(vision.classifier, apps.DenseNet169, DENSENET),
    "densenet201": partial(vision.classifier, apps.DenseNet201, DENSENET),
    "inception_resnet_v2": partial(vision.classifier, apps.InceptionResNetV2, INCEPTION_RESNET),
    "inception_v3": partial(vision.inception_v3, PLAIN),
    "nasnet_large": partial(vision.classifier, apps.NASNetLarge, NASNET),
    "resnet50": partial(vision.classifier, apps.ResNet50, RESNET),
    "resnet101": partial(vision.classifier, apps.ResNet101, DEEP_RESNET),
    "resnet152": partial(vision.classifier, apps.ResNet152, DEEP_RESNET),
    "vgg16": partial(vision.classifier, apps.VGG16, PLAIN),
    "vgg19": partial(vision.classifier, apps.VGG19, PLAIN),
    "xception": partial(vision.classifier, apps.Xception, XCEPTION),
    "yolov3": partial(yolo.yolo, yolo.V3, YOLOV3),
    "yolov4": partial(yolo.yolo, yolo.V4, YOLOV4),
    "mobilenet_v2": partial(vision.classifier, apps.MobileNetV2, MOBILENET),
}


def build(name: str, seed: int) -> Model:
    return BUILDERS[name](np.random.default_rng([seed, zlib.crc32(name.encode())]))
