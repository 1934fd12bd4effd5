"""Convolutions, pools, norms and images."""

from __future__ import annotations

from functools import partial
from typing import Any
from recipe import IMAGE, case, f32, given, ints, keras, nn, positive, raw, tf, v1, weights

import numpy as np


def convolution() -> None:
    for name, kernel, strides, padding, dilations in (
        ("1x1", (1, 1), 1, "VALID", 1),
        ("3x3_same", (3, 3), 1, "SAME", 1),
        ("3x3_valid", (3, 3), 1, "VALID", 1),
        ("even_same", (2, 4), 1, "SAME", 1),
        ("stride2_same", (4, 4), 2, "SAME", 1),
        ("stride_uneven", (3, 5), (3, 2), "SAME", 1),
        ("1x7", (1, 7), 1, "SAME", 1),
        ("dilated", (3, 3), 1, "SAME", (2, 3)),
        ("whole_image", (11, 13), 1, "VALID", 1),
        ("explicit_padding", (3, 3), 2, [[0, 0], [2, 0], [1, 3], [0, 0]], 1),
    ):
        conv = partial(nn.conv2d, strides=strides, padding=padding, dilations=dilations)
        case(f"conv_{name}", lambda x, k=kernel, conv=conv: conv(x, weights(*k, 6, 10)), IMAGE)
    case("conv_many_channels", lambda x: nn.conv2d(x, weights(2, 1, 130, 67), 1, "SAME"), f32(1, 2, 35, 130))
    case("conv_stride16", lambda x: nn.conv2d(x, weights(16, 16, 3, 4), 16, "VALID"), f32(1, 32, 48, 3))
    case("conv_kernel_over_64", lambda x: nn.conv2d(x, weights(1, 81, 2, 4), 1, "SAME"), f32(1, 1, 200, 2))
    case("conv_grouped", lambda x: nn.conv2d(x, weights(3, 3, 2, 9), 1, "SAME"), IMAGE)
    case("conv_fed_filter", lambda x, w: nn.conv2d(x, w, 1, "SAME"), IMAGE, f32(3, 3, 6, 4))
    case(
        "conv_bias_relu6",
        lambda x: nn.relu6(nn.bias_add(nn.conv2d(x, 5 * weights(3, 3, 6, 8), 1, "SAME"), weights(8))),
        IMAGE,
    )
    case("conv_atrous", lambda x: v1.nn.atrous_conv2d(x, weights(3, 3, 6, 4), 2, "SAME"), IMAGE)
    case("conv1d", lambda x: nn.conv1d(x, weights(5, 6, 8), 2, "SAME"), f32(2, 31, 6))
    case("conv3d", lambda x: nn.conv3d(x, weights(3, 3, 3, 2, 4), [1, 1, 2, 2, 1], "SAME"), f32(1, 5, 8, 9, 2))
    case("depthwise", lambda x: nn.depthwise_conv2d(x, weights(3, 3, 6, 1), [1, 2, 2, 1], "SAME"), IMAGE)
    case("depthwise_multiplier", lambda x: nn.depthwise_conv2d(x, weights(5, 3, 6, 3), [1] * 4, "VALID"), IMAGE)
    case(
        "depthwise_dilated",
        lambda x: nn.depthwise_conv2d(x, weights(3, 3, 6, 1), [1] * 4, "SAME", dilations=[2, 2]),
        IMAGE,
    )
    case(
        "separable", lambda x: nn.separable_conv2d(x, weights(3, 3, 6, 2), weights(1, 1, 12, 7), [1] * 4, "SAME"), IMAGE
    )
    for name, k, size, padding in (
        ("2x2", 2, (22, 26), "SAME"),
        ("odd", 3, (21, 26), "SAME"),
        ("valid", 3, (24, 27), "VALID"),
    ):
        case(
            f"deconv_{name}",
            lambda x, k=k, s=size, p=padding: nn.conv2d_transpose(x, weights(k, k, 4, 6), [2, *s, 4], 2, p),
            IMAGE,
        )

    def block(x: Any, layout: str) -> Any:
        x = nn.bias_add(nn.conv2d(x, weights(3, 3, 6, 8), 2, "SAME", layout), weights(8), layout)
        x = v1.nn.fused_batch_norm(
            x, positive(8), weights(8), weights(8), positive(8), data_format=layout, is_training=False
        )[0]
        return nn.avg_pool2d(nn.max_pool2d(nn.relu(x), 2, 1, "SAME", layout), 3, 2, "SAME", layout)

    def block_by_transposing(x: Any) -> Any:
        return tf.transpose(block(tf.transpose(x, [0, 2, 3, 1]), "NHWC"), [0, 3, 1, 2])

    case("nchw_block", partial(block, layout="NCHW"), f32(2, 6, 11, 13), twin=block_by_transposing)


