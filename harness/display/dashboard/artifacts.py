"""The files that cells sent back: links to them all, and the pictures themselves."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from retrobench.harness.display.report.cells import CellState

PICTURES = {".gif": "gif", ".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg"}
ROOM = 512 * 1024  # bytes of pictures in one page; the rest are only linked


@dataclass(frozen=True)
class Picture:
    name: str
    address: str  # a data: URL
    cells: list[CellState] = field(default_factory=list)  # all that drew these very bytes


def links(results: Path, cell: CellState) -> dict[str, str]:
    """Each file's name, and its address from the page."""
    return {
        file.name: quote(str(file.relative_to(results)), errors="replace") for file in _files(results, cell)
    }


def pictures(results: Path, cells: Sequence[CellState]) -> list[Picture]:
    """The latest pictures, once each for a benchmark."""
    found: dict[tuple[str, bytes], Picture] = {}
    room = ROOM
    for cell in cells:
        for file in _files(results, cell):
            if (kind := PICTURES.get(file.suffix.lower())) and file.stat().st_size <= ROOM:
                data = file.read_bytes()
                key = cell.row.benchmark, data
                if key not in found and len(data) <= room:
                    found[key] = Picture(
                        file.name, f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
                    )
                    room -= len(data)
                if key in found:
                    found[key].cells.append(cell)
    return list(found.values())


def _files(results: Path, cell: CellState) -> list[Path]:
    """None once they are pruned, and none from outside the results folder, whatever the row says."""
    folder = Path(cell.row.artifacts)
    if folder.parts[:1] != ("artifacts",) or ".." in folder.parts or not (results / folder).is_dir():
        return []
    return sorted(filter(Path.is_file, (results / folder).iterdir()))
