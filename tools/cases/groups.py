"""Convolutions that NNPA has no function for, in sizes that cross its sticks."""

from __future__ import annotations

from recipe import case, f32, nn, weights


def groups() -> None:
    case(
        "depthwise_over_sticks",
        lambda x: nn.relu6(nn.depthwise_conv2d(x, weights(3, 2, 130, 1) * 30, [1, 2, 2, 1], "SAME") + weights(130)),
        f32(2, 3, 3, 130),
    )
    case(
        "depthwise_multiplier_over_sticks",
        lambda x: nn.depthwise_conv2d(x, weights(2, 2, 70, 3), [1] * 4, "VALID"),
        f32(1, 2, 3, 70),
    )
    # Two groups share a stick, and so the next two start in the middle of one.
    case("conv_groups_across_sticks", lambda x: nn.conv2d(x, weights(2, 1, 24, 15), 1, "SAME"), f32(2, 2, 2, 120))
    case("conv_wide_groups", lambda x: nn.conv2d(x, weights(1, 2, 70, 4), 1, "VALID"), f32(1, 2, 2, 140))
    case(
        "conv_dilated_over_sticks",
        lambda x: nn.conv2d(x, weights(2, 3, 20, 3), 1, [[0, 0], [1, 2], [3, 0], [0, 0]], dilations=(3, 2)),
        f32(2, 3, 4, 20),
    )
    case(
        "conv_dilated_far_and_strided",
        lambda x: nn.conv2d(x, weights(1, 3, 2, 3), (1, 3), "SAME", dilations=(1, 40)),
        f32(1, 1, 130, 2),
    )
