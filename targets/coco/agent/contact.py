"""Waiting for the agent, while serving the disk that HDB-DOS loads it from."""

import time

from retrobench.targets.coco.agent import protocol
from retrobench.targets.coco.link import drivewire
from retrobench.targets.coco.link.line import Line

KEPT = 16  # bytes, enough for a beacon that arrives in pieces
# Switching a CoCo on or resetting it makes a low pulse or two, each of which reads as one of these bytes.
GLITCHES, MOST_GLITCHES = b"\x80\xc0\xe0\xf0\xf8\xfc\xfe", 8
IDLE = b"\x00\xff"  # a line that is held low, and the shortest of pulses


class Listener:
    """It never speaks first: HDB-DOS gives up a sector if a stray byte upsets its framing."""

    def __init__(self, line: Line, disk: bytes) -> None:
        self._line = line
        self._heard = b""
        self.server = drivewire.Server(disk)
        self._glitches = self._others = 0

    @property
    def heard_more_than_glitches(self) -> bool:
        return self._others > 0 or self._glitches > MOST_GLITCHES

    def beacon(self, seconds: float, request: bytes = b"") -> int | None:
        """The number in the agent's next beacon, or None if there was none for this long.

        Each new sector that the CoCo reads starts the wait afresh. `request` has been heard already."""
        with self._line.in_use():
            if request:
                self._serve(request)
            deadline, visited = self._line.now() + seconds, len(self.server.visited)
            while self._line.now() < deadline:
                data = self._line.read(drivewire.SILENCE)
                self._glitches += sum(byte in GLITCHES for byte in data)
                self._others += len(data.translate(None, GLITCHES + IDLE))
                self._heard = self._heard[-KEPT:] + data
                number = protocol.find_beacon(self._heard)
                if number is not None:
                    self._heard = b""
                    return number
                self._serve(data)
                if len(self.server.visited) > visited:
                    deadline, visited = self._line.now() + seconds, len(self.server.visited)
        return None

    def _serve(self, data: bytes) -> None:
        if not data:
            self.server.drop_request()
        reply = self.server.feed(data)
        if reply:
            time.sleep(drivewire.TURNAROUND)
            self._line.write(reply)
