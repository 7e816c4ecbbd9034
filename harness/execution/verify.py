"""Is the output right? If not, which value is the first to differ, and how far does the difference go?"""

import codecs
import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass

from retrobench.harness.model.variant import Tolerance
from retrobench.harness.model.workload import Field

NOT_TEXT = re.compile("[\x00-\x08\x0e-\x1f\ufffd]")
ONLY_ENDINGS = (
    "Only line endings or a byte-order mark differ: save the expected file just as the program prints."
)


@dataclass(frozen=True)
class FieldSpan:
    """A field, placed in the output."""

    field: Field
    start: int

    @property
    def width(self) -> int:
        return struct.calcsize(f">{self.field.code}")

    @property
    def end(self) -> int:
        return self.start + self.width * math.prod(self.field.shape)

    def name_at(self, offset: int) -> str:
        index, places = (offset - self.start) // self.width, ""
        for size in reversed(self.field.shape):
            index, place = divmod(index, size)
            places = f"[{place}]{places}"
        return self.field.name + places

    def show(self, data: bytes, offset: int) -> str:
        raw = data[offset : offset + self.width]
        if self.field.order == "<":
            raw = raw[::-1]
        if self.field.code not in "efd":
            return f"0x{raw.hex()}"
        (number,) = struct.unpack(f">{self.field.code}", raw)
        return f"0x{raw.hex()} ({number:.9g})"


def difference(
    output: bytes, expected: bytes, layout: Sequence[Field] = (), tolerance: Tolerance | None = None
) -> str | None:
    """None if the output is right, else what is wrong with it."""
    if output == expected:
        return None
    from retrobench.harness.execution import extent  # it brings numpy, which a right answer does not need

    spans = spans_of(layout)
    shorter = min(len(output), len(expected))
    rest = spans[-1].end if spans else 0
    fields = []
    for span in spans:
        stretch, kind = slice(span.start, min(span.end, shorter)), (span.field.code, span.field.order)
        fields.append((extent.values_of(output[stretch], *kind), extent.values_of(expected[stretch], *kind)))

    first, start = None, 0
    if tolerance and spans and len(output) == len(expected):
        start = rest
        for span, (got, right) in zip(spans, fields, strict=True):
            too_far = extent.outside(got, right, tolerance)
            if too_far.any():
                offset = span.start + int(too_far.argmax()) * span.width
                first = _describe_value(span, output, expected, offset) + " That is outside the tolerance."
                break
        if not first and output[rest:] == expected[rest:]:
            return None
    first = first or _describe(output, expected, extent.first_byte(output, expected, start), spans)

    sentences = [first, extent.of_values(fields, tolerance=tolerance)]
    if is_text(expected[rest:]):
        sentences += [] if ONLY_ENDINGS in first else [extent.of_text(output[rest:], expected[rest:])]
    else:
        sentences.append(extent.of_bytes(output[rest:], expected[rest:]))
        if len(output) != len(expected) and _lengths(output, expected) not in first:
            sentences.append(_lengths(output, expected).capitalize())
    return " ".join(filter(None, sentences))


def is_text(data: bytes) -> bool:
    return bool(data) and not NOT_TEXT.search(data.decode(errors="replace"))


def spans_of(layout: Sequence[Field]) -> list[FieldSpan]:
    spans: list[FieldSpan] = []
    for field in layout:
        spans.append(FieldSpan(field, spans[-1].end if spans else 0))
    return spans


def _describe(output: bytes, expected: bytes, offset: int, spans: Sequence[FieldSpan]) -> str:
    for span in spans:
        value = offset - (offset - span.start) % span.width
        if span.start <= offset < span.end and value + span.width <= min(len(output), len(expected)):
            return _describe_value(span, output, expected, value)
    return _describe_rest(output, expected, offset, spans[-1].end if spans else 0)


def _describe_value(span: FieldSpan, output: bytes, expected: bytes, offset: int) -> str:
    return (
        f"the output differs from the reference at byte {offset} ({span.name_at(offset)}): "
        f"got {span.show(output, offset)}, expected {span.show(expected, offset)}."
    )


def _describe_rest(output: bytes, expected: bytes, offset: int, text_start: int) -> str:
    """Past the layout, show the line if the reference is text there, else the byte."""
    place = f"the output differs from the reference at byte {offset}"
    if offset >= text_start and is_text(expected[text_start:]):
        start = max(text_start, expected.rfind(b"\n", 0, offset) + 1, offset - 40)
        got, right = (b"".join(data[start : offset + 40].splitlines(True)[:1]) for data in (output, expected))
        line = expected.count(b"\n", text_start, offset) + 1
        shown = f"{place} (line {line}): got {_quoted(got)}, expected {_quoted(right)}."
        return f"{shown} {ONLY_ENDINGS}" if _lines(output) == _lines(expected) else shown
    if offset == min(len(output), len(expected)):
        return f"{place}: {_lengths(output, expected)}"
    return f"{place}: got 0x{output[offset]:02x}, expected 0x{expected[offset]:02x}."


def _lengths(output: bytes, expected: bytes) -> str:
    return f"it has {len(output):,} bytes, and the reference {len(expected):,}."


def _lines(data: bytes) -> list[bytes]:
    return data.removeprefix(codecs.BOM_UTF8).rstrip(b"\r\n").splitlines()


def _quoted(line: bytes) -> str:
    return repr(line.decode(errors="replace")) if line else "nothing"
