"""One stay on a machine: its connection, its lock and its private folder."""

import contextlib
import logging
import posixpath
import random
import threading
from shlex import quote

from retrobench.harness.errors import Unreachable
from retrobench.targets.unix.ssh import scripts
from retrobench.targets.unix.ssh.link import Link, LinkLost
from retrobench.targets.unix.ssh.route import Hop
from retrobench.targets.unix.ssh.settings import SshSettings
from retrobench.targets.unix.ssh.shell import Shell
from retrobench.targets.unix.ssh.store import Store

log = logging.getLogger(__name__)


class Session:
    """Call `connect`, `lock` and `enter`, in that order. `close` may come at any time, from any thread."""

    shell: Shell
    store: Store

    def __init__(self, hops: list[Hop], settings: SshSettings) -> None:
        self.name = hops[-1].label
        self.settings = settings
        self.link = Link(hops)
        self._lease = max(2, round(3 * hops[-1].patience))  # seconds
        self._closed = threading.Event()

    def connect(self) -> None:
        try:
            self.link.open()
            self.shell = Shell(self.link)
        finally:
            if self._closed.is_set():  # `close` came before there was anything to close
                self.close()
        self.shell.greet()
        self.shell.send(scripts.FUNCTIONS)

    def lock(self, evict: str) -> None:
        """Wait for the machine. `evict` is the watcher of our last session, which may not know it is over."""
        if evict:
            self.shell.chore(f"ours {evict} && kill -HUP {evict}")
        tries = 0
        while holder := self._must("claim", "take the lock", "Make room in /tmp, or check its permissions."):
            tries += 1
            if tries == 3:
                log.warning("%s: waiting for another run (process %s there) to finish.", self.name, holder)
            self._closed.wait(min(tries, 25) * random.uniform(0.05, 0.2))  # at random, so that ties break

    def enter(self) -> str:
        """Make the private folder. Returns the watcher: a process that ends the session on SIGHUP."""
        work_dir = self.settings.work_dir
        path = work_dir.removeprefix("~/") if work_dir != "~" else "."
        parent = quote(path) if posixpath.isabs(path) else f'"$HOME"/{quote(path)}'
        script = f'enter {parent} {self.settings.keep_days} {self._lease} && echo "$! $folder"'
        answer = self._must(script, f"make a folder in {work_dir}", "Make room there, or set work_dir.")
        watcher, _, folder = answer.partition(" ")
        self.store = Store(self.link, self.shell, folder)
        threading.Thread(target=self._beat, daemon=True).start()
        return watcher

    def close(self) -> None:
        self._closed.set()
        if hasattr(self, "shell"):
            self.shell.hang_up(wait=5)
        self.link.close()

    def _must(self, script: str, aim: str, remedy: str) -> str:
        reply = self.shell.chore(script)
        if reply.status:
            raise Unreachable(f"{self.name}: cannot {aim}: {reply.complaint}\n{remedy}")
        return reply.text

    def _beat(self) -> None:
        with contextlib.suppress(LinkLost):
            while not self._closed.wait(self._lease / 6):
                self.shell.send("beat 2>/dev/null\n")
