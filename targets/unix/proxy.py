"""For a target that cannot be watched, such as AIX: watching the same sources here instead.

If that cannot be done, a program is trusted unless it names a clock or a file outside its folder.
"""

import os
import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import CellError
from retrobench.harness.model.job import ArgumentTail, Request, Sample
from retrobench.harness.model.settings import TargetSettings, Toolchain
from retrobench.targets.unix.builders.c import RUNTIME
from retrobench.targets.unix.first_run import FirstRun
from retrobench.targets.unix.left_there import places_of
from retrobench.targets.unix.local import LocalDriver
from retrobench.targets.unix.more_work import UnequalWork
from retrobench.targets.unix.outside import INSTALLED
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.runner import Runner
from retrobench.targets.unix.same_work import PassFacts
from retrobench.targets.unix.target_only import further_use
from retrobench.targets.unix.watch import NOT_FILES

HOST = "host"
# Each as it stands in a source, or among a binary's strings.
CLOCK = re.compile(
    rb"\b(clock|times?|gettimeofday|clock_gettime|getrusage|alarm|setitimer|read_real_time|now)(?: ?\(|\0)"
)
FULL_PATH = re.compile(rb"[\0\"=](/[a-z]{3,}|/[a-z]+/[\w%./+-]*)(?=[\0\"])")
DOUBT = (
    "it names {}, so its work may differ from run to run, and it could be watched neither there nor here. "
    "Take that out, or have it build and run on host too, under Linux 5.9 or later."
)
ONLY_THERE = (
    "it uses {} in code that is compiled only for this target, where it cannot be watched, "
    "so its work may differ from run to run. Have host compile that code too, or take it out."
)


class HostProxy(LocalDriver):
    def __init__(self) -> None:
        super().__init__(HOST, TargetSettings(driver="local", toolchains=["cc"]))
        self._runner = Runner(self.connect(), remote=False)  # with no lock, which host may be holding
        self._twins: dict[str, UnixProgram] = {}  # the builds for here, by the digest of the target's

    def stands_in_for(self, program: UnixProgram) -> bool:
        return program.files_digest in self._twins

    def run_without(self, program: UnixProgram, request: Request, tail: ArgumentTail) -> Sample | None:
        """Not if code that is only for the target may read the arguments."""
        twin = self._twins[program.files_digest]
        ready = self.with_arguments(twin, program.args, program.job.variant.env)
        there, here = (b"".join(each.own_texts).count(b"argv") for each in (program, twin))
        if not ready or there > here:
            return None
        return super().run_without(ready, request, tail)

    def learn(self, program: UnixProgram, request: Request) -> FirstRun:
        variant, theirs = program.job.variant, program.toolchain
        cc = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
        if not cc or variant.ready_built or HOST not in (variant.targets or [HOST]):
            return by_its_text(program)
        macros = [flag for flag in theirs.flags if re.match("-[DU].", flag)]
        toolchain = Toolchain(name="cc", cc=cc, flags=["-O2", "-w", *macros], libs=theirs.libs)
        try:
            watched = self.build(program.job, toolchain)
            known, _ = self._first_run(watched, request)
        except UnequalWork:
            raise
        except CellError:
            return by_its_text(program)
        if not known.waits.run or not all(Path(folder).is_dir() for folder in known.written_folders):
            return by_its_text(program)
        self._twins[program.files_digest] = watched
        further = further_use(program.own_texts, watched.own_texts)
        doubt = known.doubt or (further and ONLY_THERE.format(further))
        waits, places = replace(known.waits, is_elsewhere=True), places_of(program, known.outside_uses)
        return replace(known, passes=PassFacts(), waits=waits, doubt=doubt, places=places)

    def _unwatched(self, program: UnixProgram, request: Request) -> FirstRun:
        return FirstRun()


def by_its_text(program: UnixProgram) -> FirstRun:
    for text in _texts(program):
        paths = map(os.fsdecode, FULL_PATH.findall(text))
        names = [path for path in paths if not (INSTALLED.match(path) or NOT_FILES.match(path))]
        names += [f"{os.fsdecode(name)}()" for name in CLOCK.findall(text)]
        if names:
            return FirstRun(doubt=DOUBT.format(names[0]))
    return FirstRun()


def _texts(program: UnixProgram) -> Iterator[bytes]:
    """Its arguments and sources. A binary would show the runtime's and the C library's names too."""
    variant = program.job.variant
    words = [*variant.args, *variant.env.values(), *map(str, program.job.defines.values())]
    yield os.fsencode("\0".join(["", *words, ""]))
    for path in sorted({*program.inputs, *(program.job.folder / name for name in variant.sources)}):
        if path.is_file() and RUNTIME not in path.parents:
            yield path.read_bytes()
