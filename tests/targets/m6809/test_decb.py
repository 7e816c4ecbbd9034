import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import UsageError
from retrobench.targets.m6809.decb import Image, Segment, dump, parse

FILE = bytes.fromhex("00 0002 3000 1239  00 0001 0400 41  ff 0000 3001")
IMAGE = Image((Segment(0x3000, b"\x12\x39"), Segment(0x400, b"A")), 0x3001)


def test_a_file_and_its_image():
    assert (parse(FILE), dump(IMAGE)) == (IMAGE, FILE)


@pytest.mark.parametrize("padding", [b"\0", b"\x1a", b"\xff"])
def test_padding_after_the_postamble_is_ignored(padding):
    assert parse(FILE.ljust(256, padding)) == IMAGE


def test_all_of_memory_takes_two_segments():
    image = parse(dump(Image([Segment(0, bytes(0x10000))], 0)))
    assert [(address, len(data)) for address, data in image.segments] == [(0, 0xFFFF), (0xFFFF, 1)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "it is empty"),
        (b" org $3000\n", "starts with $20"),
        (FILE[:6], "ends 1 bytes into the 2"),
        (FILE[:-1], "without the closing block"),
        (bytes.fromhex("00 0002 ffff 1239"), "past $FFFF"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(data, cause):
    with pytest.raises(UsageError) as caught:
        parse(data)
    assert cause in str(caught.value)


SEGMENTS = st.builds(Segment, st.integers(0, 0xFF00), st.binary(min_size=1, max_size=256))
IMAGES = st.builds(Image, st.lists(SEGMENTS).map(tuple), st.integers(0, 0xFFFF))


@given(IMAGES)
def test_an_image_survives_the_round_trip(image):
    assert parse(dump(image)) == image


@given(IMAGES, st.integers(0, 40), st.integers(0, 9), st.binary(max_size=9))
def test_a_damaged_file_is_refused_or_fits_in_memory(image, start, length, junk):
    data = bytearray(dump(image))
    data[start : start + length] = junk
    with contextlib.suppress(UsageError):
        assert all(address + len(body) <= 0x10000 for address, body in parse(bytes(data)).segments)
