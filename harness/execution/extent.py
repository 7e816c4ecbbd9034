"""How many values of a wrong answer differ, and by how much. Every step is one pass over the answer."""

import math
import re
import struct
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from retrobench.harness.model.variant import Tolerance

ValueArray = NDArray[Any]

# A longer run of digits is treated as a word: arithmetic on it would take more than linear time.
NUMBER = re.compile(
    rb"(?<![\w.])([-+]?(?:0x[0-9a-f]\.?[0-9a-f]{0,16}p[-+]?\d{1,3}|0x[0-9a-f]{1,16}|nan|inf"
    rb"|(?:\d{1,60}(?:\.\d{1,60})?|\.\d{1,60})(?:e[-+]?\d{1,3})?))(?!\w|\.\d)",
    re.IGNORECASE,
)
FLOAT_DIGITS, DOUBLE_DIGITS = 9, 16  # it takes this many to tell neighbouring values apart


def values_of(data: bytes, code: str, order: str = ">") -> ValueArray:
    """The whole values in `data`, for one `struct` code and byte order."""
    kind = "f" if code in "efd" else "i" if code in "bhilq" else "u"
    width = struct.calcsize(f">{code}")
    return np.frombuffer(data, f"{order}{kind}{width}", len(data) // width).astype(f"={kind}{width}")


def outside(got: ValueArray, right: ValueArray, tolerance: Tolerance) -> ValueArray:
    """True for each value that is too far from the right one. A NaN always is."""
    with np.errstate(all="ignore"):
        allowed = tolerance.absolute + tolerance.relative * np.abs(right.astype(float))
        near = (_distances(got, right) <= allowed) & (allowed < math.inf)
    result: ValueArray = ~(near | (got == right))
    return result


def first_byte(got: bytes, right: bytes, start: int) -> int:
    """Where they first differ from `start` on, or else where the shorter ends."""
    shorter = min(len(got), len(right))
    differing = values_of(got[start:shorter], "B") != values_of(right[start:shorter], "B")
    return start + int(differing.argmax()) if differing.any() else shorter


def of_values(
    fields: Sequence[tuple[ValueArray, ValueArray]], noun: str = "value", tolerance: Tolerance | None = None
) -> str:
    """For pairs of arrays of one type and length. Empty if no value differs."""
    total = differing = too_far = 0
    gap = _Gap()
    for got, right in fields:
        changed = _bits(got) != _bits(right)
        total += len(got)
        differing += int(changed.sum())
        too_far += int(outside(got, right, tolerance).sum()) if tolerance else 0
        gap.add(got[changed], right[changed])
    if not differing:
        return ""
    beyond = f" The tolerance is exceeded by {too_far:,} of them." if too_far else ""
    return f"{_share(differing, total, noun)}{gap}.{beyond}"


def of_bytes(got: bytes, right: bytes) -> str:
    """Over the length that they share."""
    shorter = min(len(got), len(right))
    return of_values([(values_of(got[:shorter], "B"), values_of(right[:shorter], "B"))], "byte")


def of_text(got: bytes, right: bytes) -> str:
    """ValueArray are compared as numbers, on the lines that differ in nothing else."""
    ours, theirs = got.splitlines(), right.splitlines()
    if ours == theirs:
        return ""
    missing = (Counter(theirs) - Counter(ours)).total()
    if len(ours) != len(theirs):
        return (
            f"It has {_count(len(ours), 'line')}, and lacks {missing:,} of the reference's {len(theirs):,}."
        )
    if not missing:
        return "It has the same lines in another order."
    numbers: list[tuple[bytes, bytes]] = []
    reworded = 0
    for pairs in changed_numbers(ours, theirs):
        numbers += pairs
        reworded += not pairs
    sentences = []
    if numbers:
        total = sum(1 for _ in NUMBER.finditer(right))
        sentences.append(f"{_share(len(numbers), total, 'number')}{_printed_gap(numbers)}.")
    if reworded:
        sentences.append(f"{_share(reworded, len(theirs), 'line')}{' in other ways' * bool(numbers)}.")
    return " ".join(sentences)


def changed_numbers(ours: Sequence[bytes], theirs: Sequence[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
    """For each line that differs, its pairs of differing numbers: none, if its words differ too."""
    for our_line, their_line in zip(ours, theirs, strict=False):
        if our_line == their_line:
            continue
        our_parts, their_parts = NUMBER.split(our_line), NUMBER.split(their_line)
        if _words(our_parts) == _words(their_parts):
            pairs = zip(our_parts[1::2], their_parts[1::2], strict=True)
            yield [(one, other) for one, other in pairs if one != other]
        else:
            yield []


@dataclass
class _Gap:
    """The largest difference so far."""

    distance: float = 0
    ulps: int = 0
    not_finite: int = 0  # pairs that have no distance

    def add(self, got: ValueArray, right: ValueArray) -> None:
        finite = np.isfinite(got) & np.isfinite(right)
        self.not_finite += int((~finite).sum())
        got, right = got[finite], right[finite]
        if len(got):
            self.distance = max(self.distance, _distances(got, right).max().item())
            if got.dtype.kind == "f":
                self.ulps = max(self.ulps, int(_distances(_ranks(got), _ranks(right)).max()))

    def __str__(self) -> str:
        text = ""
        if self.distance:
            size = f"{self.distance:,}" if isinstance(self.distance, int) else f"{self.distance:.3g}"
            text = f", by at most {size}" + (f" and {_count(self.ulps, 'ULP')}" if self.ulps else "")
        if self.not_finite:
            text += f", {self.not_finite:,} with a NaN or an infinity on one side"
        return text


def _printed_gap(pairs: Sequence[tuple[bytes, bytes]]) -> str:
    """In ULPs if enough digits were printed to know them, else in units of the last digit."""
    numbers = [(_number(got), _number(right)) for got, right in pairs]
    finite = [pair for pair in numbers if pair[0].is_finite() and pair[1].is_finite()]
    gap = _Gap(not_finite=len(numbers) - len(finite))
    if not finite:
        return str(gap)
    every = [number for pair in finite for number in pair]
    if all(number.as_tuple().exponent == 0 for number in every):
        gap.distance = max(abs(int(got) - int(right)) for got, right in finite)
        return str(gap)
    exact = _as_printed_from(every)
    if exact is not None:
        gap.add(exact[0::2], exact[1::2])
        return str(gap)
    gap.distance = float(max(abs(got - right) for got, right in finite))
    if gap.not_finite or not gap.distance:
        return str(gap)
    units = max(abs(got - right).scaleb(-min(_last_place(got), _last_place(right))) for got, right in finite)
    return f"{gap} ({units:,.0f} in the last digit printed)" if units < 1000 else str(gap)


def _as_printed_from(numbers: Sequence[Decimal]) -> ValueArray | None:
    """The floats or doubles that these were, if their digits tell."""
    digits = max(len(number.as_tuple().digits) for number in numbers)
    if digits < FLOAT_DIGITS:
        return None
    doubles = np.array([float(number) for number in numbers])
    with np.errstate(over="ignore"):
        floats = doubles.astype(np.float32)
    for number, single in zip(numbers, floats.tolist(), strict=True):
        if abs(Decimal(single) - number) > Decimal("0.5").scaleb(_last_place(number)):
            return doubles if digits >= DOUBLE_DIGITS else None
    return floats


def _number(word: bytes) -> Decimal:
    text = word.decode().lower()
    if "x" not in text:
        return Decimal(text)
    return Decimal(f"{float.fromhex(text):.16e}") if "p" in text else Decimal(int(text, 16))


def _last_place(number: Decimal) -> int:
    return int(number.as_tuple().exponent)


def _words(parts: Sequence[bytes]) -> list[bytes]:
    """What lies between a line's numbers. The padding changes with their widths."""
    return [part.strip() for part in parts[0::2]]


def _bits(values: ValueArray) -> ValueArray:
    return values.view(f"i{values.itemsize}")


def _ranks(floats: ValueArray) -> ValueArray:
    """Integers that go up by one from each float to the next."""
    bits = _bits(floats)
    return np.where(bits < 0, np.iinfo(bits.dtype).min - bits, bits)


def _distances(got: ValueArray, right: ValueArray) -> ValueArray:
    """Exact for integers, however far apart."""
    result: ValueArray
    if got.dtype.kind == "f":
        with np.errstate(all="ignore"):
            result = np.abs(got.astype(float) - right.astype(float))
    else:
        result = (np.maximum(got, right) - np.minimum(got, right)).view(f"u{got.itemsize}")
    return result


def _share(part: int, total: int, noun: str) -> str:
    return f"{part:,} of {_count(total, noun)} {'differs' if part == 1 else 'differ'}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
