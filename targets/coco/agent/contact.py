"""Waiting for the agent, while serving the disk that HDB-DOS loads it from."""

import time

from retrobench.targets.coco.agent import protocol
from retrobench.targets.coco.link import drivewire
from retrobench.targets.coco.link.line import Line

KEPT = 16  # bytes, enough for a beacon that arrives in pieces
GLITCHES = b"\x00\xf8\xfe\xff"  # what switching a CoCo on or resetting it may put on the line


class Listener:
    """It never speaks first: HDB-DOS gives up a sector if a stray byte upsets its framing."""

    def __init__(self, line: Line, disk: bytes) -> None:
        self._line = line
        self._heard = b""
        self.server = drivewire.Server(disk)
        self.heard_more_than_glitches = False

    def beacon(self, seconds: float) -> int | None:
        """The number in the agent's next beacon, or None if there was none for this long."""
        with self._line.in_use():
            deadline = self._line.now() + seconds
            while self._line.now() < deadline:
                data = self._line.read(drivewire.SILENCE)
                self.heard_more_than_glitches |= bool(data.strip(GLITCHES))
                self._heard = self._heard[-KEPT:] + data
                number = protocol.find_beacon(self._heard)
                if number is not None:
                    self._heard = b""
                    return number
                self._serve(data)
        return None

    def _serve(self, data: bytes) -> None:
        if not data:
            self.server.drop_request()
        reply = self.server.feed(data)
        if reply:
            time.sleep(drivewire.TURNAROUND)
            self._line.write(reply)
