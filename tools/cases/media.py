"""Decoders, and the ops on the colours and geometry of images."""

from __future__ import annotations

import base64
from typing import Any
from image_files import patches, resampled, saved
from recipe import case, f32, given, raw, tf, words

import numpy as np

COLOURS = f32(2, 5, 7, 3, lo=0, hi=1)


def decoders() -> None:
    def mapped(texts: Any) -> Any:
        def decode(text: Any) -> Any:
            return tf.image.resize(tf.io.decode_png(tf.io.decode_base64(text), channels=3), (4, 4))

        return tf.map_fn(decode, texts, fn_output_signature=tf.float32)

    def photo(file: Any) -> Any:
        decoded = [
            raw.DecodeJpeg(contents=file, channels=3),
            raw.DecodeJpeg(contents=file, dct_method="INTEGER_ACCURATE"),
            raw.DecodeImage(contents=file),
            raw.DecodeJpeg(contents=file, ratio=2, fancy_upscaling=False),
            raw.DecodeAndCropJpeg(contents=file, crop_window=[3, 5, 9, 7]),
            raw.DecodeAndCropJpeg(contents=file, crop_window=[16, 16, 9, 14]),
        ]
        return decoded, raw.ExtractJpegShape(contents=file)

    def slivers(file: Any) -> Any:
        return [raw.DecodeAndCropJpeg(contents=file, crop_window=[0, 32, 8, width]) for width in (2, 4, 5)]

    def lossless(png: Any, bmp: Any, gif: Any) -> Any:
        return (
            raw.DecodePng(contents=png, channels=4, dtype=tf.uint16),
            raw.DecodeImage(contents=png, dtype=tf.float32),
            raw.DecodeBmp(contents=bmp),
            raw.DecodeImage(contents=gif, expand_animations=False),
        )

    def numbers(texts: Any) -> Any:
        return [
            tf.io.decode_raw(texts, dtype, little_endian, fixed_length)
            for dtype in (tf.uint8, tf.int16, tf.int64)
            for little_endian in (True, False)
            for fixed_length in (None, 8)
        ]

    def sound(file: Any) -> Any:
        return [*raw.DecodeWav(contents=file), *raw.DecodeWav(contents=file, desired_channels=3, desired_samples=9)]

    texts = [base64.urlsafe_b64encode(saved(patches(*size), "PNG")) for size in ((5, 9), (7, 4))]
    files = [words(saved(patches(3, 4), kind)) for kind in ("PNG", "BMP", "GIF")]
    wav = tf.audio.encode_wav(np.linspace(-1, 0.9, 12, dtype="float32").reshape(6, 2), 8000).numpy()
    case("decode_mapped", mapped, words(texts), functional=True, any_batch=True)
    case("decode_jpeg", photo, words(saved(patches(26, 35), "JPEG")))
    case("decode_jpeg_slivers", slivers, words(resampled(8, 40, b"\x41\x21\x11")))
    case("decode_lossless", lossless, *files)
    case("decode_raw", numbers, words([b"\x01\x02\xfe\x00abcdefghijkl", b"0123456789ABCDEF"]), any_batch=True)
    case("decode_wav", sound, words(wav))


def images() -> None:
    def colours(x: Any) -> Any:
        return (
            raw.RGBToHSV(images=x),
            raw.HSVToRGB(images=x),
            raw.AdjustHue(images=x, delta=0.4),
            raw.AdjustSaturation(images=x, scale=1.5),
            raw.AdjustContrastv2(images=x, contrast_factor=0.6),
        )

    def warped(x: Any, transforms: Any) -> Any:
        operands = {"images": x, "transforms": transforms, "output_shape": [4, 9]}
        return (
            raw.ImageProjectiveTransformV2(**operands, interpolation="BILINEAR"),
            raw.ImageProjectiveTransformV3(**operands, fill_value=2, interpolation="NEAREST", fill_mode="REFLECT"),
        )

    case("image_colours", colours, COLOURS, any_batch=True)
    case("image_warp", warped, COLOURS, given([[0.8, -0.4, 1.3, 0.4, 0.9, -1.2, 0.02, 0]]))
