"""Makes testdata/samples/images.zip: image files of each kind, and what TensorFlow decodes from them."""

from __future__ import annotations

import argparse
import io
import struct
import zlib
from pathlib import Path
from typing import Any
from recipe import raw, tf
from samples import chunk, gamma, write_pairs

import numpy as np
from PIL import Image


def patches(height: int, width: int) -> np.ndarray:
    """Squares of 3x3 in strong colours, whose edges show how colour is interpolated."""
    colours = np.random.default_rng(0).choice([40, 215], (height, width, 3)).astype(np.uint8)
    return colours.repeat(3, 0).repeat(3, 1)[:height, :width]


def saved(pixels: np.ndarray, kind: str, mode: str = "RGB", **options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, **options)
    return file.getvalue()


def subsampled(height: int, width: int, sampling: str) -> bytes:
    return saved(patches(height, width), "JPEG", quality=90, subsampling=":".join(sampling))


def relabelled(jpeg: bytes, across: int, down: int) -> bytes:
    """Lays the same blocks out as 18x21 pixels, in a subsampling that Pillow does not write."""
    size_at = jpeg.index(b"\xff\xc0") + 5
    frame = struct.pack(">HHBBB", 18, 21, 3, 1, across << 4 | down)
    return jpeg[:size_at] + frame + jpeg[size_at + len(frame) :]


def resampled(height: int, width: int, samplings: bytes) -> bytes:
    """An RGB file codes its channels alike, so its blocks can be dealt out to them in any sampling."""
    jpeg = bytearray(saved(patches(24, 32) // 4 + 96, "JPEG", keep_rgb=True))
    size_at = jpeg.index(b"\xff\xc0") + 5
    jpeg[size_at : size_at + 4] = struct.pack(">HH", height, width)
    jpeg[size_at + 6 : size_at + 13 : 3] = samplings
    return bytes(jpeg)


def jpegs() -> dict[str, tuple[bytes, np.ndarray]]:
    """A name starts with the inverse DCT, and ends in the channels, the ratio, and whether colour is interpolated."""
    files = {sampling: subsampled(18, 21, sampling) for sampling in ("444", "422", "420")}
    files["440"] = relabelled(subsampled(24, 32, "422"), 1, 2)
    files["411"] = relabelled(subsampled(16, 48, "420"), 4, 1)
    files["mixed"] = resampled(9, 20, b"\x22\x21\x12")
    asked = [(name, 0, ratio, True) for name in files for ratio in (1, 2, 4, 8)]
    random = np.random.default_rng(3)
    stripes = random.choice([0, 255], (16, 1, 1)) ^ random.choice([0, 255], (32, 1))
    sharp = stripes.astype(np.uint8).repeat(3, 2)
    inks = saved(patches(5, 9), "JPEG", "CMYK", subsampling="4:2:0")
    transform_at = inks.index(b"Adobe") + 11
    others = {
        "even": subsampled(7, 10, "420"),
        "narrow": subsampled(9, 4, "420"),
        "progressive": saved(patches(11, 19), "JPEG", progressive=True),
        "restarts": saved(patches(9, 50), "JPEG", "L", restart_marker_blocks=1, quality=100),
        "progressive_restarts": saved(patches(17, 19), "JPEG", progressive=True, restart_marker_blocks=3),
        "overflowing": saved(sharp, "JPEG", "L", quality=100),
        "coarse": saved(sharp, "JPEG", "L", qtables=[[300] * 64]),
        "grey": saved(patches(5, 9), "JPEG", "L"),
        "cmyk": inks,
        "cmyk_plain": inks.replace(b"Adobe", b"Other"),
        "ycck": inks[:transform_at] + b"\x02" + inks[transform_at + 1 :],
        "rgb": saved(patches(5, 9), "JPEG", keep_rgb=True),
    }
    files |= others
    asked += [(name, 0, 1, True) for name in others]
    asked += [("420", 3, 1, False), ("420", 1, 1, True), ("grey", 3, 2, True), ("rgb", 1, 1, True)]
    accurate = [(name, 0, 1, True) for name in ("420", "overflowing", "coarse")]
    pairs = {}
    for method, settings in {"fast": asked, "accurate": accurate}.items():
        for name, channels, ratio, fancy in settings:
            options = {"channels": channels, "ratio": ratio, "fancy_upscaling": fancy}
            decoded = raw.DecodeJpeg(contents=files[name], dct_method=f"INTEGER_{method.upper()}", **options)
            pairs[f"{method} {name}.jpg {channels} {ratio} {fancy}"] = files[name], decoded.numpy()
    return pairs


def png(colour_type: int, depth: int, before: bytes = b"") -> bytes:
    """Has 8x2 random pixels, of which the first is 0."""
    row_bytes = depth * {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type]
    rows = np.random.default_rng(1).integers(0, 256, (2, 1 + row_bytes), np.uint8)
    rows[:, 0] = 0  # no filter
    rows[0, 1 : 1 + (row_bytes + 7) // 8] = 0
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 8, 2, depth, colour_type, 0, 0, 0))
    pixels = chunk(b"IDAT", zlib.compress(rows.tobytes()))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + chunk(b"IEND", b"")


def lossless() -> dict[str, tuple[bytes, np.ndarray]]:
    palette = chunk(b"PLTE", np.random.default_rng(2).bytes(3 * 16))
    files = {f"type{kind}_{depth}.png": png(kind, depth) for kind in (0, 2, 4, 6) for depth in (8, 16)}
    files["grey_2.png"] = png(0, 2)
    files["grey_gamma.png"] = png(4, 8, gamma(45455))
    files["grey_clear.png"] = png(0, 4, chunk(b"tRNS", bytes(2)))
    files["colour_clear.png"] = png(2, 8, chunk(b"tRNS", bytes(6)))
    files["palette.png"] = png(3, 4, palette)
    files["palette_clear.png"] = png(3, 4, palette + chunk(b"tRNS", bytes([0, 99, 200])))
    files["plain.bmp"] = saved(patches(4, 5), "BMP")
    files["clear.gif"] = saved(patches(4, 5), "GIF", transparency=1)
    pairs = {}
    for name, data in files.items():
        for channels in {"png": (0, 1, 3, 4), "bmp": (0, 4), "gif": (0,)}[name[-3:]]:
            for dtype in (tf.uint8, tf.uint16) if channels else (tf.uint8, tf.float32):
                if name in ("type2_16.png", "type6_16.png") and channels == 1 and dtype != tf.uint8:
                    continue  # we refuse these
                decoded = raw.DecodeImage(contents=data, channels=channels, dtype=dtype, expand_animations=False)
                pairs[f"{name}.{dtype.name} {channels} 1 True"] = data, decoded.numpy()
    return pairs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    write_pairs(parser.parse_args().out / "images.zip", jpegs() | lossless())


if __name__ == "__main__":
    main()