def pooling_and_norms() -> None:
    for kind, pool in (("max", nn.max_pool2d), ("avg", nn.avg_pool2d)):
        for k, s, padding in ((2, 2, "VALID"), (3, 2, "SAME"), (3, 1, "SAME"), (4, 3, "SAME"), ((11, 13), 1, "VALID")):
            label = "global" if k == (11, 13) else f"{k}_{s}_{padding.lower()}"
            case(f"{kind}_pool_{label}", partial(pool, ksize=k, strides=s, padding=padding), f32(2, 11, 13, 6, hi=0.5))
    case("max_pool3d", lambda x: nn.max_pool3d(x, 2, 2, "VALID"), f32(1, 4, 6, 6, 3))
    case("lrn", lambda x: nn.local_response_normalization(x, 2, 1.5, 0.3, 0.75), IMAGE)

    def statistics(c: int) -> dict[str, Any]:
        return {"scale": weights(c), "offset": weights(c), "mean": weights(c), "variance": positive(c)}

    for op in ("FusedBatchNorm", "FusedBatchNormV3"):
        case(
            op.lower(),
            lambda x, op=op: getattr(raw, op)(x=x, **statistics(6), epsilon=0.1, is_training=False)[0],
            IMAGE,
        )
    case("batch_norm_unfused", lambda x: nn.batch_normalization(x, **statistics(6), variance_epsilon=1e-3), IMAGE)
    case("batch_norm_of_batch", lambda x: v1.nn.fused_batch_norm(x, positive(6), weights(6))[0], IMAGE)
    case(
        "instance_norm",
        lambda x: nn.batch_normalization(x, *nn.moments(x, [1, 2], keepdims=True), weights(6), positive(6), 1e-5),
        IMAGE,
    )
    case("layer_norm", lambda x: keras.layers.LayerNormalization(epsilon=1e-12)(x), f32(2, 7, 96))
    case("layer_norm_as_batch_norm", lambda x: keras.layers.LayerNormalization(epsilon=1e-3)(x), f32(2, 7, 96))
    case("l2_normalize", partial(nn.l2_normalize, axis=-1), f32(3, 128))
    case("softmax", nn.softmax, f32(3, 1001, lo=-6, hi=6))
    case("softmax_axis1", partial(nn.softmax, axis=1), IMAGE)
    case("log_softmax", nn.log_softmax, f32(3, 40, lo=-50, hi=50))
    case(
        "softmax_masked",
        lambda x, m: nn.softmax(x + (1 - m) * -1e9),
        f32(2, 6),
        given([[1, 1, 1, 0, 0, 0], [1, 0, 1, 1, 1, 1]]),
    )
    case(
        "softmax_masked_float_min",
        lambda x, m: nn.softmax(x + (1 - m) * tf.float32.min),
        f32(1, 6),
        given([[1, 1, 1, 0, 0, 0]]),
    )


