"""Is the output right? If not, which value is the first to differ?"""

import codecs
import math
import os
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from retrobench.harness.model.variant import Tolerance
from retrobench.harness.model.workload import Field

NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
ONLY_ENDINGS = (
    "Only line endings or a byte-order mark differ: save the expected file just as the program prints."
)


@dataclass(frozen=True)
class _Span:
    """A field, placed in the output."""

    field: Field
    start: int

    @property
    def width(self) -> int:
        return struct.calcsize(f">{self.field.format}")

    @property
    def end(self) -> int:
        return self.start + self.width * math.prod(self.field.shape)

    def values(self, data: bytes) -> Iterator[float]:
        for (value,) in struct.iter_unpack(f">{self.field.format}", data[self.start : self.end]):
            yield value

    def name_at(self, offset: int) -> str:
        index, places = (offset - self.start) // self.width, ""
        for size in reversed(self.field.shape):
            index, place = divmod(index, size)
            places = f"[{place}]{places}"
        return self.field.name + places

    def show(self, data: bytes, offset: int) -> str:
        raw = data[offset : offset + self.width]
        if self.field.format not in "efd":
            return f"0x{raw.hex()}"
        (number,) = struct.unpack(f">{self.field.format}", raw)
        return f"0x{raw.hex()} ({number:.9g})"


def without_lines(output: bytes, patterns: Sequence[re.Pattern[str]]) -> bytes:
    """Drop the lines that a benchmark says will vary."""
    if not patterns:
        return output
    lines = output.splitlines(keepends=True)
    return b"".join(line for line in lines if not any(each.search(os.fsdecode(line)) for each in patterns))


def difference(
    output: bytes, expected: bytes, layout: Sequence[Field] = (), tolerance: Tolerance | None = None
) -> str | None:
    """None if the output is right, else what is wrong with it."""
    if output == expected:
        return None
    spans = _spans(layout)
    start = 0
    if tolerance and spans and len(output) == len(expected):
        for span in spans:
            offset = _first_outside(span, output, expected, tolerance)
            if offset is not None:
                return _describe_value(span, output, expected, offset) + " That is outside the tolerance."
        start = spans[-1].end
        if output[start:] == expected[start:]:
            return None
    shorter = min(len(output), len(expected))
    offset = next((at for at in range(start, shorter) if output[at] != expected[at]), shorter)
    for span in spans:
        value = offset - (offset - span.start) % span.width
        if span.start <= offset < span.end and value + span.width <= shorter:
            return _describe_value(span, output, expected, value)
    return _describe_rest(output, expected, offset, spans[-1].end if spans else 0)


def _spans(layout: Sequence[Field]) -> list[_Span]:
    spans: list[_Span] = []
    for field in layout:
        spans.append(_Span(field, spans[-1].end if spans else 0))
    return spans


def _first_outside(span: _Span, output: bytes, expected: bytes, tolerance: Tolerance) -> int | None:
    for index, (got, right) in enumerate(zip(span.values(output), span.values(expected), strict=True)):
        allowed = tolerance.absolute + tolerance.relative * abs(right)
        if not (got == right or abs(got - right) <= allowed < math.inf):  # written so that a NaN fails
            return span.start + index * span.width
    return None


def _describe_value(span: _Span, output: bytes, expected: bytes, offset: int) -> str:
    return (
        f"the output differs from the reference at byte {offset} ({span.name_at(offset)}): "
        f"got {span.show(output, offset)}, expected {span.show(expected, offset)}."
    )


def _describe_rest(output: bytes, expected: bytes, offset: int, text_start: int) -> str:
    """Past the layout, show the line if the reference is text there, else the byte."""
    place = f"the output differs from the reference at byte {offset}"
    text = expected[text_start:]
    if offset >= text_start and text and not NOT_TEXT.search(text.decode(errors="replace")):
        start = max(text_start, expected.rfind(b"\n", 0, offset) + 1, offset - 40)
        got, right = (b"".join(data[start : offset + 40].splitlines(True)[:1]) for data in (output, expected))
        line = expected.count(b"\n", text_start, offset) + 1
        shown = f"{place} (line {line}): got {_quoted(got)}, expected {_quoted(right)}."
        return f"{shown} {ONLY_ENDINGS}" if _lines(output) == _lines(expected) else shown
    if offset == min(len(output), len(expected)):
        return f"{place}: it has {len(output):,} bytes, and the reference {len(expected):,}."
    return f"{place}: got 0x{output[offset]:02x}, expected 0x{expected[offset]:02x}."


def _lines(data: bytes) -> list[bytes]:
    return data.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n").splitlines()


def _quoted(line: bytes) -> str:
    return repr(line.decode(errors="replace")) if line else "nothing"
