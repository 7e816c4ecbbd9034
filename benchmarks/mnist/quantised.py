"""The network in integers: int16 weights with one power-of-two scale a layer."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .archive import Archive, opened
from .idx import Bytes
from .network import SHAPES, Floats, Network

Integers = NDArray[np.int64]

BITS = {"w1": 16, "b1": 32, "w2": 16, "b2": 48}  # with the sign
MOST_HIDDEN_BITS = 31  # the C programs keep a hidden value in an int
MOST_SHIFT = 31


@dataclass(frozen=True, eq=False)
class Quantised:
    """scores = (relu(pixels @ w1 + b1) >> shift) @ w2 + b2"""

    w1: Integers
    b1: Integers
    w2: Integers
    b2: Integers
    given_shift: int | None = None

    @property
    def shift(self) -> int:
        return _shift(self.w1, self.b1) if self.given_shift is None else self.given_shift

    @property
    def hidden_bits(self) -> int:
        """Those of the highest hidden value on any possible image. Only a given shift leaves over 15."""
        _, highest = _extreme_sums(self.w1, self.b1)
        return (max(highest, 0) >> self.shift).bit_length()

    @property
    def sums_fit_32_bits(self) -> bool:
        """Does every first-layer sum fit an int32, on every possible image?"""
        lowest, highest = _extreme_sums(self.w1, self.b1)
        return lowest >= -(2**31) and highest < 2**31

    def scores(self, pixels: Bytes) -> Integers:
        """What integer.c computes."""
        sums = np.einsum("ni,ij->nj", pixels, self.w1) + self.b1  # `@` would copy every pixel to 64 bits
        scores: Integers = (np.maximum(sums, 0) >> self.shift) @ self.w2 + self.b2
        return scores

    def pack(self) -> bytes:
        """As the C programs read it: each unit's weights together."""
        parts = (self.w1, ">i2"), (self.b1, ">i4"), (self.w2, ">i2"), (self.b2, ">i8"), (self.shift, ">i4")
        return b"".join(np.asarray(values).T.astype(kind).tobytes() for values, kind in parts)

    def in_floats(self) -> Network:
        """The same network, each layer scaled so that its weights stay below 2, as trained ones do."""
        first = 2.0 ** -(int(np.abs(self.w1).max()).bit_length() + 7)
        second = 2.0 ** -(int(np.abs(self.w2).max()).bit_length() - 1)
        hidden = first * 2**self.shift
        arrays = self.w1 * 255 * first, self.b1 * first, self.w2 * second, self.b2 * (hidden * second)
        return Network(*(each.astype(np.float32) for each in arrays))


def is_in(path: Path) -> bool:
    """Does this weights file hold integers, not floats?"""
    with opened(path) as archive:
        return archive.has("shift")


def load(path: Path) -> Quantised:
    with opened(path) as archive:
        w1, b1, w2, b2 = (
            _integers(archive, name, SHAPES[name], -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
            for name, bits in BITS.items()
        )
        model = Quantised(w1, b1, w2, b2, int(_integers(archive, "shift", (), 0, MOST_SHIFT)))
        if model.hidden_bits > MOST_HIDDEN_BITS:
            raise ValueError(
                f"with a shift of {model.shift}, a hidden value can take {model.hidden_bits} bits, "
                f"and {MOST_HIDDEN_BITS} is the most"
            )
        return model


def _integers(archive: Archive, name: str, shape: tuple[int, ...], lowest: int, highest: int) -> Integers:
    array = archive.array(name, shape).astype(np.float64)  # exact for all that is within the range
    wrong = array[(array != np.rint(array)) | (array < lowest) | (array > highest)]
    if wrong.size:
        raise ValueError(f"{name} holds {wrong[0]:.15g}, not a whole number from {lowest:,} to {highest:,}")
    return array.astype(np.int64)


def quantise(network: Network) -> Quantised:
    first = min(_exponent(network.raw_w1, BITS["w1"]), _exponent(network.b1, BITS["b1"]))
    w1, b1 = _scaled(network.raw_w1, first), _scaled(network.b1, first)
    hidden = first - _shift(w1, b1)
    second = min(_exponent(network.w2, BITS["w2"]), _exponent(network.b2, BITS["b2"]) - hidden)
    return Quantised(w1, b1, _scaled(network.w2, second), _scaled(network.b2, hidden + second))


def _exponent(values: Floats, bits: int) -> int:
    """The largest power of two that can scale these values and leave them within `bits` signed bits."""
    largest = max(float(np.abs(values).max()), 2.0**-149)  # zeros fit any scale that a float32 can need
    return math.frexp((2 ** (bits - 1) - 1) / largest)[1] - 1


def _scaled(values: Floats, exponent: int) -> Integers:
    scaled: Integers = np.rint(np.ldexp(values.astype(np.float64), exponent)).astype(np.int64)
    return scaled


def _extreme_sums(w1: Integers, b1: Integers) -> tuple[int, int]:
    """A sum is highest when the pixels under its positive weights are 255 and the rest 0, and conversely."""
    lowest = b1 + 255 * np.minimum(w1, 0).sum(axis=0)
    highest = b1 + 255 * np.maximum(w1, 0).sum(axis=0)
    return int(lowest.min()), int(highest.max())


def _shift(w1: Integers, b1: Integers) -> int:
    """The least that brings every hidden value within int16, on every possible image."""
    _, highest = _extreme_sums(w1, b1)
    return (max(highest, 0) >> 15).bit_length()
