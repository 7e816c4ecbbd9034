"""Finding a set of labelled digits in a folder."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from retrobench import UsageError

from . import idx

BUNDLED = Path(__file__).parent / "data"


@dataclass(frozen=True)
class Digits:
    pixels: idx.Bytes
    labels: idx.Bytes

    def __len__(self) -> int:
        return len(self.labels)

    def first(self, count: int) -> "Digits":
        return Digits(self.pixels[:count], self.labels[:count])

    def accuracy(self, scores: NDArray[Any]) -> float:
        """The share of images whose first highest score is the labelled digit's."""
        return float(np.mean(scores.argmax(axis=1) == self.labels))


def load(folder: Path, part: Literal["train", "t10k"]) -> Digits:
    pixels = idx.read_images(_find(folder, f"{part}-images-idx3-ubyte"))
    labels = idx.read_labels(_find(folder, f"{part}-labels-idx1-ubyte"))
    if len(pixels) != len(labels):
        raise UsageError(
            f"{folder}: the {part} files hold {len(pixels):,} images but {len(labels):,} labels. "
            "Take both from the same set."
        )
    return Digits(pixels, labels)


def _find(folder: Path, name: str) -> Path:
    """Mirrors and unpackers vary the letter case and write dots for dashes. Unpacked comes first."""
    spelling = re.compile(name.replace("-", "[-._]") + r"(\.gz)?", re.IGNORECASE)
    try:
        found = [path for path in folder.iterdir() if spelling.fullmatch(path.name) and path.is_file()]
    except OSError as error:
        raise UsageError(f"{folder}: {error.strerror}. Name the folder that holds {name}.") from None
    if not found:
        raise UsageError(f"{folder} has no {name}, gzipped or not. Name the folder that holds it.")
    return min(found, key=lambda path: (len(path.name), path.name))
