"""A stream of bytes to and from a CoCo, and the one that pyserial opens."""

import contextlib
import errno
import termios
import time
from collections.abc import Iterator
from typing import Protocol

import serial

from retrobench.harness.errors import Unreachable

WAKE = 0.05  # seconds between looks at the clock while nothing arrives
MOST = 4096  # bytes in one read
STUCK = 10  # seconds after which a port that takes no more bytes is given up


class Upset(Unreachable):
    """The far end restarted or crashed. While a job runs, that is put down to the job."""


class Line(Protocol):
    """Its methods raise `Unreachable` when the line itself has failed."""

    def now(self) -> float:
        """The clock, in seconds, that time-outs on this line go by."""

    def read(self, timeout: float) -> bytes:
        """What has arrived, as soon as anything has. Empty after `timeout`."""

    def write(self, data: bytes) -> None: ...

    def in_use(self) -> contextlib.AbstractContextManager[None]:
        """Surrounds each conversation. Outside one, an emulator stands still."""


class SerialLine:
    """A device, or any other URL that pyserial knows."""

    def __init__(self, url: str, baud: int) -> None:
        self._url = url
        device = "://" not in url
        try:
            self._port = serial.serial_for_url(
                url, baud, timeout=WAKE, write_timeout=STUCK if device else None, exclusive=True
            )
        except (OSError, ValueError, termios.error) as error:
            raise Unreachable(_why_not_open(url, error)) from None
        if device:
            with contextlib.suppress(ValueError):  # only some adapters hold bytes back, or know this call
                self._port.set_low_latency_mode(True)

    def now(self) -> float:
        return time.monotonic()

    def read(self, timeout: float) -> bytes:
        deadline = self.now() + timeout
        with self._watched():
            data = b""
            while not data and self.now() < deadline:
                data = self._port.read(1)
            while len(data) < MOST and self._port.in_waiting:
                data += self._port.read(self._port.in_waiting)
            return data

    def write(self, data: bytes) -> None:
        with self._watched():
            self._port.write(data)

    def in_use(self) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def set_baud(self, baud: int) -> None:
        with self._watched():
            self._port.baudrate = baud

    def close(self) -> None:
        self._port.close()

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except (OSError, TypeError, termios.error) as error:  # TypeError: closed by another thread
            raise Unreachable(
                f"{self._url} stopped working ({error}). "
                "Check that the adapter is still plugged in, and that no other program is reading it."
            ) from None


def last_words(said: str) -> str:
    """For a message about a program that failed: the last line that it printed, if any."""
    return "".join(f" It said: {line}" for line in said.strip().splitlines()[-1:])


def _why_not_open(url: str, error: Exception) -> str:
    match getattr(error, "errno", None):
        case errno.ENOENT | errno.ENODEV | errno.ENXIO:
            return (
                f"there is no serial adapter at {url}. "
                "Plug it in, or find it with `ls /dev/serial/by-id` and set port in lab.toml."
            )
        case errno.EACCES | errno.EPERM:
            return (
                f"you have no permission to open {url}. "
                "Run `sudo usermod -aG dialout $USER`, then log in again."
            )
        case errno.EBUSY | errno.EAGAIN:
            return (
                f"{url} is in use by another program, perhaps a terminal or a DriveWire server. "
                f"Find it with `fuser -v {url}` and close it."
            )
        case _:
            return f"{url} could not be opened as a serial port ({error}). Check port in lab.toml."
