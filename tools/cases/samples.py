"""Makes testdata/samples: pictures, sounds and arrays as other programs save them, and what those programs read."""

from __future__ import annotations

import argparse
import io
import struct
import zipfile
import zlib
from pathlib import Path
from recipe import tf

import h5py
import numpy as np
from PIL import Image, ImageCms


def pictures(folder: Path) -> None:
    """The picture is smooth, so that decoders and resizers may differ only by their rounding."""
    y, x = np.mgrid[:48, :64]
    pixels = np.stack([40 + 3 * x, 20 + 4 * y, 220 - x - 2 * y], -1).astype("uint8")
    Image.fromarray(pixels).save(folder / "picture.jpg", quality=95)
    Image.fromarray(np.dstack([pixels, 4 * x.astype("uint8")])).save(folder / "picture.png")
    decoded = tf.io.decode_png((folder / "picture.png").read_bytes(), channels=3)
    np.save(folder / "picture.npy", tf.image.resize(decoded[None], (12, 16), antialias=True) / 255)
    Image.fromarray((np.load("testdata/digits/input_0.npy")[0, :, :, 0].clip(0, 1) * 255).astype("uint8")).save(
        "testdata/digits/seven.png"
    )


def arrays(folder: Path) -> None:
    x, n = np.arange(6, dtype=">f4").reshape(2, 3) / 2, np.int32(-7)
    np.savez_compressed(folder / "arrays.npz", x=x, n=n)
    for name, options in {"arrays": {}, "compressed": {"compression": "gzip"}}.items():
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file.create_dataset("value/0", data=x, dtype=">f4", **options)
            file["value/1"] = n
            for index in range(2, 12):  # enough for the group's tree to have two leaves
                file[f"value/{index}"] = np.full(2, index, "<i8")


def write_pairs(path: Path, pairs: dict[str, tuple[bytes, np.ndarray]]) -> None:
    """Each file is stored as NAME, and what was read from it as NAME.expected."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, (data, values) in pairs.items():
            expected = io.BytesIO()
            np.save(expected, values)
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo(f"{name}.expected"), expected.getvalue(), zipfile.ZIP_DEFLATED)


def headers(folder: Path) -> None:
    """Other writers than today's NumPy spell the header in their own ways."""
    usual = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }\n"
    spellings = {
        "version_2": (2, "<f4", usual),
        "version_3": (3, "<f4", usual),
        "no_last_comma": (1, "<f4", usual.replace(", }", "}")),
        "no_spaces": (1, "<f4", usual.replace(" ", "")),
        "no_line_end": (1, "<f4", usual.strip()),
        "python_2": (1, "<f4", "{u'descr': u'<f4', u'fortran_order': False, u'shape': (2L, 3L), }\n"),
        "other_order": (1, ">f8", '{"shape": (2, 3,), "fortran_order": True, "descr": ">f8"}\n'),
        "many_lines": (1, "<i2", " {\r\n\t'shape' : ( 6 , ) ,\n'descr' : '<i2' ,\n'fortran_order' : False\n}  \n"),
    }
    for code in ("<u8", ">u8", "u1", "=i1", "uint8", "int8", "B", "b", "<f", ">d", "<e", "<h", ">i", "<q", "<I"):
        spellings[f"type_{code}"] = (1, code, usual.replace("<f4", code))
    pairs = {}
    for name, (version, code, header) in spellings.items():
        length = struct.pack("<H" if version == 1 else "<I", len(header))
        data = b"\x93NUMPY" + bytes([version, 0]) + length + header.encode() + np.arange(6).astype(code).tobytes()
        pairs[name] = data, np.ascontiguousarray(np.load(io.BytesIO(data)), "<f8")
    write_pairs(folder / "headers.zip", pairs)


def sounds(folder: Path) -> None:
    """Programs that write to a pipe, or that add a chunk, leave a wrong size after RIFF."""
    whole = tf.audio.encode_wav(np.linspace(-1, 1, 10, dtype="f4").reshape(5, 2), 8000).numpy()
    pairs = {}
    for size in (0, 4, 20, 36, len(whole) - 10, len(whole), 2**32 - 1):
        data = whole[:4] + struct.pack("<I", size) + whole[8:]
        pairs[f"size_{size}"] = data, tf.audio.decode_wav(data).audio.numpy()
    write_pairs(folder / "sounds.zip", pairs)


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def png(pixels: np.ndarray, before: bytes = b"", after: bytes = b"") -> bytes:
    """Gives a colour or palette image, with more chunks before and after its pixels."""
    height, width, channels = pixels.shape
    colour_type = {1: 3, 3: 2, 4: 6}[channels]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8 * pixels.itemsize, colour_type, 0, 0, 0))
    rows = chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels)))
    return b"\x89PNG\r\n\x1a\n" + header + before + rows + after + chunk(b"IEND", b"")


