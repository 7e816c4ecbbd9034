"""The workspace on an SSH target. It starts a new session when the link drops."""

import contextlib
import logging
import posixpath
import shlex
import socket
import threading
from collections.abc import Callable, Mapping, Sequence
from subprocess import CompletedProcess
from typing import TypeVar

from retrobench.harness.errors import Crashed, TimedOut, Unreachable
from retrobench.harness.system.locks import lock_machine
from retrobench.targets.unix.ssh import route
from retrobench.targets.unix.ssh.link import ConnectionRefused, LinkLost
from retrobench.targets.unix.ssh.session import Session
from retrobench.targets.unix.ssh.settings import SshSettings
from retrobench.targets.unix.ssh.shell import Overdue
from retrobench.targets.unix.ssh.store import stored
from retrobench.targets.unix.workspace import text

log = logging.getLogger(__name__)
T = TypeVar("T")

PAUSES = (0, 1, 3)  # seconds before each new try


class SshWorkspace:
    """Connects on first use. When a session ends, its folders are removed and `on_wipe` is called."""

    def __init__(self, name: str, settings: SshSettings, on_wipe: Callable[[], None]) -> None:
        self.name = name
        self.settings = settings
        self._on_wipe = on_wipe
        self._session: Session | None = None
        self._last_session = ""  # from `Session.enter`
        self._given_up: Unreachable | None = None
        self._closed = threading.Event()
        self._changing = threading.Lock()
        self._own_lock = contextlib.ExitStack()

    def session(self) -> Session:
        if self._given_up:
            raise Unreachable(str(self._given_up))
        try:
            return self._session or self._begin()
        except Unreachable as error:
            self.wipe()
            if isinstance(error, ConnectionRefused) and self._last_session:  # it was there a moment ago
                raise LinkLost(str(error)) from None
            if not isinstance(error, LinkLost):
                self._given_up = error
            raise

    def retrying(self, step: Callable[[], T]) -> T:
        """Run `step`, and run it again from its start if the link drops."""
        for pause in PAUSES:
            with contextlib.suppress(LinkLost):
                return step()
            self.wipe()
            if not self._closed.is_set():
                log.warning("%s: the link dropped; trying again.", self.name)
            self._closed.wait(pause)
        try:
            return step()
        except LinkLost as error:
            self._given_up = error
            raise

    def put(self, folder: str, files: Mapping[str, bytes]) -> None:
        session = self.session()
        session.store.ship(files.values())
        paths = {posixpath.join("run", folder, name): stored(content) for name, content in files.items()}
        folders = {f"run/{folder}", *map(posixpath.dirname, paths)}
        steps = [f"mkdir -p {shlex.quote(each)}" for each in sorted(folders)]
        steps += [f"cp -f {source} {shlex.quote(path)}" for path, source in paths.items()]
        session.store.write(steps)

    def run(self, argv: Sequence[str], folder: str, timeout: float) -> CompletedProcess[bytes]:
        script = f"cd {shlex.quote(f'run/{folder}')} && exec {shlex.join(argv)}"
        try:
            return CompletedProcess(argv, *self.session().shell.call(script, timeout))
        except Overdue as overdue:
            self.wipe()
            raise TimedOut(f"it was stopped after {timeout:g} s.", log=text(overdue.stderr)) from None
        except Crashed:
            self.wipe()
            raise

    def wipe(self) -> None:
        """End the session, and with it all that it started."""
        with self._changing:
            session, self._session = self._session, None
            if session:
                session.close()
            self._own_lock.close()
        self._on_wipe()

    def close(self) -> None:
        self._closed.set()
        self.wipe()

    def _begin(self) -> Session:
        hops = route.resolve(self.name, self.settings)
        with self._changing:
            if self._closed.is_set():
                raise Unreachable(f"{self.name} is closed. Open it before building or running.")
            session = self._session = Session(hops, self.settings)
        session.connect()
        session.lock(evict=self._last_session)
        if session.shell.run_short("uname -n").text == socket.gethostname():  # `host` under another name
            self._own_lock.callback(lock_machine(socket.gethostname()).release)
        self._last_session = session.enter()
        return session
