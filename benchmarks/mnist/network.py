"""The network in float32, and the file that holds its weights."""

import io
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from retrobench import UsageError

from .idx import Bytes, unpacked

Floats = NDArray[np.float32]

PIXELS, HIDDEN, DIGITS = 784, 32, 10
SHAPES = {"w1": (PIXELS, HIDDEN), "b1": (HIDDEN,), "w2": (HIDDEN, DIGITS), "b2": (DIGITS,)}
MAX_WEIGHT = 1e6  # keeps every sum finite: machines disagree on the bits of a NaN
MAX_BYTES = 4_000_000  # of the file or an array in it; all four take 200 KB as float64


@dataclass(frozen=True, eq=False)
class Network:
    """scores = relu(pixels / 255 @ w1 + b1) @ w2 + b2"""

    w1: Floats
    b1: Floats
    w2: Floats
    b2: Floats

    @property
    def raw_w1(self) -> Floats:
        """The first layer for raw pixel bytes."""
        return self.w1 / np.float32(255)

    def scores(self, pixels: Bytes) -> Floats:
        """What float32.c computes, to the bit."""
        hidden = np.maximum(_add_in_order(self.b1, pixels, self.raw_w1), 0)
        return _add_in_order(self.b2, hidden, self.w2)

    def pack(self) -> bytes:
        """As the C programs read it: each unit's weights together."""
        return b"".join(each.T.astype(">f4").tobytes() for each in (self.raw_w1, self.b1, self.w2, self.b2))


def _add_in_order(bias: Floats, inputs: Bytes | Floats, weights: Floats) -> Floats:
    """bias + inputs @ weights, rounded after every product and every sum, first input first."""
    sums = np.repeat(bias[:, None], len(inputs), axis=1)
    for values, row in zip(inputs.T, weights, strict=True):
        sums += row[:, None] * values.astype(np.float32)
    return sums.T


def save(network: Network, path: Path) -> None:
    try:
        with path.open("wb") as file:  # given a name, numpy would add .npz to it
            np.savez(file, **vars(network))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}. Choose another place for the weights.") from None


def load(path: Path) -> Network:
    try:
        with path.open("rb") as file, zipfile.ZipFile(_limited(unpacked(file), "it")) as archive:
            return Network(**{name: _array(archive, name) for name in SHAPES})
    except Exception as error:  # zipfile and numpy raise a dozen kinds for a damaged file
        cause = getattr(error, "strerror", None) or error
        raise UsageError(
            f"{path} cannot be read as weights: {cause}.\n"
            f"Give an .npz file of {', '.join(SHAPES)}, as `lab mnist train` writes."
        ) from None


def _limited(stream: IO[bytes] | io.BufferedIOBase, name: str) -> io.BytesIO:
    data = stream.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise ValueError(f"{name} is larger than {MAX_BYTES:,} bytes")
    return io.BytesIO(data)


def _array(archive: zipfile.ZipFile, name: str) -> Floats:
    members = {member.lower(): member for member in archive.namelist()}
    if f"{name}.npy" not in members:
        raise ValueError(f"it has no array {name}")
    with archive.open(members[f"{name}.npy"]) as member:
        array = np.lib.format.read_array(_limited(member, name), allow_pickle=False)
    if array.shape != SHAPES[name] or array.dtype.kind != "f":
        raise ValueError(f"{name} is {array.dtype} of shape {array.shape}, not floats of {SHAPES[name]}")
    if not float(np.abs(array).max()) <= MAX_WEIGHT:
        raise ValueError(f"{name} holds a NaN or a value beyond {MAX_WEIGHT:,.0f}")
    return array.astype(np.float32)
