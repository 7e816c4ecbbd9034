"""One login to a machine: its connection, its lock and its private folder."""

import contextlib
import itertools
import logging
import posixpath
import random
import secrets
import threading
from shlex import quote

from retrobench.harness.errors import Unreachable
from retrobench.targets.unix.ssh import scripts
from retrobench.targets.unix.ssh.link import LinkLost, SshLink
from retrobench.targets.unix.ssh.route import Hop
from retrobench.targets.unix.ssh.settings import SshSettings
from retrobench.targets.unix.ssh.shell import Shell
from retrobench.targets.unix.ssh.store import RemoteStore

log = logging.getLogger(__name__)


def lease_seconds(hop: Hop) -> int:
    """How often the far side looks for a heartbeat. It ends a session that has sent none since."""
    return max(2, round(3 * hop.silence_limit))


class Session:
    """Call `connect`, `lock` and `enter`, in that order. `close` may come at any time, from any thread."""

    shell: Shell
    store: RemoteStore

    def __init__(self, hops: list[Hop], settings: SshSettings) -> None:
        self.name = hops[-1].label
        self.settings = settings
        self.link = SshLink(hops)
        self._id = f"session-{secrets.token_hex(6)}"
        self._lease = lease_seconds(hops[-1])
        self._closed = threading.Event()

    def connect(self) -> None:
        try:
            self.link.open()
            self.shell = Shell(self.link, self._id)
        finally:
            if self._closed.is_set():  # `close` came before there was anything to close
                self.close()
        self.shell.await_login()
        self.shell.send(scripts.FUNCTIONS)

    def lock(self, evict: str) -> None:
        """Wait for the machine's lock. `evict` is from `enter` in our last session, which may hold it."""
        if evict:
            self.shell.run_short(f"evict {evict}")
        for tries in itertools.count(1):
            holder = self._require("claim", "take the lock", "Make room in /tmp, or check its permissions.")
            if not holder:
                return
            if tries == 3:
                log.warning("%s: waiting for another run (process %s there) to finish.", self.name, holder)
            self._closed.wait(min(tries, 25) * random.uniform(0.05, 0.2))  # random, to break ties

    def enter(self) -> str:
        """Make the private folder. Returns what `lock` needs to end this session from a later one."""
        work_dir = self.settings.work_dir
        path = work_dir.removeprefix("~/") if work_dir != "~" else "."
        parent = quote(path) if posixpath.isabs(path) else f'"$HOME"/{quote(path)}'
        script = f'enter {parent} {self.settings.keep_days} {self._lease} && echo "$! $folder"'
        answer = self._require(script, f"make a folder in {work_dir}", "Make room there, or set work_dir.")
        watcher, _, folder = answer.partition(" ")
        self.store = RemoteStore(self.link, self.shell, folder, self._id)
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        return f"{watcher} {self._id}"

    def close(self) -> None:
        self._closed.set()
        if hasattr(self, "shell"):
            self.shell.hang_up(wait=5)
        self.link.close()

    def _require(self, script: str, aim: str, remedy: str) -> str:
        reply = self.shell.run_short(script)
        if reply.status:
            raise Unreachable(f"{self.name}: cannot {aim}: {reply.complaint}\n{remedy}")
        return reply.text

    def _send_heartbeats(self) -> None:
        with contextlib.suppress(LinkLost):
            while not self._closed.wait(self._lease / 6):
                self.shell.send("beat 2>/dev/null\n")
