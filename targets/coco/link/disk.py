"""Writing Disk BASIC disk images: 35 tracks of 18 sectors, with no header."""

import math
import struct
from collections.abc import Sequence
from typing import NamedTuple

SECTOR = 256
TRACK = 18 * SECTOR
SIZE = 35 * TRACK
GRANULE = TRACK // 2  # files are made of these
GRANULES = 68  # track 17 has none: it holds the table of granules and the directory
TABLE = 17 * TRACK + SECTOR
DIRECTORY = TABLE + SECTOR

FREE = 0xFF
LAST = 0xC0  # in the table, plus the sectors used, for a file's last granule
ENTRY = struct.Struct(">8s3sBBBH16x")  # name, extension, kind, text flag, first granule, last sector's bytes
BASIC, MACHINE_CODE = 0, 2


class File(NamedTuple):
    name: str  # up to 8 capitals, a dot and up to 3 more
    data: bytes  # not empty
    kind: int
    text: bool = False


def write(files: Sequence[File]) -> bytes:
    """The files must fit."""
    image = bytearray([FREE]) * SIZE
    image[TABLE + GRANULES : DIRECTORY] = bytes(SECTOR - GRANULES)
    first = 0
    for index, file in enumerate(files):
        name, extension = file.name.encode().split(b".")
        entry = (name.ljust(8), extension.ljust(3), file.kind, 0xFF if file.text else 0, first)
        ENTRY.pack_into(image, DIRECTORY + index * ENTRY.size, *entry, (len(file.data) - 1) % SECTOR + 1)
        first = _store(image, file.data, first)
    return bytes(image)


def _store(image: bytearray, data: bytes, granule: int) -> int:
    """Fill granules from this one on. Gives the next free one."""
    for start in range(0, len(data), GRANULE):
        if granule == GRANULES:
            raise ValueError("the disk is full")
        piece = data[start : start + GRANULE]
        offset = granule * GRANULE + (TRACK if granule >= GRANULES // 2 else 0)
        image[offset : offset + len(piece)] = piece
        more = start + GRANULE < len(data)
        image[TABLE + granule] = granule + 1 if more else LAST + math.ceil(len(piece) / SECTOR)
        granule += 1
    return granule
