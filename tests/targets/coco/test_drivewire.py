import random
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.targets.coco.link.drivewire import Server

DISK = random.Random(1).randbytes(630 * 256)
NEW = bytes(range(256))


def sector(number):
    return DISK[number * 256 :][:256]


def total(data):
    return sum(data).to_bytes(2)


def request(operation, number, drive=0):
    return bytes([operation, drive]) + number.to_bytes(3)


def reads_well(server, number=5):
    data = server.feed(request(0xD2, number))
    return data == sector(number) and server.feed(total(data)) == b"\0"


@pytest.mark.parametrize("number", [0, 307, 629])
def test_readex(number):
    server = Server(DISK)
    assert reads_well(server, number)
    assert server.sectors_read == 1


def test_a_wrong_checksum_is_reported_and_the_sector_read_again():
    server = Server(DISK)
    server.feed(request(0xD2, 1))
    assert server.feed(total(sector(1)[:255] + b"\0")) == b"\xf3"
    assert server.sectors_read == 0
    assert server.feed(request(0xF2, 1) + total(sector(1))) == sector(1) + b"\0"


@pytest.mark.parametrize(("number", "drive", "status"), [(630, 0, 0xF4), (0xFFFFFF, 0, 0xF4), (0, 1, 0xF6)])
def test_a_failed_read(number, drive, status):
    server = Server(DISK)
    assert server.feed(request(0xD2, number, drive)) == bytes(256)
    assert server.feed(b"\0\0") == bytes([status])
    assert server.feed(request(0x52, number, drive)) == bytes([status])


@pytest.mark.parametrize("operation", [0x52, 0x72])
def test_plain_read(operation):
    assert Server(DISK).feed(request(operation, 9)) == b"\0" + total(sector(9)) + sector(9)


def test_a_write_takes_effect_only_with_the_right_checksum():
    server = Server(DISK)
    assert server.feed(request(0x57, 2) + NEW + b"\0\0") == b"\xf3"
    assert server.feed(request(0x57, 630) + NEW + total(NEW)) == b"\xf5"
    assert server.disk == DISK
    assert server.feed(request(0x77, 2) + NEW + total(NEW)) == b"\0"
    assert server.disk == DISK[:512] + NEW + DISK[768:]


def test_time():
    year, month, *rest = Server(DISK).feed(b"\x23")
    assert abs(time.mktime((year + 1900, month, *rest, 0, 0, -1)) - time.time()) < 2 * 3600


# Every argument is $D2, which would start a read if it were taken for an operation.
OTHERS = {
    **dict.fromkeys(["00", "49", "54", "46", "f8", "fe", "ff", "45d2", "c5d2", "50d2", "80d2", "8fd2"], ""),
    **dict.fromkeys(["47d2d2", "53d2d2", "44d2d2", "c3d2d2", "c4d2d2", "63d2d2", "64d202d2d2", "64d200"], ""),
    "c4d228" + "d2" * 26: "",
    "5ad2": "00",
    "43": "0000",
    "0102d2d2": "00",
    "0200": "00",
}


@pytest.mark.parametrize(("sent", "reply"), OTHERS.items())
def test_other_operations_take_exactly_their_own_bytes(sent, reply):
    server = Server(DISK)
    assert server.feed(bytes.fromhex(sent)).hex() == reply
    assert reads_well(server)


@given(st.lists(st.binary(max_size=600) | st.sampled_from([b"\xd2", b"\x57\0\0\0", b"\x64\0\xff", b"\x01"])))
def test_after_any_noise_a_silence_brings_it_back(noise):
    server = Server(DISK)
    for piece in noise:
        server.feed(piece)
    server.drop_request()
    assert len(server.disk) == len(DISK)
    assert reads_well(server)


@given(st.lists(st.sampled_from(list(OTHERS))), st.integers(1, 9))
def test_how_the_bytes_are_cut_makes_no_difference(operations, size):
    stream = bytes.fromhex("".join(operations)) + request(0x57, 1) + NEW + total(NEW) + request(0x52, 1)
    server = Server(DISK)
    pieces = [server.feed(stream[start : start + size]) for start in range(0, len(stream), size)]
    assert b"".join(pieces) == Server(DISK).feed(stream)


@given(st.integers(0, 261), st.integers(1, 255), st.sampled_from(["drop", "change", "insert"]), st.booleans())
def test_a_client_that_retries_gets_its_sector_across(place, byte, how, reading):
    """DriveWire's sum covers the data but not the sector's number, so only the data are damaged."""

    def damaged(data):
        at = place % len(data)
        middle = {"drop": [], "change": [data[at] ^ byte], "insert": [byte, data[at]]}[how]
        return data[:at] + bytes(middle) + data[at + 1 :]

    server = Server(DISK)
    if reading:
        data = damaged(server.feed(request(0xD2, 3)))[:256]
        if len(data) == 256 and server.feed(total(data)) == b"\0":
            assert total(data) == total(sector(3))
        server.drop_request()
        assert reads_well(server, 3)
    else:
        server.feed(request(0x57, 3) + damaged(NEW + total(NEW)))
        assert server.disk[768:1024] in (sector(3), NEW)
        server.drop_request()
        assert server.feed(request(0x77, 3) + NEW + total(NEW)) == b"\0"
        assert server.disk == DISK[:768] + NEW + DISK[1024:]
