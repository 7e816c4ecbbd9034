import math
import re
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.execution.verify import difference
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
        "the output differs from the reference at byte 10 (W[1][1]): got 0x01f3, expected 0x01f4. "
        "1 of 8 values differs, by at most 1."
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


def laid_out(code, got, right, tolerance=None):
    pack = struct.Struct(f">{len(got)}{code}").pack
    return difference(pack(*got), pack(*right), [Field("x", code, (len(got),))], tolerance)


@pytest.mark.parametrize(
    ("code", "got", "right", "says"),
    [
        ("f", [1, 1 + 3 * 2**-23, 2], [1, 1, 2], "1 of 3 values differs, by at most 3.58e-07 and 3 ULPs."),
        ("d", [5e-324], [-5e-324], "and 2 ULPs."),
        ("e", [1 + 2**-10], [1], "and 1 ULP."),
        ("f", [-0.0], [0.0], "1 of 1 value differs."),
        ("f", [math.nan, 2], [1, 2], "1 of 2 values differs, 1 with a NaN or an infinity on one side."),
        ("q", [2**63 - 1, 0], [-(2**63), 1], "2 of 2 values differ, by at most 18,446,744,073,709,551,615."),
        ("b", [-128], [127], "by at most 255."),
        ("L", [2**32 - 1], [0], "by at most 4,294,967,295."),
    ],
)
def test_how_far_laid_out_values_differ(code, got, right, says):
    assert laid_out(code, got, right).endswith(says)


def test_values_outside_the_tolerance_are_counted_apart():
    assert laid_out("h", [1, 12, 25], [1, 10, 20], Tolerance(absolute=2)).endswith(
        "2 of 3 values differ, by at most 5. The tolerance is exceeded by 1 of them."
    )


@pytest.mark.parametrize(
    ("got", "right", "says"),
    [
        ("P3\n9 100 7\n", "P3\n10 99 7\n", "2 of 3 numbers differ, by at most 1."),
        ("x =  9.999\n", "x = 10.001\n", "by at most 0.002 (2 in the last digit printed)."),
        ("0.30000000000000004", "0.29999999999999999", "by at most 5.55e-17 and 1 ULP."),
        ("1.00000024", "1", "by at most 2.38e-07 and 2 ULPs."),
        ("0x1.0000000000003p+0", "0x1p+0", "and 3 ULPs."),
        ("sum 0x10", "sum 0x1f", "by at most 15."),
        ("-nan 1", "0.5 1", "1 of 2 numbers differs, 1 with a NaN or an infinity on one side."),
        ("1e999 1.23456789", "1 1.23456788", "2 of 2 numbers differ, by at most inf."),
        ("crc 3fa9\nok\n", "crc 4fa9\nok\n", "1 of 2 lines differs."),
        ("no\n2\n", "yes\n5\n", "1 of 1 number differs, by at most 3. 1 of 2 lines differs in other ways."),
        ("new\na\nb\n", "a\nb\n", "It has 3 lines, and lacks 0 of the reference's 2."),
        ("b\na\n", "a\nb\n", "It has the same lines in another order."),
        ("1" * 9000, "2" * 9000, "1 of 1 line differs."),
    ],
    ids=lambda text: text[:12],
)
def test_how_far_text_differs(got, right, says):
    assert difference(got.encode(), right.encode()).endswith(says)


def test_how_far_bytes_differ():
    assert difference(b"\0\2\3\7", b"\0\1\5").endswith(
        "2 of 3 bytes differ, by at most 2. It has 4 bytes, and the reference 3."
    )


@given(st.floats(-1e300, 1e300), st.integers(1, 20))
def test_ulps_are_steps_from_one_float_to_the_next(right, steps):
    got = right
    for _ in range(steps):
        got = math.nextafter(got, math.inf)
    assert f" and {steps} ULP" in laid_out("d", [got], [right])


WORDS = [
    "0",
    "-0",
    "1.5",
    "1e999",
    "1e-999",
    "nan",
    "-inf",
    "0x1p+999",
    "0xff",
    "1.00000012",
    "9" * 60,
    "x",
    "\n",
]


@given(st.lists(st.tuples(st.sampled_from(WORDS), st.sampled_from(WORDS)), min_size=1, max_size=4))
def test_any_printed_numbers_can_be_compared(pairs):
    got, right = (" ".join(side).encode() for side in zip(*pairs, strict=True))
    assert (difference(got, right) is None) == (got == right)
