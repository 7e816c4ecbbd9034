"""What the 6809 programs in m6809/ take from Python: the weights, laid out as they read them.

Nothing here depends on the images.
"""

import numpy as np

from .idx import SIDE
from .network import DIGITS, HIDDEN, PIXELS
from .quantised import Integers, Quantised

FIRST_PAGE = 0x20  # where the programs start
UNIT_HEADER = 16  # bytes of a hidden unit's record that are not weights
DIGIT_HEADER = 17

# The tuned program places weights by pairs of pixels, in order of how quickly an ADDD reaches them.
DIRECT_PAIRS = 256 // 4
DIRECT, NEAR = 0xD300, 0xC800  # the first byte of a slot: see write.asm
# A typical image's low pass has levels that add up to this many times the highest, 15.
TYPICAL_LOAD = 40


def defines(model: Quantised, tuned: bool) -> dict[str, int]:
    return {
        "SHIFT": model.shift,
        "PLANES": _planes(model),
        "UNIT_SIZE": UNIT_HEADER + 2 * PIXELS - (256 if tuned else 0),
        "DIGIT_SIZE": DIGIT_HEADER + 2 * HIDDEN,
    }


def includes(model: Quantised, tuned: bool) -> dict[str, bytes]:
    files = {"digits.bin": b"".join(_digit(model, digit) for digit in range(DIGITS))}
    if not tuned:
        units = [_header(model, unit) + _words(model.w1[:, unit]) for unit in range(HIDDEN)]
        return files | {"units.bin": b"".join(units)}
    order = _pairs_from_the_middle()
    pages, units = [], []
    for unit in range(HIDDEN):
        weights = _words(model.w1[:, unit].reshape(-1, 2)[order])
        pages.append(weights[:256])
        units.append(weights[256:384] + _header(model, unit) + weights[384:])
    slots = _slots(order, _planes(model))
    return files | {"pages.bin": b"".join(pages), "units.bin": b"".join(units), "slots.bin": slots}


def _planes(model: Quantised) -> int:
    """Bytes in a hidden value."""
    return max(2, -(-model.hidden_bits // 8))


def _header(model: Quantised, unit: int) -> bytes:
    """PAGE, MARGIN, SUM, BIAS and SLOPE.

    Whatever the slope, no weight exceeds it by more than its excess, and no level of the low pass exceeds 15.
    """
    weights = model.w1[:, unit]
    slope = max(0, int(np.sort(weights)[-TYPICAL_LOAD]) // 256)
    excess = int(np.maximum(weights - 256 * slope, 0).sum())
    margin = 15 * excess // 65536 + 2  # run.asm rounds down too
    bias = _flipped(model.b1[unit], 6)
    return bytes([FIRST_PAGE + unit]) + margin.to_bytes(2) + bias + bias + bytes([slope])


def _digit(model: Quantised, digit: int) -> bytes:
    bias = _flipped(model.b2[digit], 8)
    return b"\0" + bias + bias + _words(model.w2[:, digit])


def _pairs_from_the_middle() -> Integers:
    """MNIST centres each digit, and digits are taller than they are wide and lean to the right."""
    rows, columns = np.divmod(np.arange(0, PIXELS, 2), SIDE)
    down, across = 2 * rows - SIDE, 2 * columns + 1 - SIDE
    distances = (7 * down) ** 2 + (10 * across + down) ** 2
    return np.argsort(distances, kind="stable")


def _slots(order: Integers, planes: int) -> bytes:
    """For each plane of the hidden values, highest first, and for the image: each pair's second slot."""
    offsets = [*range(-128, 0, 4), *range(UNIT_HEADER, 2 * PIXELS, 4)]
    places = [DIRECT + 4 * pair for pair in range(DIRECT_PAIRS)]
    places += [NEAR + offset % 256 if offset < 128 else offset for offset in offsets]
    image = np.array(places)[np.argsort(order)] + 2
    low = NEAR + DIGIT_HEADER + np.arange(2, 2 * HIDDEN, 4)
    stretches = [*(low + plane for plane in reversed(range(planes))), image]
    return b"".join(b"\0\0" + _words(each) for each in stretches)


def _words(values: Integers) -> bytes:
    return values.astype(">i2").tobytes()


def _flipped(value: int, size: int) -> bytes:
    return (int(value) + (1 << 8 * size - 1)).to_bytes(size)
