"""The host's side of the agent's protocol. docs/coco.md has the frames.

Requests are numbered, and the agent carries out only the one that comes next. Whenever the line is silent
it sends a beacon: an empty reply to the last request that it carried out. So a lost request or reply shows
by itself, at the CoCo's own pace, and sending a request again is always safe.
"""

import binascii
import re
import struct

from retrobench.harness.errors import Unreachable
from retrobench.targets.coco.link.line import Line, Upset

MARK = 0xB5  # starts every frame; no DriveWire operation has this code
READ, WRITE, CLEAR, CALL = 1, 2, 3, 4

LEAD = b"\xff" * 5 + bytes([MARK])  # idle bytes, which give the agent time to turn round or check a request
REQUEST = struct.Struct(">HBHHH")  # number, operation, address, size, the data's CRC
REPLY = struct.Struct(">BHH")  # MARK, number, size
BEACON = re.compile(rb"(?=%c(..)\0\0)" % MARK, re.DOTALL)
OVERHEAD = 2 * len(LEAD) + REQUEST.size + 2  # of a WRITE

SMALLEST_BLOCK, FIRST_BLOCK, LARGEST_BLOCK = 32, 2000, 4000  # the CRC is at its strongest up to 4,093 bytes
KEPT = 2 * LARGEST_BLOCK  # of the bytes heard, while waiting for a reply
PATIENCE = 5  # seconds without a reply or a beacon
ATTEMPTS = 20  # at the least; an emulator gets through more of them within PATIENCE


class Silence(Unreachable):
    """Neither a reply nor a beacon came."""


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

    def __init__(
        self, line: Line, number: int, largest_block: int = LARGEST_BLOCK, silent_share: float = 1
    ) -> None:
        """The agent may be silent for `silent_share` of a job's time, and PATIENCE more."""
        self._line = line
        self._silent_share = silent_share
        self._number = number
        self._largest_block = largest_block
        self._block = min(FIRST_BLOCK, largest_block)
        self.retries = 0

    def read(self, address: int, length: int) -> bytes:
        data = b""
        while len(data) < length:
            data += self._ask(READ, address + len(data), length - len(data))
        return data

    def write(self, address: int, data: bytes) -> None:
        sent = 0
        while sent < len(data):
            sent += len(self._ask(WRITE, address + sent, len(data) - sent, data[sent:]))

    def clear(self) -> None:
        self._ask(CLEAR)

    def call(self, seconds: float) -> None:
        """Run the job that has been written to the agent, which may last this long."""
        self._ask(CALL, seconds=seconds)

    def _ask(
        self, operation: int, address: int = 0, size: int = 0, data: bytes = b"", seconds: float = 0
    ) -> bytes:
        """Gives the bytes read or written, which are at most one block.

        Long blocks are faster, but short ones get through noise, so each retry halves the block.
        Whichever attempt at a WRITE the agent took, the last and shortest was a part of it."""
        self._number = (self._number + 1) & 0xFFFF
        with self._line.in_use():
            give_up, attempts = self._line.now() + PATIENCE, 0
            while attempts < ATTEMPTS or self._line.now() < give_up:
                size, data = min(size, self._block), data[: self._block]
                request = LEAD + signed(REQUEST.pack(self._number, operation, address, size, crc(data)))
                request += LEAD + data if data else b""
                answer = self._attempt(request, size - len(data), seconds)
                if answer is not None:
                    if size == self._block and not attempts:
                        self._block = min(2 * size, self._largest_block)
                    return answer or data
                attempts += 1
                self.retries += 1
                self._block = max(self._block // 2, SMALLEST_BLOCK)
        raise Unreachable(
            f"the agent can be heard, but one request failed {attempts} times in a row. "
            "Check the wire to the CoCo's pin 2, and the ground; a CoCo 1 needs 38400 baud."
        )

    def _attempt(self, request: bytes, size: int, seconds: float) -> bytes | None:
        """Gives the reply's `size` bytes, or None when beacons show that it or the request was lost."""
        done, before = self._number, (self._number - 1) & 0xFFFF
        self._line.read(0)  # old beacons
        self._line.write(request)
        deadline, heard = self._line.now() + seconds + PATIENCE, b""
        while True:
            left = min(deadline - self._line.now(), seconds * self._silent_share + PATIENCE)
            arrived = self._line.read(max(left, 0))
            heard = heard[-KEPT:] + arrived
            answer = _find_reply(heard, done, size)
            if answer is not None:
                return answer
            # One beacon may have crossed with the request.
            if reply(done) in heard or heard.count(reply(before)) > 1:
                return None
            if find_beacon(heard) not in (None, before):
                raise Upset("the CoCo restarted in the middle of a job. Check its power, and run again.")
            if left <= 0 or not arrived:
                raise Silence("the CoCo stopped answering. Check its cable and power, then press its reset.")


def _find_reply(heard: bytes, number: int, size: int) -> bytes | None:
    for match in re.finditer(re.escape(REPLY.pack(MARK, number, size)), heard):
        data = heard[match.end() : match.end() + size]
        if len(data) == size and heard.startswith(reply(number, data), match.start()):
            return data
    return None
