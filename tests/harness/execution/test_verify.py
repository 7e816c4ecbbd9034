import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.execution.verify import difference, without_lines
from retrobench.harness.model.variant import Tolerance
from retrobench.harness.model.workload import Field

LAYOUT = [Field("B", "B", (2,)), Field("W", "h", (2, 3))]
RIGHT = bytes(2) + struct.pack(">6h", 1, 2, 3, 4, 500, 6) + b"ONE\nTWO\n"
SUMS = [Field("sums", "f", (2,))]


def floats(*values):
    return struct.pack(f">{len(values)}f", *values)


def test_a_wrong_value_is_named():
    wrong = RIGHT.replace(b"\x01\xf4", b"\x01\xf3")
    assert difference(wrong, RIGHT, LAYOUT) == (
        "the output differs from the reference at byte 10 (W[1][1]): got 0x01f3, expected 0x01f4."
    )


@pytest.mark.parametrize(
    ("output", "says"),
    [
        (RIGHT.replace(b"TWO", b"TOO"), r"(line 2): got 'TOO\n', expected 'TWO\n'"),
        (RIGHT.replace(b"\n", b"\r\n"), r"(line 1): got 'ONE\r\n', expected 'ONE\n'"),
        (RIGHT[:-1], "Only line endings or a byte-order mark differ"),
        (RIGHT[:-4], r"(line 2): got nothing, expected 'TWO\n'"),
        (RIGHT + b"MORE", "(line 3): got 'MORE', expected nothing"),
        (RIGHT[:5], "it has 5 bytes, and the reference 22"),
    ],
)
def test_text_and_length(output, says):
    assert says in difference(output, RIGHT, LAYOUT)


def test_bytes_with_no_layout_are_shown_in_hex():
    assert "byte 1: got 0x07, expected 0x02" in difference(b"\0\7", b"\0\2")


@pytest.mark.parametrize(
    ("got", "right"),
    [(100.9, True), (102.1, False), (float("nan"), False), (float("inf"), False)],
)
def test_tolerance(got, right):
    wrong = difference(floats(1, got), floats(1, 100), SUMS, Tolerance(absolute=1, relative=0.01))
    assert wrong is None if right else "(sums[1])" in wrong


def test_tolerance_does_not_cover_what_follows_the_layout():
    assert difference(floats(1, 2.1) + b"a", floats(1, 2) + b"b", SUMS, Tolerance(absolute=1))


@given(st.binary(max_size=30), st.binary(max_size=30))
def test_only_equal_outputs_agree(output, expected):
    assert (difference(output, expected, LAYOUT) is None) == (output == expected)


@given(st.integers(0, len(RIGHT) - 1), st.integers(1, 255))
def test_any_changed_byte_is_found(at, flip):
    wrong = bytearray(RIGHT)
    wrong[at] ^= flip
    found = int(re.search(r"byte (\d+)", difference(bytes(wrong), RIGHT, LAYOUT))[1])
    assert found in (at, at - 1)


def test_lines_that_vary_are_dropped():
    assert without_lines(b"a\nTime: 3\n\xffb", [re.compile("^Time")]) == b"a\n\xffb"
