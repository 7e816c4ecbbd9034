"""A DriveWire server with one disk, in drive 0. It turns bytes into replies, and does no I/O itself."""

import time
from collections.abc import Generator

from retrobench.targets.coco.link.disk import SECTOR

SILENCE = 0.25  # seconds after which an unfinished request is dropped
TURNAROUND = 0.002  # seconds to wait before a reply: a CoCo has no buffer, and must first start listening

OK, BAD_CHECKSUM, READ_ERROR, WRITE_ERROR, NOT_READY = 0, 0xF3, 0xF4, 0xF5, 0xF6

READ, REREAD, READEX, REREADEX, WRITE, REWRITE = 0x52, 0x72, 0xD2, 0xF2, 0x57, 0x77
DWINIT, TIME, MOUNT_OBJECT, CREATE_OBJECT = 0x5A, 0x23, 0x01, 0x02
SERREAD, SERWRITEM, SERSETSTAT = 0x43, 0x64, 0xC4
SET_DESCRIPTOR, DESCRIPTOR_SIZE = 0x28, 26

# The bytes that follow each operation that needs no reply. Any other byte is skipped by itself,
# which also serves for NOP, INIT, TERM, PRINTFLUSH and the three RESETs.
ARGUMENTS = {
    **dict.fromkeys([0x45, 0xC5, 0x50, *range(0x80, 0x90)], 1),  # SERINIT, SERTERM, PRINT, FASTWRITE
    **dict.fromkeys([0x47, 0x53, 0x44, 0xC3, 0x63], 2),  # GETSTAT, SETSTAT, SERGETSTAT, SERWRITE, SERREADM
}

Steps = Generator[int, bytes, None]  # yields how many bytes it needs next, and is sent them


def checksum(sector: bytes) -> bytes:
    return sum(sector).to_bytes(2)


class Server:
    """What is written changes the server's copy of the disk, and no file."""

    def __init__(self, disk: bytes) -> None:
        self.disk = bytearray(disk)
        self.sectors_sent = 0
        self.sectors_read = 0  # with a checksum that the CoCo confirmed
        self.visited: set[int] = set()  # the places of those sectors
        self.absent: tuple[int, int] | None = None  # the last drive and sector asked for that is not here
        self._heard = bytearray()
        self._reply = bytearray()
        self.drop_request()

    def drop_request(self) -> None:
        """Call this after SILENCE."""
        self._heard.clear()
        self._steps = self._serve()
        self._needed = next(self._steps)

    def feed(self, data: bytes) -> bytes:
        """Take bytes from the CoCo, in pieces of any size. Gives what to send back."""
        self._heard += data
        while len(self._heard) >= self._needed:
            piece = bytes(self._heard[: self._needed])
            del self._heard[: self._needed]
            self._needed = self._steps.send(piece)
        reply, self._reply = self._reply, bytearray()
        return bytes(reply)

    def _serve(self) -> Steps:
        while True:
            (operation,) = yield 1
            if operation in (READEX, REREADEX):
                yield from self._read_extended()
            elif operation in (READ, REREAD):
                yield from self._read()
            elif operation in (WRITE, REWRITE):
                yield from self._write()
            else:
                yield from self._other(operation)

    def _read_extended(self) -> Steps:
        status, place = self._find((yield 4), READ_ERROR)
        sector = bytes(self.disk[place]) if status == OK else bytes(SECTOR)
        self._reply += sector
        self.sectors_sent += status == OK
        if (yield 2) != checksum(sector) and status == OK:
            status = BAD_CHECKSUM
        if status == OK:
            self.sectors_read += 1
            self.visited.add(place.start)
        self._reply.append(status)

    def _read(self) -> Steps:
        status, place = self._find((yield 4), READ_ERROR)
        self._reply.append(status)
        if status == OK:
            sector = bytes(self.disk[place])
            self._reply += checksum(sector) + sector

    def _write(self) -> Steps:
        status, place = self._find((yield 4), WRITE_ERROR)
        sector = yield SECTOR
        if (yield 2) != checksum(sector):
            status = BAD_CHECKSUM
        if status == OK:
            self.disk[place] = sector
        self._reply.append(status)

    def _other(self, operation: int) -> Steps:
        if operation == TIME:
            now = time.localtime()
            self._reply += bytes([now.tm_year - 1900, *now[1:6]])
        elif operation == DWINIT:
            yield 1
            self._reply.append(0)  # this server's capabilities
        elif operation == SERREAD:
            self._reply += bytes(2)  # no channel has anything to say
        elif operation in (MOUNT_OBJECT, CREATE_OBJECT):
            yield (yield 1)[0]
            self._reply.append(0)  # there is no such object
        elif operation == SERWRITEM:
            yield (yield 2)[1]
        elif operation == SERSETSTAT:
            if (yield 2)[1] == SET_DESCRIPTOR:
                yield DESCRIPTOR_SIZE
        else:
            yield ARGUMENTS.get(operation, 0)

    def _find(self, request: bytes, beyond_the_end: int) -> tuple[int, slice]:
        """The status for a drive and sector number, and the sector's place in the disk."""
        drive, start = request[0], int.from_bytes(request[1:]) * SECTOR
        status = OK
        if drive or start >= len(self.disk):
            status = NOT_READY if drive else beyond_the_end
            self.absent = drive, start // SECTOR
        return status, slice(start, start + SECTOR)
