"""Packs cases."""

from __future__ import annotations

import zipfile
from pathlib import Path


def pack(folder: Path, archive: Path) -> None:
    """The same files give the same archive."""
    with zipfile.ZipFile(archive, "w") as packed:
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            packed.writestr(
                zipfile.ZipInfo(path.relative_to(folder).as_posix()), path.read_bytes(), zipfile.ZIP_DEFLATED
            )
