"""A program under qemu-user."""

import logging
import shutil
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import Unreachable, UsageError
from retrobench.harness.model.job import Profile, Request, Sample
from retrobench.harness.model.settings import TargetSettings, Toolchain
from retrobench.harness.system.files import expand_home
from retrobench.targets.unix import report
from retrobench.targets.unix.driver import PROGRAM, UnixDriver
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.qemu.counter import Counts, NoCount, NoPlugin, plugin_for, read_counts
from retrobench.targets.unix.qemu.trace import LOG_ITEMS, SLOWDOWN, Trace, following
from retrobench.targets.unix.workspace import LocalWorkspace, Workspace, text

log = logging.getLogger(__name__)

# With an empty environment, these put the stack and its random bytes in the same state in every run.
SAME_EVERY_TIME = ["-s", "32M", "-seed", "1"]
NO_KERNEL = "the kernel's work, such as starting the process, is not counted."


class QemuSettings(TargetSettings):
    qemu: str  # the emulator, such as qemu-m68k
    qemu_args: list[str] = []  # such as -L and a folder of shared libraries


class QemuDriver(UnixDriver[QemuSettings]):
    Settings = QemuSettings
    timing = "modelled"
    exact = True
    parallel = True

    @property
    def machine(self) -> str:
        return " ".join(filter(None, (Path(self.settings.qemu).name, self.settings.cpu)))

    def missing(self, toolchain: Toolchain) -> str | None:
        try:
            self._emulator()
        except Unreachable as error:
            return str(error)
        return super().missing(toolchain)

    def connect(self) -> Workspace:
        self._emulator()
        workspace = LocalWorkspace()
        self._root = workspace.root
        return workspace

    def run(self, program: UnixProgram, request: Request) -> Sample:
        sample, counts = self._emulate(program, request)
        if isinstance(counts, NoCount):
            return replace(sample, notes=[f"not counted: {counts}"])
        cycles, mhz = counts.cycles.total() or None, self.settings.clock_mhz
        seconds = cycles / (mhz * 1e6) if cycles and mhz else None
        return replace(sample, instructions=counts.instructions.total(), cycles=cycles, seconds=seconds)

    def profile(self, program: UnixProgram, request: Request) -> Sequence[Profile]:
        _, counts = self._emulate(program, request)
        if isinstance(counts, NoCount):
            raise UsageError(f"{self.name} cannot profile this: {counts}")
        columns = {"modelled cycles": counts.cycles} if counts.cycles.total() else {}
        columns["instructions"] = counts.instructions
        rows = {function: [each[function] for each in columns.values()] for function in counts.instructions}
        return [Profile("function", list(columns), rows)]

    @property
    def _modelled(self) -> bool:
        return (self.settings.cpu or "").lower() == "604e"

    def _emulator(self) -> str:
        if not (path := shutil.which(expand_home(self.settings.qemu))):
            raise Unreachable(
                f"{self.settings.qemu} is not installed. Get it with: sudo apt install qemu-user"
            )
        return str(Path(path).absolute())

    def _emulate(self, program: UnixProgram, request: Request) -> tuple[Sample, Counts | NoCount]:
        try:
            sample, logged = self._with_plugin(program, request, plugin_for(self._emulator()))
        except NoPlugin as reason:
            sample, logged = self._with_trace(program, request)
            lack = " and gives no modelled cycles" if self._modelled else ""
            note = f"counted from QEMU's log, which is slow{lack}, because {reason}"
            sample = replace(sample, notes=[*sample.notes, note])
        try:
            counts = read_counts(logged)
        except NoCount as reason:
            return sample, reason
        return sample, counts.times(request.repeats) if program.plain else counts

    def _with_plugin(self, program: UnixProgram, request: Request, plugin: bytes) -> tuple[Sample, str]:
        file = f"{report.new_token()}.log"
        options = [f"{program.way_up}/{self.ship({'count.so': plugin})}/count.so"]
        options += ["whole=on"] * program.plain + ["model=on"] * self._modelled
        logs = ["-d", "plugin", "-D", f"{program.way_up}/{file}"]  # QEMU reads symbols only when it logs
        sample = self._answer(program, request, ["-plugin", ",".join(options), *logs])
        return sample, self.workspace.run(["cat", file], ".", 60).stdout.decode(errors="replace")

    def _with_trace(self, program: UnixProgram, request: Request) -> tuple[Sample, str]:
        start = time.monotonic()
        self._answer(program, request, [])  # at full speed first, so that a hang is stopped on time
        if time.monotonic() - start > 1:
            log.warning("%s: counting without the plugin, which may take minutes or hours.", self.name)
        pipe, trace = f"{report.new_token()}.log", Trace(whole=program.plain)
        patient = replace(request, timeout=request.timeout * SLOWDOWN)
        with following(self._root / pipe, trace):
            sample = self._answer(program, patient, ["-d", LOG_ITEMS, "-D", f"{program.way_up}/{pipe}"])
        return sample, trace.log()

    def _answer(self, program: UnixProgram, request: Request, options: Sequence[str]) -> Sample:
        """The program's output, without the emulator's own times, which are no machine's speed."""
        cpu = ["-cpu", self.settings.cpu] if self.settings.cpu else []
        argv = [
            "env",
            "-i",
            self._emulator(),
            *cpu,
            *SAME_EVERY_TIME,
            *self.settings.qemu_args,
            *options,
            PROGRAM,
        ]
        token = report.new_token()
        argv += program.args if program.plain else report.runtime_arguments(token, request)
        ended = self.execute(program, argv, request, token)
        if program.plain:
            return Sample(ended.stdout, notes=[NO_KERNEL], log=text(ended.stderr))
        reported = report.read_report(ended, token)
        return Sample(reported.output, reported.ops, artifacts=reported.artifacts, log=reported.log)
