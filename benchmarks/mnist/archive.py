"""Reading a weights file: a numpy .npz, from which nothing is unpickled."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from retrobench import UsageError

from .idx import unpacked

MAX_BYTES = 4_000_000  # of the file or an array in it; all four take 200 KB as float64


class Archive:
    """Its arrays, by name in any letter case."""

    def __init__(self, file: zipfile.ZipFile) -> None:
        self._file = file
        self._members = {member.lower(): member for member in file.namelist()}

    def has(self, name: str) -> bool:
        return f"{name}.npy" in self._members

    def array(self, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
        """A matrix may be stored either way round, and a number as a list of one."""
        if not self.has(name):
            raise ValueError(f"it has no array {name}")
        with self._file.open(self._members[f"{name}.npy"]) as member:
            array = np.lib.format.read_array(_limited(member, name), allow_pickle=False).squeeze()
        if array.shape not in (shape, shape[::-1]) or array.dtype.kind not in "fiu":
            raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, not numbers of shape {shape}")
        return array if array.shape == shape else array.T


@contextmanager
def opened(path: Path) -> Iterator[Archive]:
    """Any fault in the file, and a ValueError from the caller, is reported as the user's to fix."""
    try:
        with path.open("rb") as file, zipfile.ZipFile(_limited(unpacked(file), "it")) as archive:
            yield Archive(archive)
    except Exception as error:  # zipfile and numpy raise a dozen kinds for a damaged file
        cause = getattr(error, "strerror", None) or error
        raise UsageError(
            f"{path} cannot be read as weights: {cause}.\n"
            "Give an .npz file of the floats w1, b1, w2 and b2, as `lab mnist train` writes, "
            "or of the same in integers with their shift: see docs/mnist.md."
        ) from None


def _limited(stream: IO[bytes] | io.BufferedIOBase, name: str) -> io.BytesIO:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} is larger than {MAX_BYTES:,} bytes")
    return io.BytesIO(data)
