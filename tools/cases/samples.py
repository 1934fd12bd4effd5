"""Makes testdata/samples: one picture, and one pair of arrays, as other programs save them."""

from __future__ import annotations

import argparse
from pathlib import Path
from recipe import tf

import h5py
import numpy as np
from PIL import Image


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    folder = parser.parse_args().out
    folder.mkdir(parents=True, exist_ok=True)
    pictures(folder)
    arrays(folder)


if __name__ == "__main__":
    main()
