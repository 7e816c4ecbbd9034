"""What every Unix target does, over any workspace."""

import math
import posixpath
import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from retrobench.harness.errors import BuildFailed, CellError, TimedOut, Unreachable
from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.dialect import Dialect
from retrobench.harness.model.driver import Driver, S
from retrobench.harness.model.job import Finding, Job, Request, Sample, Timing
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system.cache import digest
from retrobench.targets.ready_built import ReadyBuilt
from retrobench.targets.unix import attached, checks, ending, installation, outputs, same_work
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.dialects import dialect_of
from retrobench.targets.unix.program import PROGRAM, UnixProgram, folders_for, program_of
from retrobench.targets.unix.runtime_report import RuntimeReport, runtime_arguments, take_report
from retrobench.targets.unix.workspace import Workspace, text

if TYPE_CHECKING:  # locks and builders are imported on first use, since `lab exec` of a program needs neither
    from filelock import BaseFileLock

    from retrobench.targets.unix.builders.toolchain import CToolchain


class UnixDriver(Driver[S, UnixProgram]):
    """A subclass gives `machine` and `connect`."""

    family = "unix"
    timing: ClassVar[Timing] = "measured"
    is_this_machine: ClassVar[bool] = False

    def __init__(self, name: str, settings: S) -> None:
        super().__init__(name, settings)
        self._workspace: Workspace | None = None
        self._lock: BaseFileLock | None = None
        self._toolchains: dict[str, CToolchain] = {}
        self._launchers: dict[str, bytes] = {}
        self._compared: dict[str, int] = {}  # by program and input: the most passes found to do the same work
        self._shipped: set[str] = set()
        self._shipping = threading.Lock()

    @abstractmethod
    def connect(self) -> Workspace:
        """Reach the machine and make a private work folder there, or raise `Unreachable`."""

    def emulator(self) -> list[str]:
        """The words that go before a program to run it here, uncounted. Known without opening."""
        return []

    @property
    def workspace(self) -> Workspace:
        if not self._workspace:
            raise Unreachable(f"{self.name} is closed. Open it before building or running.")
        return self._workspace

    def open(self) -> None:
        if self.timing == "measured":
            from retrobench.harness.system.locks import lock_machine

            self._lock = lock_machine(self.machine)
        try:
            self._workspace = self.connect()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        workspace, lock, self._workspace, self._lock = self._workspace, self._lock, None, None
        self._toolchains, self._launchers, self._compared, self._shipped = {}, {}, {}, set()
        try:
            if workspace:
                workspace.close()
        finally:
            if lock:
                lock.release()

    def builders(self, toolchain: Toolchain) -> Sequence[Builder]:
        from retrobench.targets.unix.builders.c import SourceBuilder
        from retrobench.targets.unix.builders.make import MakeBuilder

        tools = self._in_use(toolchain)
        return [ReadyBuilt(), MakeBuilder(tools), SourceBuilder(tools)]

    def compiler(self, toolchain: Toolchain) -> Compiler:
        """What the toolchain's C compiler says it is."""
        return self._in_use(toolchain).compiler()

    def dialect(self, toolchain: Toolchain) -> Dialect | None:
        native = self.timing == "measured" and (toolchain.builds_on == "target" or not self.remote)
        return dialect_of(self.compiler(toolchain), native)

    def runs_file(self, name: str) -> bool:
        return not name.lower().endswith(".bin")  # that is a CoCo's

    def missing(self, toolchain: Toolchain) -> str | None:
        return installation.missing(toolchain)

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
        if program.plain:
            launched, sample = self._launch(program, request, request.repeats, program.args)
            return sample
        token, key = ending.new_token(), digest([program.files_digest, request.input])
        comparing = request.repeats > self._compared.get(key, 1)
        arguments = [*runtime_arguments(token, request), *(["compare"] if comparing else [])]
        launched, around = self._launch(program, request, 0, arguments)
        report = take_report(launched.rest, token)
        if comparing:
            same_work.require_unchanged(list(launched.named("changed")))
            alone = replace(request, repeats=1)
            left_files = bool(launched.named("new"))
            same_work.require_same_work(report, request.repeats, left_files, lambda: self.run(program, alone))
            self._compared[key] = request.repeats
        return replace(
            report.sample(),
            files=around.files,
            unnamed_files=around.unnamed_files,
            peak_memory_bytes=around.peak_memory_bytes,
        )

    def run_under(self, program: UnixProgram, request: Request, emulator: Sequence[str]) -> Sample:
        """Run the program once, under an emulator, in a fresh copy of its folder and with no launcher."""
        token = ending.new_token()
        arguments = program.args if program.plain else runtime_arguments(token, request)
        folder = outputs.FreshFolder(self.workspace, token, program, request.outputs)
        folder.put()
        argv = [*program.starter, *emulator, PROGRAM, *arguments]
        ended = self._watch(program, argv, request, token, folder.home)
        fetched, others = folder.fetch(), folder.unnamed_files()
        folder.remove()
        if program.plain:
            sample = Sample(ended.stdout, log=text(ended.stderr))
        else:
            sample = take_report(ended, token).sample()
        missing = [name for name in request.outputs if name not in fetched]
        outputs.require(missing, others, sample.output, sample.log)
        return replace(sample, files=fetched, unnamed_files=others)

    def run_attached(self, job: Job, toolchain: Toolchain, fetch: Sequence[str], timeout: float) -> int:
        emulator = self.emulator()
        with closing(self):
            if not (emulator or self.is_this_machine):
                self.open()
                return attached.run_there(self._build_plain(job, toolchain), self.workspace, fetch, timeout)
            if job.variant.ready_built:
                path = job.folder.absolute() / str(job.variant.binary)
                status = attached.run_file_here([*emulator, str(path), *job.variant.args], timeout)
            else:
                if toolchain.builds_on == "target":
                    self.open()
                in_place = replace(job, variant=job.variant.model_copy(update={"files": []}))
                status = attached.run_here(self._build_plain(in_place, toolchain), emulator, timeout)
        if status == 0:
            attached.require_written([name for name in fetch if not Path(name).exists()])
        return status

    def _ship(self, files: Mapping[str, bytes], key: str = "") -> str:
        """The folder on the target that holds these files. A `key` that stands for them saves hashing."""
        folder = (key or digest(part for pair in files.items() for part in pair))[:16]
        with self._shipping:
            if folder not in self._shipped:
                self.workspace.put(folder, files)
                self._shipped.add(folder)
        return folder

    def _build_plain(self, job: Job, toolchain: Toolchain) -> UnixProgram:
        program = self.build(job, toolchain)
        if not program.plain:
            raise BuildFailed("This program includes bench.h and has no main of its own. Use `lab run`.")
        return program

    def _launch(
        self, program: UnixProgram, request: Request, repeats: int, arguments: Sequence[str]
    ) -> tuple[RuntimeReport, Sample]:
        """Run the program through runtime/bench_launch.c, which explains its arguments."""
        from retrobench.targets.unix.builders.c import build_launcher

        key = repr(program.toolchain)
        if key not in self._launchers:
            self._launchers[key] = build_launcher(self._in_use(program.toolchain))
        launcher = self._ship({"launch": self._launchers[key]})
        folders = folders_for(program, request.outputs)
        shipped = self._ship({**program.files, **folders}, digest([program.files_digest, *folders]))
        token, work = ending.new_token(), f"{shipped}.run"
        argv = [
            *program.starter,
            f"./{launcher}/launch",
            *runtime_arguments(token, replace(request, repeats=repeats)),
        ]
        argv += [
            shipped,
            work,
            program.home,
            *(f"./{name}" for name in request.outputs),
            "--",
            PROGRAM,
            *arguments,
        ]
        report = take_report(self._watch(program, argv, request, token, "."), token)
        return report, outputs.with_files(report, work, program, request.outputs)

    def _watch(
        self, program: UnixProgram, argv: Sequence[str], request: Request, token: str, folder: str
    ) -> ending.Ended:
        """Run `argv` on the request's input. Raises unless it ends well and in time."""
        input_file = posixpath.relpath(f"/{self._ship({'input': request.input})}/input", f"/{folder}")
        # The program's own alarm comes first. The workspace steps in later, allowing for a slow link.
        patience = math.ceil(request.timeout) + (10 if self.remote else 1)
        try:
            if self.remote:
                result = self.workspace.run(ending.watched(argv, input_file, token), folder, patience)
            else:
                result = ending.run_here(self.workspace, argv, input_file, token, folder, patience)
            return ending.read_ending(result, token, program)
        except TimedOut as error:
            late = f"it ran for over {request.timeout:g} s and was stopped."
            raise TimedOut(
                f"{late} If it needs longer, raise the timeout.", log=error.log, output=error.output
            ) from None

    def _in_use(self, toolchain: Toolchain) -> "CToolchain":
        from retrobench.targets.unix.builders.toolchain import CToolchain

        target = (lambda: self.workspace) if toolchain.builds_on == "target" else None
        return self._toolchains.setdefault(repr(toolchain), CToolchain(toolchain, target))
