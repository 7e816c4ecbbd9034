"""A running emulator, as a line to the CoCo inside it."""

import contextlib
import os
import select
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from retrobench.targets.coco.link.line import MOST, WAKE, Upset, last_words

START_UP = 30  # seconds for an emulator to say its first byte
WALL_SHARE = 0.02  # of the wall clock in the line's, so that a deadlocked emulator times out too
CRASHES = (-signal.SIGSEGV, -signal.SIGABRT)  # a runaway job can do this to MAME


@contextlib.contextmanager
def running(argv: Sequence[str], folder: Path, **options: object) -> Iterator[subprocess.Popen[bytes]]:
    """Headless, at home in `folder`, and killed by the kernel if this process dies."""
    env = {name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ}
    env |= {"HOME": str(folder), "SDL_VIDEODRIVER": "dummy", "SDL_AUDIODRIVER": "dummy"}
    tied = ["setpriv", "--pdeathsig", "KILL", "--", *argv]
    child = process.started(tied, cwd=folder, env=env, stdin=subprocess.DEVNULL, **options)
    # The kernel goes by the thread that started the child, so that thread must last as long as it does.
    with ThreadPoolExecutor(1) as parent, contextlib.ExitStack() as stack:
        yield parent.submit(stack.enter_context, child).result()


def cpu_time_of(pid: int) -> float:
    return time.clock_gettime(~pid << 3 | 2)  # the clock that clock_getcpuclockid gives on Linux


class EmulatorLine:
    """Its clock is the emulator's CPU time, so that a busy machine makes no time-out fire early."""

    def __init__(self, argv: Sequence[str], folder: Path, listener: socket.socket) -> None:
        """The emulator must connect to `listener` and speak first."""
        self._name = Path(argv[0]).name
        with contextlib.ExitStack() as stack:
            self._log = stack.enter_context(tempfile.TemporaryFile("w+", errors="replace"))
            self._child = stack.enter_context(running(argv, folder, stdout=self._log, stderr=self._log))
            self._socket = stack.enter_context(self._accept(listener))
            self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._held = stack.pop_all()

    @property
    def pid(self) -> int:
        return self._child.pid

    def now(self) -> float:
        if self._child.poll() is not None:
            raise self._ended()
        with self._watched():
            return cpu_time_of(self._child.pid) + WALL_SHARE * time.monotonic()

    def read(self, timeout: float) -> bytes:
        deadline = self.now() + timeout
        with self._watched():
            while not select.select([self._socket], [], [], WAKE if timeout else 0)[0]:
                if self.now() >= deadline:
                    return b""
            data = self._socket.recv(MOST)
            if data:
                return data
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._child.wait(1)
        raise self._ended()

    def write(self, data: bytes) -> None:
        with self._watched():
            self._socket.sendall(data)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Left to itself, an emulator would spend a whole core on waiting."""
        self._child.send_signal(signal.SIGCONT)
        try:
            yield
        finally:
            self._child.send_signal(signal.SIGSTOP)

    def close(self) -> None:
        self._held.close()

    def _accept(self, listener: socket.socket) -> socket.socket:
        """The first caller to speak: every MAME on this machine calls the Becker port, in use or not."""
        callers: list[socket.socket] = []
        deadline = self.now() + START_UP
        try:
            while self.now() < deadline:
                for ready in select.select([listener, *callers], [], [], WAKE)[0]:
                    if ready is listener:
                        callers.append(listener.accept()[0])
                        continue
                    callers.remove(ready)
                    with ready, contextlib.suppress(ConnectionError):
                        if ready.recv(1, socket.MSG_PEEK):
                            return ready.dup()
        finally:
            for caller in callers:
                caller.close()
        raise self._failure("started, but its CoCo said nothing")

    @contextlib.contextmanager
    def _watched(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # ValueError: closed by another thread
            raise self._failure(f"was lost ({error})") from None

    def _ended(self) -> Unreachable:
        status = self._child.returncode
        return self._failure("hung up" if status is None else f"ended with status {status}")

    def _failure(self, what: str) -> Unreachable:
        said = ""
        with contextlib.suppress(ValueError):  # likewise
            self._log.seek(0)
            said = self._log.read()
        kind = Upset if self._child.returncode in CRASHES else Unreachable
        return kind(
            f"{self._name} {what}.{last_words(said)}\nCheck it and its ROMs with `lab check`.", log=said
        )