def images() -> None:
    for name, resize in (("bilinear", v1.image.resize_bilinear), ("nearest", v1.image.resize_nearest_neighbor)):
        for mode in ("legacy", "align_corners", "half_pixel_centers"):
            flags = {} if mode == "legacy" else {mode: True}
            case(f"resize_{name}_{mode}", lambda x, r=resize, f=flags: (r(x, [25, 26], **f), r(x, [7, 5], **f)), IMAGE)
    boxes = given([[0, 0, 1, 1], [0, 0.1, 1, 1.1], [0, 2, 1, 3], [1, 1.2, 0, 0.2], [5, 5, 6, 6], [0, 2.25, 1, 3.25]])
    scores = given([0.9, 0.75, 0.6, 0.95, 0.125, 0.5])
    case("nms", lambda b, s: tf.gather(b, tf.image.non_max_suppression(b, s, 5, 0.5, 0.25)), boxes, scores)
    case("nms_v5", lambda b, s: tf.image.non_max_suppression_with_scores(b, s, 5, 0.5, 0.25), boxes, scores)
    case(
        "crop_and_resize", lambda x, b: tf.image.crop_and_resize(x, b, [0, 1, 1], [4, 5]), IMAGE, f32(3, 4, lo=0, hi=1)
    )


def rarer_convolution() -> None:
    def conv(x: Any, *kernel: int, padding: str = "SAME") -> Any:
        return nn.bias_add(nn.conv2d(x, weights(*kernel[:2], x.shape[-1], kernel[2]), 1, padding), weights(kernel[2]))

    def norm(x: Any) -> Any:
        return x * positive(x.shape[-1]) + weights(x.shape[-1])

    def dense_block(x: Any) -> Any:
        x = nn.max_pool2d(x, 3, 2, "SAME")
        for _ in range(3):
            x = tf.concat([x, conv(nn.relu(conv(nn.relu(norm(x)), 1, 1, 24)), 3, 3, 10)], -1)
        return tf.reduce_mean(nn.relu(norm(x)), [1, 2]), nn.avg_pool2d(x, 2, 2, "VALID")

    def inverted_residual(x: Any) -> Any:
        y = nn.relu6(conv(x, 1, 1, 40))
        y = nn.relu6(norm(nn.depthwise_conv2d(y, weights(3, 3, 40, 1), [1] * 4, "SAME")))
        return x + conv(y, 1, 1, x.shape[-1])

    def residuals(x: Any) -> Any:
        x = nn.relu(conv(x, 3, 3, 18) + x)
        x = x + nn.leaky_relu(conv(x, 3, 3, 18), 0.1)
        return nn.silu(conv(x, 3, 3, 18)), nn.gelu(conv(x, 1, 1, 7))

    wide = f32(1, 15, 14, 18)
    case("block_dense", dense_block, f32(1, 22, 21, 8))
    case("block_inverted_residual", inverted_residual, wide)
    case("block_residuals", residuals, wide)
    case(
        "block_branches",
        lambda x: conv(tf.concat([conv(x, 1, 7, 20), conv(x, 7, 1, 20), conv(x, 5, 5, 20)], -1), 1, 1, 3),
        wide,
    )
    spike = np.ones((1, 12, 12, 16))
    spike[0, 5, 6, 9] = np.inf
    case("conv_of_infinity", lambda x: nn.conv2d(x, positive(3, 3, 16, 16), 1, "SAME"), given(spike))
    case(
        "conv_large_image",
        lambda x: nn.max_pool2d(nn.conv2d(x, weights(3, 3, 1, 2), (1, 2), "SAME"), 3, 2, "VALID"),
        f32(1, 70, 150, 1),
    )
    case(
        "conv_padded_beyond_kernel",
        lambda x: nn.conv2d(x, weights(1, 1, 6, 3), 1, [[0, 0], [0, 2], [3, 0], [0, 0]]),
        IMAGE,
    )
    case(
        "depthwise_padded_beyond_kernel",
        lambda x: nn.depthwise_conv2d(
            tf.pad(x, [[0, 0], [4, 3], [3, 4], [0, 0]]), weights(2, 2, 18, 1), [1] * 4, "VALID"
        ),
        wide,
    )
    case("conv_empty_batch", lambda x: conv(x, 3, 3, 4), f32(0, 5, 5, 2))
    case("conv3d_valid", lambda x: nn.conv3d(x, weights(2, 1, 3, 2, 3), [1, 2, 1, 1, 1], "VALID"), f32(2, 5, 4, 6, 2))
    for name, k, stride, size, padding in (
        ("stride1", 3, 1, (11, 13), "SAME"),
        ("kernel_below_stride", 2, 3, (33, 38), "SAME"),
        ("valid_with_remainder", 1, 2, (22, 26), "VALID"),
        ("uneven", 4, (1, 3), (11, 37), "SAME"),
        ("explicit", 3, 2, (21, 25), [[0, 0], [1, 1], [2, 0], [0, 0]]),
    ):
        deconv = partial(nn.conv2d_transpose, output_shape=[2, *size, 2], strides=stride, padding=padding)
        case(f"deconv_{name}", lambda x, k=k, deconv=deconv: deconv(x, weights(k, k, 2, 6)), IMAGE)
    case(
        "deconv3d",
        lambda x: nn.conv3d_transpose(x, weights(3, 2, 3, 2, 3), [1, 6, 7, 4, 2], [1, 2, 2, 1, 1], "SAME"),
        f32(1, 3, 4, 4, 3),
    )

    def spread_by_hand(x: Any) -> Any:
        spread = np.zeros((5, 5, 2, 6), np.float32)
        spread[::2, ::2] = weights(3, 3, 2, 6)
        return nn.conv2d_transpose(x, spread, [2, 11, 13, 2], 1)

    case(
        "deconv_dilated",
        lambda x: nn.conv2d_transpose(x, weights(3, 3, 2, 6), [2, 11, 13, 2], 1, dilations=2),
        IMAGE,
        twin=spread_by_hand,
    )
    case("deconv_keras", lambda x: keras.layers.Conv2DTranspose(3, 3, 2, "same")(x), IMAGE, any_batch=True)
    case("conv1d_causal", lambda x: keras.layers.Conv1D(4, 3, padding="causal", dilation_rate=2)(x), f32(2, 9, 3))
    case(
        "conv_atrous_depthwise",
        lambda x: nn.relu(
            nn.separable_conv2d(x, weights(3, 3, 6, 1), weights(1, 1, 6, 3), [1] * 4, "SAME", dilations=[3, 2])
        ),
        IMAGE,
    )
    one_image = f32(1, 11, 13, 6)  # on a batch, TensorFlow 2.19 differs from its own unfused ops
    margins = [[0, 0], [1, 2], [2, 1], [0, 0]]
    fused = {"paddings": margins, "mode": "REFLECT", "strides": [1, 1, 1, 1], "padding": "VALID"}
    case("conv_fused_pad", lambda x: raw.FusedPadConv2D(input=x, filter=weights(3, 3, 6, 2), **fused), one_image)
    case(
        "conv_fused_resize",
        lambda x: raw.FusedResizeAndPadConv2D(input=x, size=[15, 9], filter=weights(3, 3, 6, 2), **fused),
        one_image,
    )


