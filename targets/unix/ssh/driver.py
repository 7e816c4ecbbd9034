"""A Unix machine behind an SSH server as a target."""

import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from retrobench.harness.errors import BuildFailed, CellError, Crashed, TimedOut, Unreachable
from retrobench.harness.model.job import Finding, Job, Request, Sample
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.builders.failures import DISK_FULL
from retrobench.targets.unix.driver import UnixDriver
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.runner import Runner
from retrobench.targets.unix.ssh.settings import SshSettings

if TYPE_CHECKING:
    from retrobench.targets.unix.ssh.workspace import SshWorkspace

T = TypeVar("T")

NO_ROOM = re.compile(f"{DISK_FULL.pattern}|File too large|File size limit|SIGXFSZ", re.IGNORECASE)


class SshDriver(UnixDriver[SshSettings]):
    Settings = SshSettings
    remote = True

    _remote: "SshWorkspace"

    @property
    def machine(self) -> str:
        return self.settings.host.rpartition("@")[2]

    def missing(self, toolchain: Toolchain) -> str | None:
        return _missing_client() or super().missing(toolchain)

    def check(self, toolchains: Sequence[Toolchain]) -> Iterator[Finding]:
        for finding in super().check(toolchains):
            if finding.subject == "connection" and finding.ok:
                yield replace(finding, text=self._remote.session().link.describe())
            else:
                yield finding

    def connect(self) -> "SshWorkspace":
        from retrobench.targets.unix.ssh.workspace import SshWorkspace  # Fabric is slow to import

        reason = _missing_client()
        if reason:
            raise Unreachable(reason)
        self._remote = SshWorkspace(self.name, self.settings, on_wipe=self._forget_shipped)
        return self._remote

    def open(self) -> None:
        """Takes the lock on the machine itself, since one machine may have several names here."""
        self._runner = Runner(self.connect(), remote=True)
        try:
            self._remote.retrying(self._remote.session)
        except BaseException:
            self.close()
            raise

    def build(self, job: Job, toolchain: Toolchain) -> UnixProgram:
        build = partial(super().build, job, toolchain)
        return self._attempt(build) if toolchain.builds_on == "target" else build()

    def run(self, program: UnixProgram, request: Request) -> Sample:
        return self._attempt(partial(super().run, program, request))

    def _forget_shipped(self) -> None:
        if self._runner:
            self._runner.forget()

    def _attempt(self, step: Callable[[], T]) -> T:
        try:
            return self._remote.retrying(lambda: self._reporting_a_full_disk(step))
        except (TimedOut, Unreachable):
            self._remote.wipe()  # it may have left children running, or the disk full
            raise

    def _reporting_a_full_disk(self, step: Callable[[], T]) -> T:
        try:
            return step()
        except (BuildFailed, Crashed) as error:
            complaint = self._lack_of_room(error)
            if complaint:
                raise self._remote.session().store.no_room(complaint) from None
            raise

    def _lack_of_room(self, error: CellError) -> str:
        """The sign that the disk is full, or "" if there is none."""
        for line in f"{error}\n{error.log}".splitlines():
            if NO_ROOM.search(line):
                return line[:300]
        free = self._remote.session().shell.run_short("df -kP .").text
        return "no space is left" if re.search(r"\s0\s+100%", free) else ""


def _missing_client() -> str | None:
    if shutil.which("ssh") and shutil.which("ssh-keygen"):
        return None
    return "ssh, which reads ~/.ssh/config, is not installed. Get it with: sudo apt install openssh-client"
