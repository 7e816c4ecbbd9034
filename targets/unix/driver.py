"""What every Unix target does, over any workspace."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from retrobench.harness.errors import BuildFailed, CellError, Crashed, TimedOut, Unreachable
from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.dialect import Dialect
from retrobench.harness.model.driver import Driver, S
from retrobench.harness.model.job import ArgumentTail, Finding, Job, Request, Sample, Timing
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system.cache import digest
from retrobench.targets.ready_built import ReadyBuilt
from retrobench.targets.unix import (
    attached,
    checks,
    fixed_work,
    installation,
    outside,
    same_work,
    variables,
)
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.dialects import dialect_of
from retrobench.targets.unix.first_run import UNWATCHED, FirstRun, learn_from
from retrobench.targets.unix.program import UnixProgram, program_of
from retrobench.targets.unix.runner import Runner
from retrobench.targets.unix.turns import turn
from retrobench.targets.unix.watch import FileWatch
from retrobench.targets.unix.workspace import Workspace

if TYPE_CHECKING:  # locks and builders are imported on first use, since `lab exec` of a program needs neither
    from filelock import BaseFileLock

    from retrobench.targets.unix.builders.toolchain import CToolchain
    from retrobench.targets.unix.proxy import HostProxy


class UnixDriver(Driver[S, UnixProgram]):
    """A subclass gives `machine` and `connect`."""

    family = "unix"
    timing: ClassVar[Timing] = "measured"
    is_this_machine: ClassVar[bool] = False

    def __init__(self, name: str, settings: S) -> None:
        super().__init__(name, settings)
        self._runner: Runner | None = None
        self._lock: BaseFileLock | None = None
        self._toolchains: dict[str, CToolchain] = {}
        self._launchers: dict[str, bytes] = {}
        self._known: dict[str, FirstRun] = {}  # by program and input
        self._proxy: HostProxy | None = None

    @abstractmethod
    def connect(self) -> Workspace:
        """Reach the machine and make a private work folder there, or raise `Unreachable`."""

    def emulator(self) -> list[str]:
        """The words that go before a program to run it here, uncounted. Known without opening."""
        return []

    @property
    def runner(self) -> Runner:
        if not self._runner:
            raise Unreachable(f"{self.name} is closed. Open it before building or running.")
        return self._runner

    @property
    def workspace(self) -> Workspace:
        return self.runner.workspace

    def open(self) -> None:
        if self.timing == "measured":
            from retrobench.harness.system.locks import lock_machine

            self._lock = lock_machine(self.machine)
        try:
            self._runner = Runner(self.connect(), self.remote)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        runner, lock, self._runner, self._lock = self._runner, self._lock, None, None
        self._toolchains, self._launchers, self._known = {}, {}, {}
        proxy, self._proxy = self._proxy, None
        try:
            if proxy:
                proxy.close()
            if runner:
                runner.workspace.close()
        finally:
            if lock:
                lock.release()

    def builders(self, toolchain: Toolchain) -> Sequence[Builder]:
        from retrobench.targets.unix.builders.c import SourceBuilder
        from retrobench.targets.unix.builders.make import MakeBuilder

        tools = self._in_use(toolchain)
        return [ReadyBuilt(), MakeBuilder(tools), SourceBuilder(tools, self.timing == "measured")]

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

    def build(self, job: Job, toolchain: Toolchain) -> UnixProgram:
        with self._turn_to_build(toolchain):
            return super().build(job, toolchain)

    def _turn_to_build(self, toolchain: Toolchain) -> AbstractContextManager[None]:
        return nullcontext() if self.remote and toolchain.builds_on == "target" else turn()

    def prepare(self, job: Job, toolchain: Toolchain, binary: Binary) -> UnixProgram:
        return program_of(job, toolchain, binary)

    def unread_variables(self, program: UnixProgram, names: Collection[str]) -> dict[str, str | None]:
        return variables.unread(program, names, self.workspace)

    def with_arguments(
        self, program: UnixProgram, args: Sequence[str], env: Mapping[str, str]
    ) -> UnixProgram | None:
        job = program.job
        changed = dict(env.items() - job.variant.env.items())
        if "LD_LIBRARY_PATH" in changed:  # the program's own libraries are added to it
            return None
        job = replace(job, variant=job.variant.model_copy(update={"args": list(args), "env": dict(env)}))
        return replace(program, args=args, environment={**program.environment, **changed}, job=job)

    def run_without(self, program: UnixProgram, request: Request, tail: ArgumentTail) -> Sample | None:
        if self._proxy and self._proxy.stands_in_for(program):
            return self._proxy.run_without(program, request, tail)
        return self._sample(replace(program, unreadable=tail), request, same_work.PassFacts())

    def run(self, program: UnixProgram, request: Request) -> Sample:
        """A program's first run on an input is watched, to see that every run will do the same work."""
        key = digest([program.files_digest, request.input, *program.starter, *program.args])
        if key not in self._known:
            alone = replace(request, repeats=1)
            self._known[key], sample = self._first_run(program, alone)
            if sample and request == alone:
                return self._known[key].added_to(sample)
        known = self._known[key]
        program = replace(program, runs_alone=bool(known.written_folders))
        sample = known.waits.settle(self._sample(program, request, known.passes), request)
        return known.added_to(
            replace(sample, unchecked=known.places.doubt(self.workspace) or sample.unchecked)
        )

    def _first_run(self, program: UnixProgram, request: Request) -> tuple[FirstRun, Sample | None]:
        """Gives its sample too, if that is as good as an unwatched one."""
        once = partial(self._sample, facts=same_work.PassFacts(is_timed=False))

        def watched(watch: FileWatch) -> Sample:
            return once(replace(program, watch=watch), request)

        watch = FileWatch()
        try:
            sample = watched(watch)
        except (Crashed, TimedOut) as error:
            if self.exact and isinstance(error, Crashed) and watch.outside and not program.runs_alone:
                return self._first_run(replace(program, runs_alone=True), request)  # others may share a file
            # On a measured target, watching slows each call that it holds up, and lets a signal fail it.
            if self.exact or (isinstance(error, TimedOut) and not watch.slowed_it):
                raise
            once(program, request)
            watch = FileWatch()
            try:
                sample = watched(watch)
            except (Crashed, TimedOut):
                return FirstRun(doubt=UNWATCHED), None
        if not watch.worked:
            return self._unwatched(program, request), None
        program = replace(program, runs_alone=bool(watch.written_folders))
        # If it hides a file, a true run must come last, for the sake of the files that it writes outside.
        hid_a_file, doubt = outside.require_nothing_kept(
            watch, watched, self.workspace, self.runner.input_file(request)
        )
        if self._may_follow_the_clock(program):
            fixed_work.require_fixed_work(program, request, sample, once)
        known = learn_from(watch, program, doubt)
        known.waits.run = lambda watch, request: self._sample(
            replace(program, watch=watch), request, known.passes.taken_as_compared(request)
        )
        return known, sample if self.exact and not (hid_a_file or program.runs_alone) else None

    def _unwatched(self, program: UnixProgram, request: Request) -> FirstRun:
        from retrobench.targets.unix.proxy import HostProxy

        self._proxy = self._proxy or HostProxy()
        return self._proxy.learn(program, request)

    def _may_follow_the_clock(self, program: UnixProgram) -> bool:
        return True

    def _sample(self, program: UnixProgram, request: Request, facts: same_work.PassFacts) -> Sample:
        from retrobench.targets.unix.builders.c import build_launcher

        key = repr(program.toolchain)
        if key not in self._launchers:
            with self._turn_to_build(program.toolchain):
                self._launchers[key] = build_launcher(self._in_use(program.toolchain))
        if program.plain:
            return self.runner.plain(self._launchers[key], program, request)
        run = partial(self.runner.passes, self._launchers[key], program)
        return same_work.sample(
            run, partial(self.runner.spread, self._launchers[key], program), request, facts
        )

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

    def _build_plain(self, job: Job, toolchain: Toolchain) -> UnixProgram:
        program = self.build(job, toolchain)
        if not program.plain:
            raise BuildFailed("This program includes bench.h and has no main of its own. Use `lab run`.")
        return program

    def _in_use(self, toolchain: Toolchain) -> "CToolchain":
        from retrobench.targets.unix.builders.toolchain import CToolchain

        target = (lambda: self.workspace) if toolchain.builds_on == "target" else None
        return self._toolchains.setdefault(repr(toolchain), CToolchain(toolchain, target))
