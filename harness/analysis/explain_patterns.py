"""Causes that show in two answers themselves, with no rebuilding."""

import re
from collections.abc import Iterator

import numpy as np

from retrobench.harness.execution.judge import Produced
from retrobench.harness.execution.verify import is_text

WIDTHS = (2, 4, 8)
WORD = re.compile(rb"-?\w+")
SWAPPED = (
    "Every value that differs has its bytes in the other order. The two machines store numbers differently, "
    "so read and write them a byte at a time."
)
LOW_HALF = (
    "Every number that differs is the same in its low 32 bits. A long, a size_t or a pointer has 32 bits on "
    "one side and 64 on the other. Use long long, or int, where that matters."
)


def pattern(got: Produced, right: Produced) -> tuple[str, str] | None:
    """The cause and its advice, if one pattern accounts for every difference."""
    parts = [(got.joined, right.joined)]
    if list(got.files) == list(right.files):
        parts = [(got.output, right.output), *zip(got.files.values(), right.files.values(), strict=True)]
    parts = [(ours, theirs) for ours, theirs in parts if ours != theirs]
    if parts and all(_swapped(ours, theirs) for ours, theirs in parts):
        return "swapped bytes", SWAPPED
    if parts and all(_same_low_half(ours, theirs) for ours, theirs in parts):
        return "the width of long", LOW_HALF
    return None


def _swapped(got: bytes, right: bytes) -> bool:
    if not (is_text(got) and is_text(right)):
        return len(got) == len(right) and _bytes_swapped(got, right)
    words = _differing_words(got, right)
    return bool(words) and all(any(_number_swapped(*pair) for pair in _readings(*each)) for each in words)


def _bytes_swapped(got: bytes, right: bytes) -> bool:
    """Does each differing byte lie in some 2, 4 or 8 bytes that are the other side's, reversed?"""
    ours, theirs = np.frombuffer(got, np.uint8), np.frombuffer(right, np.uint8)
    accounted_for = ours == theirs
    for width in WIDTHS:
        starts = max(len(ours) - width + 1, 0)
        reversed_here = np.ones(starts, bool)
        for at in range(width):
            reversed_here &= ours[at:][:starts] == theirs[width - 1 - at :][:starts]
        for at in range(width):
            accounted_for[at:][:starts] |= reversed_here
    return bool(accounted_for.all())


def _number_swapped(got: int, right: int) -> bool:
    for width in WIDTHS:
        size = 256**width
        both_fit = -size // 2 <= min(got, right) and max(got, right) < size
        if both_fit and (got % size).to_bytes(width, "big") == (right % size).to_bytes(width, "little"):
            return True
    return False


def _same_low_half(got: bytes, right: bytes) -> bool:
    words = _differing_words(got, right) if is_text(right) else []
    return bool(words) and all(
        any(one != other and (one - other) % 2**32 == 0 for one, other in _readings(*each)) for each in words
    )


def _differing_words(got: bytes, right: bytes) -> list[tuple[bytes, bytes]]:
    """None, unless the words pair off."""
    ours, theirs = WORD.findall(got), WORD.findall(right)
    if len(ours) != len(theirs):
        return []
    return [(one, other) for one, other in zip(ours, theirs, strict=True) if one != other]


def _readings(got: bytes, right: bytes) -> Iterator[tuple[int, int]]:
    """Two words as decimal numbers and as hexadecimal ones, as far as they can be either."""
    for base, spelling in ((10, rb"-?\d{1,20}"), (16, rb"(?i)(0x)?[0-9a-f]{1,16}")):
        if re.fullmatch(spelling, got) and re.fullmatch(spelling, right):
            yield int(got, base), int(right, base)