def gamma(value: int) -> bytes:
    return chunk(b"gAMA", struct.pack(">I", value))


def greys(folder: Path) -> None:
    """Colour images, and what TensorFlow reads from them as one channel."""
    deep = np.random.default_rng(0).integers(0, 1 << 16, (8, 12, 4)).astype(">u2")
    deep[0, :3, :3] = 0xFFFF * np.eye(3)
    deep[1] = deep[1, :, :1]  # grey already
    deep[2] >>= 3  # dark
    plain = (deep >> 8).astype("u1")
    srgb = chunk(b"sRGB", b"\0")
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    primaries = struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)
    chunks = {
        "plain": b"",
        "srgb": srgb,
        "primaries": chunk(b"cHRM", primaries),
        "profile": chunk(b"iCCP", b"sRGB\0\0" + zlib.compress(profile)),
        "gamma_then_srgb": gamma(70000) + srgb,
        "srgb_then_gamma": srgb + gamma(70000),
        "two_gammas": gamma(70000) + gamma(30000),
    } | {f"gamma_{value}": gamma(value) for value in (0, 45455, 55556, 95100, 97000, 100000, 220000)}
    images = {}
    for name, before in chunks.items():
        images[name] = png(plain[..., :3], before)
        images[f"deep_{name}"] = png(deep[..., :3].copy(), before)
    images["opacity"] = png(plain, srgb)
    images["deep_opacity"] = png(deep, srgb)
    images["deep_few_bits"] = png(deep, chunk(b"sBIT", bytes([10, 9, 9, 16])) + srgb)
    images["late_gamma"] = png(plain, after=gamma(45455))
    palette = chunk(b"PLTE", plain[..., :3].tobytes())
    images["gamma_after_palette"] = png(plain, palette + gamma(45455))
    indices = np.arange(96, dtype="u1").reshape(8, 12, 1)
    images["palette"] = png(indices, palette)
    images["palette_srgb"] = png(indices, srgb + palette + chunk(b"tRNS", bytes(range(96))))
    pairs = {f"{name}.png": (data, tf.io.decode_png(data, channels=1).numpy()) for name, data in images.items()}
    jpeg = tf.io.encode_jpeg(plain[..., :3] // 128 * 255).numpy()
    pairs["vivid.jpg"] = jpeg, tf.io.decode_jpeg(jpeg, channels=1).numpy()
    write_pairs(folder / "greys.zip", pairs)


def float_type(fraction: int, bias: int) -> h5py.h5t.TypeFloatID:
    kind = h5py.h5t.IEEE_F32LE.copy()
    kind.set_fields(15, fraction, 15 - fraction, 0, fraction)
    kind.set_precision(16)
    kind.set_size(2)
    kind.set_ebias(bias)
    return kind


def layouts(folder: Path) -> None:
    """HDF5 describes a number by its bits, so two types of one size may differ."""
    big_endian = float_type(7, 127)
    big_endian.set_order(h5py.h5t.ORDER_BE)
    shifted = h5py.h5t.STD_I16LE.copy()
    shifted.set_precision(12)
    shifted.set_offset(4)
    kinds = {
        "bfloat16": float_type(7, 127),
        "bfloat16_big_endian": big_endian,
        "float16": float_type(10, 15),
        "uint64": h5py.h5t.STD_U64BE,
        "bool": h5py.h5t.py_create(np.dtype(bool), logical=True),
        "odd_dlfloat16": float_type(9, 31),
        "odd_bias": float_type(10, 14),
        "odd_shifted": shifted,
        "odd_enum": h5py.h5t.py_create(h5py.enum_dtype({"NO": 1, "YES": 3}, "i1"), logical=True),
    }
    pairs = {}
    for name, kind in kinds.items():
        data = io.BytesIO()
        values = np.array([True, False, True]) if name == "bool" else np.array([1, 3, 3], "i1")
        with h5py.File(data, "w") as file:
            group = file.create_group("value")
            dataset = h5py.h5d.create(group.id, b"0", kind, h5py.h5s.create_simple(values.shape))
            dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, values, kind if name == "odd_enum" else None)
        pairs[name] = data.getvalue(), values
    write_pairs(folder / "layouts.zip", pairs)
    with h5py.File(folder / "named.h5", "w") as file:
        names = file.create_group("name").attrs
        for index, label in enumerate(["b:0", np.bytes_("a")]):  # strings of open and of fixed length
            file[f"value/{index}"] = np.array([index], "f4")
            names[str(index)] = label


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    pictures(folder)
    arrays(folder)
    headers(folder)
    sounds(folder)
    greys(folder)
    layouts(folder)


if __name__ == "__main__":
    main()
