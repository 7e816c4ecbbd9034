"""A shell on the far side that takes one command after another, so that each costs one round trip."""

import contextlib
import os
import secrets
import select
import threading
import time
from collections.abc import Iterator
from typing import NamedTuple

from retrobench.harness.errors import Crashed, Unreachable
from retrobench.targets.unix.ssh import scripts
from retrobench.targets.unix.ssh.link import FAULTS, LinkLost, SshLink
from retrobench.targets.unix.workspace import OUTPUT_LIMIT, text

SHORT_TIMEOUT = 300  # seconds for anything that is not the user's compiler or program
CHUNK = 1 << 18  # paramiko copies all that is left after each packet


class ShellReply(NamedTuple):
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def text(self) -> str:
        return text(self.stdout)

    @property
    def complaint(self) -> str:
        return text(self.stderr)


class Overdue(LinkLost):
    """The link is alive, and the command has not ended. The shell is no use after this."""

    def __init__(self, name: str, stderr: bytes) -> None:
        super().__init__(f"{name}: its shell has stalled. Check the machine's load and disks.")
        self.stderr = stderr


class Shell:
    """Each reply stands between random marks on both streams, to keep out login noise and show a cut."""

    def __init__(self, link: SshLink, session: str) -> None:
        self._link = link
        self.hop = link.hops[-1]
        self._sending = threading.Lock()
        self._stdout, self._stderr = bytearray(), bytearray()
        with self._faults():
            self._channel = link.start(f"{scripts.SHELL} {session}")

    def await_login(self) -> None:
        """Wait for the login scripts to finish."""
        mark = secrets.token_hex(16).encode()
        try:
            with contextlib.suppress(LinkLost):  # it may have ended already, with its words still unread
                self.send(f"echo {mark.decode()}\n")
            self._read_until(mark + b"\n", b"", 3 * self.hop.silence_limit)
        except LinkLost:
            if not self._channel.get_transport().is_active():
                raise
            said = text((self._stdout + self._stderr)[-300:])
            raise Unreachable(
                f"{self.hop.label}: the login gave no shell. It said: {said or 'nothing'}\n"
                "Its start-up files must not ask or exit. "
                f"Check it with: {self._link.login_command()} echo hello"
            ) from None

    def call(self, script: str, timeout: float) -> ShellReply:
        """Run a script in the background, so that the shell stays free to notice a hang-up."""
        # Until the shell waits for it, the last job may count against a limit on the account's processes.
        ending = ' &\n[ -z "$job" ] || wait $job\njob=$!'
        return self._exchange(f'(\n{script}\n) </dev/null 8<"$mark"', ending, timeout)

    def run_short(self, script: str) -> ShellReply:
        """Run a short script in the shell itself."""
        return self._exchange(f"{{\n{script}\n}} </dev/null", "", SHORT_TIMEOUT)

    def feed(self, script: str, data: bytes) -> ShellReply:
        """Run a last script, with `data` as its input."""
        return self._exchange(f"{{\n{script}\n}}", "; exit", SHORT_TIMEOUT, data)

    def send(self, commands: str) -> None:
        with self._sending, self._faults():
            self._channel.sendall(os.fsencode(commands))

    def hang_up(self, wait: float) -> None:
        """End the shell's input, and give it this long to tidy up."""
        with contextlib.suppress(*FAULTS):
            self._channel.shutdown_write()
            self._channel.status_event.wait(wait)
            self._channel.close()

    def _exchange(self, command: str, ending: str, timeout: float, data: bytes | None = None) -> ShellReply:
        start, end = secrets.token_hex(16), secrets.token_hex(16)
        opening, closing = f"{start}\n".encode(), f"{end}\n".encode()
        self._stdout, self._stderr = bytearray(), bytearray()
        self.send(
            f'{{ echo {start}; echo {start} >&2; {command}; echo " $? {end}"; echo {end} >&2; }}{ending}\n'
        )
        if data is not None:
            self._read_until(opening, opening, timeout)  # until then, the shell might read it as commands
            self._send_input(data, timeout)
        self._read_until(closing, closing, timeout)
        stdout, status, _ = _between(self._stdout, opening, closing).rsplit(b" ", 2)
        return ShellReply(int(status), stdout, _between(self._stderr, opening, closing))

    def _send_input(self, data: bytes, timeout: float) -> None:
        with self._faults():
            self._channel.settimeout(timeout)
            for start in range(0, len(data), CHUNK):
                self._channel.sendall(data[start : start + CHUNK])
            self._channel.shutdown_write()

    def _read_until(self, in_stdout: bytes, in_stderr: bytes, timeout: float) -> None:
        channel = self._channel
        deadline = time.monotonic() + timeout
        streams = [
            (self._stdout, in_stdout, channel.recv_ready, channel.recv),
            (self._stderr, in_stderr, channel.recv_stderr_ready, channel.recv_stderr),
        ]
        found = [not in_stdout, not in_stderr]  # an empty mark is not waited for
        while not all(found):
            ended = bool(channel.closed or channel.eof_received)  # noted first, so nothing is left unread
            for index, (buffer, mark, ready, receive) in enumerate(streams):
                searched = max(0, len(buffer) - len(mark))
                with self._faults():
                    buffer += receive(OUTPUT_LIMIT) if ready() else b""
                found[index] |= buffer.find(mark, searched) >= 0
            if not all(found):
                self._wait(ended, deadline)

    def _wait(self, ended: bool, deadline: float) -> None:
        if ended:
            raise self._lost()
        if len(self._stdout) + len(self._stderr) > OUTPUT_LIMIT:
            self._channel.close()  # or the server would wait for the rest to be read
            raise Crashed(f"it printed over {OUTPUT_LIMIT >> 20} MiB and was stopped. Have it print less.")
        if time.monotonic() > deadline:
            raise Overdue(self.hop.label, bytes(self._stderr[-4000:]).partition(b"\n")[2])
        with contextlib.suppress(OSError):  # closed by another thread, which the next turn sees
            select.select([self._channel], [], [], 0.1)

    @contextlib.contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except FAULTS:
            raise self._lost() from None

    def _lost(self) -> LinkLost:
        return LinkLost(f"{self.hop.label}: the link was lost.\nCheck it with: {self._link.login_command()}")


def _between(buffer: bytearray, opening: bytes, closing: bytes) -> bytes:
    return bytes(buffer[buffer.index(opening) + len(opening) : buffer.index(closing)])
