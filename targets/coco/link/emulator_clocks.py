"""An emulator at full speed has no use for the host's clock. These read its own, at each write to a port."""

import contextlib
import os
import socket
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

from retrobench.harness.errors import Unreachable

LUA = """local marks = io.open("marks", "w")
local space = manager.machine.devices[":maincpu"].spaces["program"]
tap = space:install_write_tap({port}, {port}, "marks", function()
  marks:write(string.format("%d\\n", manager.machine.time:as_ticks(1000000000)))
  marks:flush()
end)
"""
XROAR_TICKS = 14_318_180  # in a second. Its count has 32 bits, and so wraps after five minutes.


class EmulatorClock(ABC):
    marks = 1
    error = 5e-6

    def __init__(self, port: int) -> None:
        self.port = port

    def attach(self, pid: int, held: contextlib.ExitStack) -> None:  # noqa: B027
        """Call this once the emulator is running."""

    @abstractmethod
    def take(self, expected: float) -> list[float]:
        """The times of the marks since the last call."""

    def span(self, arrivals: Sequence[tuple[float, int]], field: float, expected: float) -> float | None:
        times = self.take(expected)
        return times[1] - times[0] if len(times) == 2 else None


class MameClock(EmulatorClock):
    """A Lua script writes the times to a file."""

    def arguments(self, folder: Path, held: contextlib.ExitStack) -> list[str]:
        (folder / "clock.lua").write_text(LUA.format(port=self.port))
        (folder / "marks").touch()
        self._file = held.enter_context((folder / "marks").open("rb", buffering=0))
        return ["-autoboot_script", "clock.lua", "-autoboot_delay", "0"]

    def take(self, expected: float) -> list[float]:
        return [int(nanoseconds) / 1e9 for nanoseconds in self._file.read().split()]


class XroarClock(EmulatorClock):
    """A watchpoint of its GDB stub stops it at each mark, and it is asked the time."""

    def arguments(self, host: str) -> list[str]:
        with socket.create_server((host, 0)) as probe:
            self._address = probe.getsockname()
        return ["-gdb", "-gdb-ip", host, "-gdb-port", str(self._address[1])]

    def attach(self, pid: int, held: contextlib.ExitStack) -> None:
        self._ticks: list[int] = []
        try:
            self._stub = held.enter_context(socket.create_connection(self._address, timeout=30))
            self._stub.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            # The stub needs a lock that XRoar at full speed takes back before another processor can wake.
            with _on_one_processor(pid):
                self._send(b"Z2,%x,1" % self.port)
                self._receive()
            self._send(b"c")
        except OSError as error:
            raise Unreachable(
                f"XRoar's GDB target, which gives its clock, does not answer ({error}). "
                "Use an XRoar that was built with it, or coco-mame."
            ) from None
        self._stub.settimeout(None)
        threading.Thread(target=self._watch, daemon=True).start()

    def take(self, expected: float) -> list[float]:
        ticks, self._ticks = self._ticks, []
        if len(ticks) == 2:
            wraps = round((expected * XROAR_TICKS - (ticks[1] - ticks[0])) / 2**32)
            ticks[1] += wraps * 2**32
        return [each / XROAR_TICKS for each in ticks]

    def _watch(self) -> None:
        with contextlib.suppress(OSError):  # XRoar has gone
            while True:
                self._receive()
                self._send(b"qRcmd," + b"cycles".hex().encode())
                with contextlib.suppress(ValueError, IndexError):  # an older one, which leaves no reading
                    self._ticks.append(int(bytes.fromhex(self._receive().decode()).split()[0]))
                self._send(b"c")

    def _send(self, packet: bytes) -> None:
        self._stub.sendall(b"$%s#%02x" % (packet, sum(packet) & 0xFF))

    def _receive(self) -> bytes:
        heard = b""
        while heard[-3:-2] != b"#":
            byte = self._stub.recv(1)
            if not byte:
                raise ConnectionError("it hung up")
            heard += byte
        return heard.partition(b"$")[2][:-3]


@contextlib.contextmanager
def _on_one_processor(pid: int) -> Iterator[None]:
    allowed = os.sched_getaffinity(pid)

    def allow(processors: set[int]) -> None:
        for thread in Path(f"/proc/{pid}/task").iterdir():
            os.sched_setaffinity(int(thread.name), processors)

    allow({min(allowed)})
    yield
    allow(allowed)
