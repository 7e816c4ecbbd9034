"""This machine as a target."""

import socket

from retrobench.harness.model.settings import TargetSettings
from retrobench.targets.unix.driver import UnixDriver
from retrobench.targets.unix.workspace import LocalWorkspace, Workspace


class LocalDriver(UnixDriver[TargetSettings]):
    is_this_machine = True

    @property
    def machine(self) -> str:
        return socket.gethostname()

    def connect(self) -> Workspace:
        return LocalWorkspace()
