"""A program under qemu-user, or on the 604e model."""

import contextlib
import logging
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from retrobench.harness.errors import BuildFailed, Crashed, Unreachable, UsageError
from retrobench.harness.model.job import Request, Sample
from retrobench.harness.model.profile import Profile, Site
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system import process
from retrobench.harness.system.files import expand_home
from retrobench.targets.unix.driver import UnixDriver
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.qemu import counter, findings, mffs, model, sites
from retrobench.targets.unix.qemu.counter import NoCount, NoPlugin
from retrobench.targets.unix.qemu.powerpc.stops import SPAWNS
from retrobench.targets.unix.qemu.settings import STACK, QemuSettings
from retrobench.targets.unix.qemu.trace import LOG_ITEMS, SLOWDOWN, Trace, following
from retrobench.targets.unix.workspace import LocalWorkspace, Workspace

log = logging.getLogger(__name__)

PYTHON = [sys.executable, "-I", "-S"]
STEADY = Path(__file__).with_name("steady.py")
NO_KERNEL = "the kernel's work, such as starting the process, is not counted."
OTHER_CODE = "There are no source lines, because -g changes this build's code. Put -g in the variant's flags."


class NotModelled(Exception):
    """The program needs QEMU. The message completes "because it ..."."""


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
            self._qemu()
        except Unreachable as error:
            return str(error)
        return (model.missing() if self.settings.modelled else None) or super().missing(toolchain)

    def connect(self) -> Workspace:
        self._qemu()
        return LocalWorkspace()

    def emulator(self) -> list[str]:
        return self._guarded(self._command(os.environ.get("QEMU_LD_PREFIX", "")))

    def run(self, program: UnixProgram, request: Request) -> Sample:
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

    def profile(self, program: UnixProgram, request: Request) -> Profile:
        notes = []
        try:
            if self.settings.modelled:
                try:
                    _, report = self._on_model(program, request, profiling=True)
                    with self._with_lines(program) as (file, same_code):
                        return findings.profile_of(
                            report, file, program.job.folder, [OTHER_CODE] * (not same_code)
                        )
                except NotModelled as reason:
                    notes = [f"There are no modelled cycles, because the program {reason}."]
            _, counts = self._counted(program, request)
        except NoCount as reason:
            raise UsageError(f"{self.name} cannot profile this: {reason}") from None
        return Profile(
            ["instructions"], {Site(0, name): [count] for name, count in counts.items()}, notes=notes
        )

    def _run(self, program: UnixProgram, request: Request) -> Sample:
        notes = []
        try:
            if self.settings.modelled:
                try:
                    return self._on_model(program, request)[0]
                except NotModelled as reason:
                    notes = [f"no modelled cycles, because the program {reason}."]
            sample, _ = self._counted(program, request)
        except NoCount as reason:
            sample = self._answer(program, request, self._guarded(self._command(self._libraries(program))))
            notes = [f"not counted: {reason}"]
        return replace(sample, notes=[*notes, *sample.notes])

    def _on_model(
        self, program: UnixProgram, request: Request, profiling: bool = False
    ) -> tuple[Sample, model.ModelReport]:
        settings = self.settings
        with _scratch() as folder:
            command = model.command(settings, folder, program.plain, self._libraries(program), profiling)
            try:
                sample = self._answer(program, request, command)
            except Crashed as error:
                if not model.read_report(folder).unserved:
                    raise self._placed(error, program, model.read_report(folder).trace) from None
            report = model.read_report(folder)
        if report.unserved:
            raise NoCount(counter.SPAWNED) if report.unserved == SPAWNS else NotModelled(report.unserved)
        if not report.instructions:
            raise NoCount(counter.NO_SYMBOLS)
        counted = replace(
            sample,
            cycles=report.cycles,
            instructions=report.instructions,
            seconds=report.cycles / (settings.clock_mhz * 1e6) if settings.clock_mhz else None,
            peak_memory_bytes=report.peak_memory,
            emulator=model.name(settings),
        )
        return counted, report

    def _placed(self, error: Crashed, program: UnixProgram, trace: Sequence[int]) -> Crashed:
        """The same crash, saying where it happened."""
        if not trace:
            return error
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
        with _scratch() as folder:
            (folder / "program").write_bytes(binary)
            yield folder / "program", same_code

    def _counted(self, program: UnixProgram, request: Request) -> tuple[Sample, Counter[str]]:
        """Under QEMU itself, which gives instructions alone."""
        sample, counts, steady = self._count_once(program, request)
        if not steady and self._count_once(program, request)[1] != counts:
            raise NoCount("the program's count differs from run to run, and its clock cannot be fixed here.")
        return replace(sample, instructions=counts.total(), emulator=_version(self._qemu())), counts

    def _count_once(self, program: UnixProgram, request: Request) -> tuple[Sample, Counter[str], bool]:
        """The last result says whether the clock, the pid and random bytes could be made up."""
        qemu = self._command(self._libraries(program))
        with _scratch() as folder:
            steady, logged = [*PYTHON, str(STEADY), str(folder), *qemu], folder / "log"
            try:
                plugin = counter.as_option(counter.plugin_for(self._qemu())) + ",whole=on" * program.plain
                # QEMU reads symbols only when it logs.
                options = ["-plugin", plugin, "-d", "plugin", "-D", str(logged)]
                sample = self._answer(program, request, self._guarded([*steady, *options]))
                text = logged.read_text(errors="replace")
            except NoPlugin as reason:
                sample, text = self._from_log(program, request, steady, logged)
                sample = replace(sample, notes=[f"counted from QEMU's log, which is slow, because {reason}"])
            except Crashed:  # a run in real time has the last word
                raise NoCount("the program fails when its clock and pid are made up.") from None
            if (folder / "interrupted").exists():
                raise NoCount("a timer interrupts the program, at another point in each run.")
            return sample, counter.read_counts(text), not (folder / "untraced").exists()

    def _from_log(
        self, program: UnixProgram, request: Request, command: Sequence[str], pipe: Path
    ) -> tuple[Sample, str]:
        start = time.monotonic()
        # At full speed first, so that a hang is stopped on time.
        self._answer(program, request, self._guarded(command))
        if time.monotonic() - start > 1:
            log.warning("%s: counting without the plugin, which may take minutes or hours.", self.name)
        trace, patient = Trace(whole=program.plain), replace(request, timeout=request.timeout * SLOWDOWN)
        with following(pipe, trace):
            sample = self._answer(
                program, patient, self._guarded([*command, "-d", LOG_ITEMS, "-D", str(pipe)])
            )
        return sample, trace.log()

    def _answer(self, program: UnixProgram, request: Request, emulator: Sequence[str]) -> Sample:
        """What the program gives, without the times that it took here, which are no machine's speed."""
        sample = self.run_under(program, request, emulator)
        return replace(sample, seconds=None, tick=0, wall_seconds=None, load=None, peak_memory_bytes=None)

    def _qemu(self) -> str:
        path = shutil.which(expand_home(self.settings.qemu))
        if not path:
            raise Unreachable(
                f"{self.settings.qemu} is not installed. Get it with: sudo apt install qemu-user"
            )
        return str(Path(path).absolute())

    def _command(self, libraries: str) -> list[str]:
        """-s and -seed put the stack and its random bytes in the same state in every run."""
        cpu = ["-cpu", self.settings.cpu] if self.settings.cpu else []
        root = ["-L", libraries] if libraries else []
        return [self._qemu(), *cpu, "-s", STACK, "-seed", "1", *root, *self.settings.qemu_args]

    def _guarded(self, command: Sequence[str]) -> list[str]:
        """Takes all of QEMU's command but the program."""
        faulty = mffs.FAULTY.match(_version(self._qemu()))
        return [*PYTHON, mffs.__file__, str(len(command)), *command] if faulty else list(command)

    def _libraries(self, program: UnixProgram) -> str:
        """The folder that stands for / when a program that is not static looks for its libraries."""
        named = self.settings.values_of("-L")
        if named:
            return named[-1]
        loader = re.search(rb"(/lib\w*/ld[\w.-]*)\0", program.binary[:4096])
        if not loader:
            return ""
        return os.environ.get("QEMU_LD_PREFIX") or _toolchain_root(program.toolchain, os.fsdecode(loader[1]))


def _toolchain_root(toolchain: Toolchain, loader: str) -> str:
    """A cross-compiler knows where its own C library's loader is."""
    cc = shutil.which(expand_home(toolchain.cc or ""))
    if not cc:
        return ""
    asked = process.run([cc, *toolchain.flags, f"-print-file-name={Path(loader).name}"], timeout=60)
    found = Path(os.fsdecode(asked.stdout.strip()))
    return str(found.parent.resolve().parent) if found.is_absolute() else ""


@cache
def _version(qemu: str) -> str:
    """Such as "qemu-arm 7.2.22"."""
    found = re.match(rb"(\S+) version (\S+)", process.run([qemu, "--version"], timeout=60).stdout)
    return os.fsdecode(b" ".join(found.groups())) if found else Path(qemu).name


@contextlib.contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="retrobench-") as name:
        yield Path(name).resolve()
