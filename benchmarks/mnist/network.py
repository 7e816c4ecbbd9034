"""The network in float32, and the file that holds its weights."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from retrobench import UsageError

from .archive import Archive, opened
from .idx import Bytes

Floats = NDArray[np.float32]

PIXELS, HIDDEN, DIGITS = 784, 32, 10
SHAPES = {"w1": (PIXELS, HIDDEN), "b1": (HIDDEN,), "w2": (HIDDEN, DIGITS), "b2": (DIGITS,)}
MAX_WEIGHT = 1e6  # keeps every sum finite: machines disagree on the bits of a NaN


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
    with opened(path) as archive:
        return Network(**{name: _floats(archive, name) for name in SHAPES})


def _floats(archive: Archive, name: str) -> Floats:
    array = archive.array(name, SHAPES[name])
    if array.dtype.kind != "f":
        raise ValueError(f"{name} is {array.dtype}, but there is no array shift, which integer weights need")
    if not float(np.abs(array).max()) <= MAX_WEIGHT:
        raise ValueError(f"{name} holds a NaN or a value beyond {MAX_WEIGHT:,.0f}")
    return array.astype(np.float32)
