"""The files that cells sent back: links to them all, and the pictures themselves."""

import base64
import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from retrobench.harness.analysis.kept import files_in, folder_of
from retrobench.harness.analysis.state import CellState

SHOWN_AS_IS = {".gif": "gif", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}
CONVERTED = (".ppm", ".pgm", ".pbm", ".pnm", ".bmp")
ROOM = 768 * 1024  # bytes of pictures in one page; the rest are only linked
LARGEST_AS_IS = ROOM // 4
MOST_READ = 64 * 1024 * 1024  # bytes of picture files, so that a sweep of large ones cannot slow each run
SIDE = 480  # pixels; a larger picture is reduced to this


@dataclass(frozen=True)
class Picture:
    name: str
    address: str  # a data: URL
    link: str  # to the file itself
    cells: list[CellState] = field(default_factory=list)  # all that kept these very bytes


def links(results: Path, artifacts: str) -> dict[str, str]:
    """Each file's name, and its address from the page."""
    return {name: _link(results, file) for name, file in _files(results, artifacts).items()}


def pictures(results: Path, cells: Sequence[CellState]) -> list[Picture]:
    """The latest pictures, once each for a benchmark. Those of failed cells come first."""
    found: dict[tuple[str, str, bytes], Picture | None] = {}
    room, unread = ROOM, MOST_READ
    for cell in sorted(cells, key=lambda cell: cell.ok):
        for name, file in _files(results, cell.row.artifacts).items():
            if file.suffix.lower() not in (*SHOWN_AS_IS, *CONVERTED) or file.stat().st_size > unread:
                continue
            data = file.read_bytes()
            unread -= len(data)
            key = cell.key.benchmark, name, hashlib.sha256(data).digest()
            if key not in found and room > 0:
                kind, shown = _for_a_browser(file.suffix.lower(), data)
                room -= len(shown)
                address = f"data:image/{kind};base64,{base64.b64encode(shown).decode()}"
                found[key] = Picture(name, address, _link(results, file)) if shown and room >= 0 else None
            picture = found.get(key)
            if picture:
                picture.cells.append(cell)
    return [picture for picture in found.values() if picture]


def _for_a_browser(suffix: str, data: bytes) -> tuple[str, bytes]:
    """The kind and the bytes to embed. No bytes if it is not a picture after all."""
    if suffix in SHOWN_AS_IS and len(data) <= LARGEST_AS_IS:
        return SHOWN_AS_IS[suffix], data
    from PIL import Image

    converted = io.BytesIO()
    try:
        with Image.open(io.BytesIO(data), formats=("PPM", "BMP", "PNG", "JPEG", "GIF")) as image:
            kind = "jpeg" if max(image.size) > SIDE else "png"
            deep = image.mode.startswith("I")  # 16 bits of grey
            picture = (image.point(lambda value: value / 257) if deep else image).convert("RGB")
            picture.thumbnail((SIDE, SIDE))
            picture.save(converted, kind)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return "", b""
    return kind, converted.getvalue()


def _files(results: Path, artifacts: str) -> dict[str, Path]:
    folder = folder_of(results, artifacts)
    return {str(file.relative_to(folder)): file for file in files_in(folder)} if folder else {}


def _link(results: Path, file: Path) -> str:
    return quote(str(file.relative_to(results)), errors="replace")
