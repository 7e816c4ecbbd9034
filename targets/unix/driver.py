"""What every Unix target does, over any workspace."""

import math
import os
import re
import shutil
import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

from filelock import BaseFileLock

from retrobench.harness.errors import BuildFailed, CellError, TimedOut, Unreachable
from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.driver import Driver, S
from retrobench.harness.model.job import Finding, Job, Request, Sample, Timing
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system.cache import digest
from retrobench.harness.system.files import expand_home
from retrobench.harness.system.locks import lock_machine
from retrobench.targets.ready_built import ReadyBuilt
from retrobench.targets.unix import checks, ending, runtime_report
from retrobench.targets.unix.builders.c import OWN, CBuilder
from retrobench.targets.unix.program import UnixProgram, program_of
from retrobench.targets.unix.workspace import Workspace, text

PROGRAM = f"./{OWN}/program"
NO_C_LIBRARY = re.compile(r"\.h.*(No such file|file not found)|cannot find \S*crt|unrecognised emulation")


class UnixDriver(Driver[S, UnixProgram]):
    """A subclass gives `machine` and `connect`."""

    family = "unix"
    timing: ClassVar[Timing] = "measured"

    def __init__(self, name: str, settings: S) -> None:
        super().__init__(name, settings)
        self._workspace: Workspace | None = None
        self._lock: BaseFileLock | None = None
        self._builders: dict[str, CBuilder] = {}
        self._shipped: dict[tuple[tuple[str, bytes], ...], str] = {}
        self._shipping = threading.Lock()

    @abstractmethod
    def connect(self) -> Workspace:
        """Reach the machine and make a private work folder there, or raise `Unreachable`."""

    @property
    def workspace(self) -> Workspace:
        if not self._workspace:
            raise Unreachable(f"{self.name} is closed. Open it before building or running.")
        return self._workspace

    def open(self) -> None:
        if self.timing == "measured":
            self._lock = lock_machine(self.machine)
        try:
            self._workspace = self.connect()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        workspace, lock, self._workspace, self._lock = self._workspace, self._lock, None, None
        self._builders, self._shipped = {}, {}
        try:
            if workspace:
                workspace.close()
        finally:
            if lock:
                lock.release()

    def builders(self, toolchain: Toolchain) -> Sequence[Builder]:
        return [ReadyBuilt(), self._builder(toolchain)]

    def runs_file(self, name: str) -> bool:
        return not name.lower().endswith(".bin")  # that is a CoCo's

    def missing(self, toolchain: Toolchain) -> str | None:
        if toolchain.builds_on == "target" or not toolchain.cc:
            return None
        packages = " ".join(toolchain.packages)
        remedy = (
            f"Get it with: sudo apt install {packages}" if packages else "Install it, or correct lab.toml."
        )
        if not shutil.which(expand_home(toolchain.cc)):
            return f"{toolchain.cc} is not installed. {remedy}"
        try:
            _ = self._builder(toolchain).launcher
        except BuildFailed as error:  # any other failure is for the cell to show
            if NO_C_LIBRARY.search(error.log):
                return f"{toolchain.name} lacks its C library or linker. {remedy}"
        return None

    def check(self, toolchains: Sequence[Toolchain]) -> Iterator[Finding]:
        try:
            self.open()
            if self.remote:
                yield Finding("connection", True, f"reached {self.machine}")
            yield from checks.first_contact(self, self.workspace, toolchains)
        except CellError as error:
            yield Finding("connection", False, str(error))
        finally:
            self.close()

    def prepare(self, job: Job, toolchain: Toolchain, binary: Binary) -> UnixProgram:
        return program_of(job, toolchain, binary)

    def run(self, program: UnixProgram, request: Request) -> Sample:
        token = ending.new_token()
        argv = [PROGRAM, *runtime_report.runtime_arguments(token, request)]
        if program.plain:
            launcher = self.ship({"launch": self._builder(program.toolchain).launcher})
            argv = [f"{program.way_up}/{launcher}/launch", *argv[1:], PROGRAM, *program.args]
        return runtime_report.read_report(self.execute(program, argv, request, token), token)

    def run_under(self, program: UnixProgram, request: Request, emulator: Sequence[str]) -> Sample:
        """Run the program once, under an emulator, with no launcher."""
        token = ending.new_token()
        arguments = program.args if program.plain else runtime_report.runtime_arguments(token, request)
        ended = self.execute(program, ["env", "-i", *emulator, PROGRAM, *arguments], request, token)
        if program.plain:
            return Sample(ended.stdout, log=text(ended.stderr))
        return runtime_report.read_report(ended, token)

    def emulator(self) -> list[str]:
        """The words that go before a program to run it here, uncounted. Known without opening."""
        return []

    def execute(
        self, program: UnixProgram, argv: Sequence[str], request: Request, token: str
    ) -> ending.Ended:
        """Ship the program and the input, unless they are there, and run `argv` in the program's folder."""
        home = program.data.home
        folder = self.ship({**program.data.files, os.path.normpath(f"{home}/{PROGRAM}"): program.binary})
        folder = os.path.normpath(f"{folder}/{home}")
        input_file = f"{program.way_up}/{self.ship({'input': request.input})}/input"
        late = (
            f"it ran for over {request.timeout:g} s and was stopped. If it needs longer, raise the timeout."
        )
        # The program's own alarm comes first. The workspace steps in later, allowing for a slow link.
        patience = math.ceil(request.timeout) + (10 if self.remote else 1)
        try:
            if self.remote:
                result = self.workspace.run(ending.watched(argv, input_file, token), folder, patience)
            else:
                result = ending.run_here(self.workspace, argv, input_file, token, folder, patience)
            return ending.read_ending(result, token, program.plain)
        except TimedOut as error:
            raise TimedOut(late, log=error.log, output=error.output) from None

    def ship(self, files: Mapping[str, bytes]) -> str:
        """The folder on the target that holds these files."""
        content = tuple(files.items())
        with self._shipping:
            if content not in self._shipped:
                folder = digest(part for pair in content for part in pair)[:16]
                self.workspace.put(folder, files)
                self._shipped[content] = folder
            return self._shipped[content]

    def _builder(self, toolchain: Toolchain) -> CBuilder:
        key = repr(toolchain)
        if key not in self._builders:
            there = toolchain.builds_on == "target"
            self._builders[key] = (
                CBuilder(toolchain, lambda: self.workspace, self.machine) if there else CBuilder(toolchain)
            )
        return self._builders[key]
