"""A program under qemu-user, or on the 604e model."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import BuildFailed, CellError, Crashed, Unreachable, UsageError
from retrobench.harness.model.job import ArgumentTail, Request, Sample
from retrobench.harness.model.profile import Profile, Site
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.unix.driver import UnixDriver
from retrobench.targets.unix.elapsed import WAITS
from retrobench.targets.unix.fixed_work import PACE
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.qemu import counter, findings, model, sites
from retrobench.targets.unix.qemu.counter import Uncountable
from retrobench.targets.unix.qemu.powerpc.stops import SPAWNS
from retrobench.targets.unix.qemu.settings import QemuSettings
from retrobench.targets.unix.qemu.user_mode import Qemu, scratch
from retrobench.targets.unix.same_work import PassFacts
from retrobench.targets.unix.workspace import LocalWorkspace, Workspace

NO_KERNEL = "the kernel's work, such as starting the process, is not counted."
NO_CYCLES = "no modelled cycles, because the program {}."
MOSTLY_KERNEL = "spends most of its time in system calls, which the model leaves out"
FEW_CYCLES = 1_000_000  # about what starting a process would cost
OTHER_CODE = "There are no source lines, because -g changes this build's code. Put -g in the variant's flags."


class NotModelled(Exception):
    """The program needs QEMU. The message completes "because it ..."."""


class QemuDriver(UnixDriver[QemuSettings]):
    Settings = QemuSettings
    timing = "modelled"
    exact = True
    parallel = True

    _clock_uses = 0  # in the model's last run

    @property
    def machine(self) -> str:
        return " ".join(filter(None, (Path(self.settings.qemu).name, self.settings.cpu)))

    @property
    def _qemu(self) -> Qemu:
        return Qemu(self.name, self.settings, self._answer)

    def missing(self, toolchain: Toolchain) -> str | None:
        try:
            self._qemu.path()
        except Unreachable as error:
            return str(error)
        return (model.missing() if self.settings.modelled else None) or super().missing(toolchain)

    def connect(self) -> Workspace:
        self._qemu.path()
        return LocalWorkspace()

    def emulator(self) -> list[str]:
        return self._qemu.uncounted(os.environ.get("QEMU_LD_PREFIX", ""))

    def _sample(self, program: UnixProgram, request: Request, facts: PassFacts) -> Sample:
        try:
            sample = self._run(program, request)
        except Crashed as error:
            error.files = {**error.files, "program": program.binary}
            raise
        if not program.plain or sample.instructions is None:
            return sample
        # A plain program starts afresh in each pass, so one run stands for them all.
        return replace(
            sample,
            instructions=sample.instructions * request.repeats,
            cycles=sample.cycles and sample.cycles * request.repeats,
            seconds=sample.seconds and sample.seconds * request.repeats,
            notes=[NO_KERNEL, *sample.notes],
        )

    def run_without(self, program: UnixProgram, request: Request, tail: ArgumentTail) -> Sample | None:
        """Only the model lays out the stack itself."""
        if not self.settings.modelled:
            return None
        with scratch() as folder:
            command = model.command(
                self.settings, folder, True, self._qemu.libraries(program), False, 1, tail
            )
            sample = self._answer(program, request, command)
            return None if model.read_report(folder).unserved else sample

    def _may_follow_the_clock(self, program: UnixProgram) -> bool:
        return self._clock_uses > 2  # two only time it

    def profile(self, program: UnixProgram, request: Request) -> Profile:
        try:
            if not self.settings.modelled:
                return self._profile_by_function(program, request, [])
            try:
                _, report = self._on_model(program, request, profiling=True)
            except NotModelled as reason:
                return self._profile_by_function(program, request, [NO_CYCLES.format(reason)])
        except Uncountable as reason:
            raise UsageError(f"{self.name} cannot profile this: {reason}") from None
        with self._with_lines(program) as (file, same_code):
            return findings.profile_of(report, file, program.job.folder, [] if same_code else [OTHER_CODE])

    def _profile_by_function(self, program: UnixProgram, request: Request, notes: Sequence[str]) -> Profile:
        _, counts = self._qemu.counted(program, request)
        costs = {Site(0, function): [count] for function, count in counts.items()}
        return Profile(["instructions"], costs, notes=notes)

    def _run(self, program: UnixProgram, request: Request) -> Sample:
        """With as many figures as can be had: cycles, or else instructions, or else none."""
        notes = []
        try:
            if self.settings.modelled:
                try:
                    return self._on_model(program, request)[0]
                except NotModelled as reason:
                    notes = [NO_CYCLES.format(reason)]
            sample, _ = self._qemu.counted(program, request)
        except Uncountable as reason:
            command = self._qemu.watched if program.watch else self._qemu.uncounted
            sample = self._answer(program, request, command(self._qemu.libraries(program)))
            notes = [f"not counted: {reason}"]
        return replace(sample, notes=[*notes, *sample.notes])

    def _on_model(
        self, program: UnixProgram, request: Request, profiling: bool = False
    ) -> tuple[Sample, model.ModelReport]:
        settings = self.settings
        with scratch() as folder:
            command = model.command(
                settings,
                folder,
                program.plain,
                self._qemu.libraries(program),
                profiling,
                PACE if program.racing else 1,
            )
            try:
                sample = self._answer(program, request, command)
            except CellError as error:
                report = model.read_report(folder)
                if report.trace:
                    raise self._placed(error, program, report.trace) from None
                if not report.unserved:  # else it only stopped early, to leave the program to QEMU
                    raise
            report = model.read_report(folder)
        self._clock_uses = report.clock_uses
        if report.unserved:
            raise Uncountable(counter.SPAWNED) if report.unserved == SPAWNS else NotModelled(report.unserved)
        if not report.instructions:
            raise Uncountable(counter.NO_SYMBOLS)
        seconds = report.cycles / (settings.clock_mhz * 1e6) + report.slept if settings.clock_mhz else None
        counted = replace(
            sample,
            cycles=report.cycles,
            instructions=report.instructions,
            seconds=seconds,
            notes=[WAITS] if seconds and report.slept else [],
            peak_memory_bytes=report.peak_memory,
            emulator=model.name(settings),
        )
        if report.kernel_cycles > max(report.cycles, FEW_CYCLES):
            counted = replace(counted, cycles=None, seconds=None, notes=[NO_CYCLES.format(MOSTLY_KERNEL)])
        return counted, report

    def _placed(self, error: CellError, program: UnixProgram, trace: Sequence[int]) -> Crashed:
        """The same crash, saying where it happened."""
        try:
            with self._with_lines(program) as (file, _):
                place = findings.place_of_crash(trace, file, program.job.folder)
        except UsageError:  # there are no binutils
            place = f"at {trace[0]:#x}"
        first, newline, rest = str(error).partition("\n")
        message = f"{first.removesuffix('.')} {place}.{newline}{rest}"
        return Crashed(message, log=error.log, output=error.output, files=error.files)

    @contextlib.contextmanager
    def _with_lines(self, program: UnixProgram) -> Iterator[tuple[Path, bool]]:
        """A file of the program built with -g, if that has the very same code; and whether it has."""
        binary, variant = program.binary, program.job.variant
        same_code = True
        if not variant.ready_built:
            with_lines = variant.model_copy(update={"flags": [*variant.flags, "-g"]})
            try:
                twin = self.build(replace(program.job, variant=with_lines), program.toolchain).binary
            except BuildFailed:
                twin = binary
            same_code = sites.code_of(twin) == sites.code_of(binary)
            binary = twin if same_code else binary
        with scratch() as folder:
            (folder / "program").write_bytes(binary)
            yield folder / "program", same_code

    def _answer(self, program: UnixProgram, request: Request, emulator: Sequence[str]) -> Sample:
        """What the program gives, without the times that it took here, which are no machine's speed."""
        sample = self.runner.emulated(program, request, emulator)
        return replace(sample, seconds=None, tick=0, wall_seconds=None, load=None, peak_memory_bytes=None)
