"""The host's side of the agent's protocol. docs/coco.md has the frames.

Requests are numbered, and the agent carries out only the one that comes next. Whenever the line is silent
it sends a beacon: an empty reply to the last request that it carried out. So a lost request or reply shows
by itself, at the CoCo's own pace, and sending a request again is always safe.
"""

import binascii
import re
import struct
import time
from collections.abc import Callable

from retrobench.harness.errors import Unreachable
from retrobench.targets.coco.link.line import Line, Upset

MARK = 0xB5  # starts every frame; no DriveWire operation has this code
READ, WRITE, FILL, CALL, POKE = 1, 2, 3, 4, 5
WHERE = 0xFFFF  # a READ of this address gives the agent's own

LEAD = b"\xff" * 5 + bytes([MARK])  # idle bytes, which give the agent time to turn round or check a request
REQUEST = struct.Struct(">HBHHH")  # number, operation, address, size, the data's CRC
REPLY = struct.Struct(">BHH")  # MARK, number, size
BEACON = re.compile(rb"(?=%c(..)\0\0)" % MARK, re.DOTALL)
# DriveWire's request for a sector of the first disk, unless it is only a part of a beacon.
SECTOR_REQUEST = re.compile(rb"(?<!%c.)\xd2\0\0[\0-\2].\Z" % MARK, re.DOTALL)
OVERHEAD = 2 * len(LEAD) + REQUEST.size + 2  # of a WRITE

SMALLEST_BLOCK, FIRST_BLOCK, LARGEST_BLOCK = 32, 2000, 4000  # the CRC is at its strongest up to 4,093 bytes
KEPT = 2 * LARGEST_BLOCK  # of the bytes heard, while waiting for a reply
PATIENCE = 5  # seconds without a reply or a beacon
ATTEMPTS = 20  # at the least; an emulator gets through more of them within PATIENCE


class Silence(Unreachable):
    """Neither a reply nor a beacon came."""


class Refused(Unreachable):
    """The agent can be heard, but does not take a request."""


def crc(data: bytes) -> int:
    return binascii.crc_hqx(data, 0xFFFF)


def signed(frame: bytes) -> bytes:
    return frame + crc(frame).to_bytes(2)


def reply(number: int, data: bytes = b"") -> bytes:
    return signed(REPLY.pack(MARK, number, len(data)) + data)


def find_beacon(heard: bytes) -> int | None:
    """The number in the last whole beacon."""
    numbers = [int.from_bytes(number) for number in BEACON.findall(heard)]
    return next((number for number in reversed(numbers) if reply(number) in heard), None)


class AgentLink:
    """A conversation with an agent whose beacon said `number`. After an error, start a new one."""

    def __init__(self, line: Line, number: int, largest_block: int = LARGEST_BLOCK) -> None:
        self._line = line
        self._number = number
        self._largest_block = largest_block
        self._block = min(FIRST_BLOCK, largest_block)
        self._arrivals: list[tuple[float, bytes]] = []
        self.retries = 0
        self.serve_disk: Callable[[bytes], object] = lambda _request: None  # for a reset during a job

    def read(self, address: int, length: int) -> bytes:
        data = b""
        while len(data) < length:
            data += self._ask(READ, address + len(data), length - len(data))
        return data

    def write(self, address: int, data: bytes) -> None:
        sent = 0
        while sent < len(data):
            sent += len(self._ask(WRITE, address + sent, len(data) - sent, data[sent:]))

    def fill(self, address: int, length: int, value: int) -> None:
        """`length` is a multiple of 8."""
        self._ask(FILL, address, length, value=value)

    def poke(self, address: int, value: int) -> None:
        """Write a byte that need not read back, as to a port."""
        self._ask(POKE, address, value=value)

    def call(self, address: int, seconds: float = 0, silence: float | None = None) -> list[tuple[float, int]]:
        """Call a routine that may last `seconds`, and be silent for `silence` of them.

        Gives each byte that came before the reply, with the time at which it came."""
        self._ask(CALL, address, seconds=seconds, silence=seconds if silence is None else silence)
        heard = b"".join(data for _, data in self._arrivals)
        times = [when for when, data in self._arrivals for _ in data]
        beacon = reply(self._number - 1 & 0xFFFF)
        start = heard.rindex(beacon) + len(beacon) if beacon in heard else 0
        end = heard.find(reply(self._number), start)
        return list(zip(times[start:end], heard[start:end], strict=True))

    def _ask(
        self,
        operation: int,
        address: int,
        size: int = 0,
        data: bytes = b"",
        value: int = 0,
        seconds: float = 0,
        silence: float = 0,
    ) -> bytes:
        """Gives the bytes read or written, which are at most one block.

        Long blocks are faster, but short ones get through noise, so each retry halves the block.
        Whichever attempt at a WRITE the agent took, the last and shortest was a part of it."""
        self._number = (self._number + 1) & 0xFFFF
        self._arrivals = []
        with self._line.in_use():
            give_up, attempts = self._line.now() + PATIENCE, 0
            while attempts < ATTEMPTS or self._line.now() < give_up:
                if operation in (READ, WRITE):
                    size, data = min(size, self._block), data[: self._block]
                fields = self._number, operation, address, size, crc(data) if data else value
                request = LEAD + signed(REQUEST.pack(*fields)) + (LEAD + data if data else b"")
                answer = self._attempt(request, size if operation == READ else 0, seconds, silence)
                if answer is not None:
                    if size == self._block and not attempts:
                        self._block = min(2 * size, self._largest_block)
                    return answer or data
                attempts += 1
                self.retries += 1
                self._block = max(self._block // 2, SMALLEST_BLOCK)
        if operation != READ:  # the agent never took it, and still waits for this number
            self._number = (self._number - 1) & 0xFFFF
        raise Refused(
            f"the agent can be heard, but one request failed {attempts} times in a row. "
            "Check the wire to the CoCo's pin 2, and the ground; a CoCo 1 needs 38400 baud."
        )

    def _attempt(self, request: bytes, size: int, seconds: float, silence: float) -> bytes | None:
        """Gives the reply's `size` bytes, or None when beacons show that it or the request was lost."""
        done, before = self._number, (self._number - 1) & 0xFFFF
        self._line.read(0)  # old beacons
        self._line.write(request)
        deadline, heard = self._line.now() + seconds + PATIENCE, b""
        while True:
            left = min(deadline - self._line.now(), silence + PATIENCE)
            arrived = self._line.read(max(left, 0))
            self._arrivals.append((time.clock_gettime(time.CLOCK_MONOTONIC_RAW), arrived))
            heard = heard[-KEPT:] + arrived
            answer = _find_reply(heard, done, size)
            if answer is not None:
                return answer
            # One beacon may have crossed with the request.
            if reply(done) in heard or heard.count(reply(before)) > 1:
                return None
            sector_request = SECTOR_REQUEST.search(heard) if seconds else None
            if sector_request:  # HDB-DOS asks only once, so it must be served at once
                self.serve_disk(sector_request[0])
            if sector_request or find_beacon(heard) not in (None, before):
                raise Upset("the CoCo restarted in the middle of a job. Check its power, and run again.")
            if left <= 0 or not arrived:
                raise Silence("the CoCo stopped answering. Check its cable and power, then press its reset.")


def _find_reply(heard: bytes, number: int, size: int) -> bytes | None:
    for match in re.finditer(re.escape(REPLY.pack(MARK, number, size)), heard):
        data = heard[match.end() : match.end() + size]
        if len(data) == size and heard.startswith(reply(number, data), match.start()):
            return data
    return None