def rarer_pooling() -> None:
    volume = f32(2, 5, 6, 7, 2)
    case("pool3d_same", lambda x: [p(x, (3, 2, 3), (2, 1, 2), "SAME") for p in (nn.avg_pool3d, nn.max_pool3d)], volume)
    case(
        "max_pool_explicit",
        lambda x: nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [0, 1], [0, 0]]),
        f32(1, 7, 8, 3, hi=-0.5),
    )
    case(
        "max_pool_channels",
        lambda x: raw.MaxPool(input=x, ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID"),
        IMAGE,
    )
    case(
        "max_pool_v2", lambda x: raw.MaxPoolV2(input=x, ksize=[1, 2, 3, 1], strides=[1, 2, 1, 1], padding="SAME"), IMAGE
    )
    case(
        "max_pool_argmax",
        lambda x: [nn.max_pool_with_argmax(x, 3, 2, "SAME", include_batch_in_index=b) for b in (False, True)],
        IMAGE,
    )
    case(
        "pool_window_over_image",
        lambda x: [p(x, 9, 1, "SAME") for p in (nn.avg_pool2d, nn.max_pool2d)],
        f32(1, 4, 5, 19),
    )
    case("dilation2d", lambda x: nn.dilation2d(x, weights(2, 3, 6), [1, 2, 1, 1], "SAME", "NHWC", [1, 1, 2, 1]), IMAGE)
    case(
        "batch_norm_statistics",
        lambda x: raw.FusedBatchNormV3(
            x=x,
            scale=positive(6),
            offset=weights(6),
            mean=weights(6),
            variance=positive(6),
            exponential_avg_factor=0.25,
        )[:3],
        IMAGE,
    )
    case("batch_norm_rank5", lambda x: keras.layers.BatchNormalization(center=False, epsilon=9)(x), volume)


def rarer_images() -> None:
    small = f32(1, 7, 9, 2)
    for mode in ("legacy", "align_corners", "half_pixel_centers"):
        flags = {} if mode == "legacy" else {mode: True}
        case(
            f"resize_bicubic_{mode}",
            lambda x, f=flags: [raw.ResizeBicubic(images=x, size=s, **f) for s in ([15, 13], [4, 1])],
            small,
        )
    case(
        "resize_area",
        lambda x: [
            raw.ResizeArea(images=x, size=s, align_corners=a) for s in ([3, 4], [10, 13]) for a in (False, True)
        ],
        small,
    )
    methods = ("bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic")
    case(
        "resize_antialiased",
        lambda x: [tf.image.resize(x, s, m, antialias=True) for m in methods for s in ([3, 4], [11, 13])],
        small,
    )
    case(
        "scale_and_translate",
        lambda x: [
            raw.ScaleAndTranslate(
                images=x, size=[8, 8], scale=[1.3, 0.7], translation=[-1.2, 2.1], kernel_type=k, antialias=False
            )
            for k in ("box", "lanczos1", "triangle")
        ],
        small,
    )
    case(
        "resize_fed_size",
        lambda x, s: [tf.image.resize(x, s, m) for m in ("bilinear", "nearest", "area")],
        small,
        given([12, 5], "int32"),
    )
    case(
        "resize_bytes",
        lambda x: [tf.image.resize(x, [5, 9], m) for m in ("bilinear", "nearest")],
        ints(1, 4, 4, 3, lo=0, hi=256, dtype="uint8"),
    )
    case(
        "crop_outside",
        lambda x, b: [
            tf.image.crop_and_resize(x, b, [0] * 5, s, m, -3.0)
            for m in ("bilinear", "nearest")
            for s in ([3, 4], [1, 1])
        ],
        small,
        f32(5, 4, lo=-0.3, hi=1.3),
    )
    boxes, scores = f32(40, 4, lo=0, hi=1), f32(40, lo=0, hi=1)
    case("nms_soft", lambda b, s: tf.image.non_max_suppression_with_scores(b, s, 20, 0.4, 0.1, 0.3), boxes, scores)
    case(
        "nms_old",
        lambda b, s: (
            raw.NonMaxSuppression(boxes=b, scores=s, max_output_size=9),
            raw.NonMaxSuppressionV2(boxes=b, scores=s, max_output_size=50, iou_threshold=0.1),
        ),
        boxes,
        scores,
    )
    case(
        "nms_padded",
        lambda b, s: raw.NonMaxSuppressionV4(
            boxes=b, scores=s, max_output_size=30, iou_threshold=0.1, score_threshold=0.5, pad_to_max_output_size=True
        ),
        boxes,
        scores,
    )
    case("nms_of_nothing", lambda b, s: tf.gather(b, tf.image.non_max_suppression(b, s, 5, 0.5, 2.0)), boxes, scores)
    case(
        "nms_combined",
        lambda b, s: [
            tf.image.combined_non_max_suppression(b[:, :, :q], s, 4, total, 0.3, 0.4, pad_per_class=q > 1)
            for q, total in ((1, 7), (3, 20))
        ],
        f32(2, 12, 3, 4, lo=-0.2, hi=1.2),
        f32(2, 12, 3, lo=0, hi=1),
    )
