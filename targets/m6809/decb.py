"""Disk Extended Color BASIC's .BIN format: `00, length, address, bytes` repeated, then `FF, 0000, entry`."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from retrobench.harness.errors import UsageError

HEADER = struct.Struct(">BHH")
SEGMENT, POSTAMBLE = 0x00, 0xFF
LONGEST_SEGMENT = 0xFFFF


class Segment(NamedTuple):
    address: int
    data: bytes


class Image(NamedTuple):
    segments: Sequence[Segment]  # in loading order: a later one may overwrite an earlier one
    entry: int


def parse(data: bytes) -> Image:
    """Whatever follows the postamble is ignored, as LOADM ignores it: disks and XMODEM pad files."""
    segments: list[Segment] = []
    offset = 0
    while offset + HEADER.size <= len(data):
        kind, length, address = HEADER.unpack_from(data, offset)
        if kind == POSTAMBLE:
            return Image(tuple(segments), address)
        if kind != SEGMENT:
            raise _refusal(f"the block at byte {offset} starts with ${kind:02X}, not $00 or $FF")
        offset += HEADER.size
        body = data[offset : offset + length]
        if len(body) < length:
            raise _refusal(f"it ends {len(body)} bytes into the {length} of the segment at ${address:04X}")
        if address + length > 0x10000:
            raise _refusal(f"the {length} bytes of the segment at ${address:04X} run past $FFFF")
        segments.append(Segment(address, body))
        offset += length
    raise _refusal(
        "it ends without the closing block that holds the entry address" if data else "it is empty"
    )


def dump(image: Image) -> bytes:
    blocks = []
    for address, data in image.segments:
        for start in range(0, len(data), LONGEST_SEGMENT):
            body = data[start : start + LONGEST_SEGMENT]
            blocks.append(HEADER.pack(SEGMENT, len(body), address + start) + body)
    return b"".join([*blocks, HEADER.pack(POSTAMBLE, 0, image.entry)])


def _refusal(cause: str) -> UsageError:
    return UsageError(f"Not a DECB binary: {cause}. Make one with: lab asm FILE.asm -o FILE.bin")
