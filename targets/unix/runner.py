"""Shipping a program to a workspace and running it there: through the launcher, or under an emulator."""

import math
import posixpath
import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request, Sample
from retrobench.harness.system.cache import digest
from retrobench.targets.unix import ending, executable, outputs, watch
from retrobench.targets.unix.program import OWN, PROGRAM, UnixProgram, files_to_ship
from retrobench.targets.unix.runtime_report import RuntimeReport, runtime_arguments, take_report
from retrobench.targets.unix.same_work import Passes
from retrobench.targets.unix.turns import turn
from retrobench.targets.unix.workspace import Workspace, text


class Runner:
    def __init__(self, workspace: Workspace, remote: bool) -> None:
        self.workspace, self._remote = workspace, remote
        self._shipped: set[str] = set()
        self._shipping = threading.Lock()

    def forget(self) -> None:
        """The workspace has been emptied."""
        self._shipped.clear()

    def input_file(self, request: Request) -> str:
        return f"{self._ship({'input': request.input})}/input"

    def plain(self, launcher: bytes, program: UnixProgram, request: Request) -> Sample:
        if program.watch:
            program.watch.repeats += request.repeats
        return self._launch(launcher, program, request, program.args)[1]

    def passes(self, launcher: bytes, program: UnixProgram, request: Request, comparing: bool) -> Passes:
        if program.watch:
            program.watch.repeats += request.repeats
        token = ending.new_token()
        arguments = [*runtime_arguments(token, request), *(["compare"] if comparing else [])]
        launched, around = self._launch(launcher, program, replace(request, repeats=0), arguments)
        report = take_report(launched.rest, token)
        sample = replace(
            report.sample(),
            used_a_disk=launched.numbers["blocks"] > 0,
            processors=launched.processors,
            files=around.files,
            unnamed_files=around.unnamed_files,
            peak_memory_bytes=around.peak_memory_bytes,
        )
        changed = [*launched.named("changed"), *launched.named("gone")]
        return Passes(sample, report.numbers, changed, list(launched.named("new")))

    def spread(
        self, launcher: bytes, program: UnixProgram, request: Request, words: Sequence[str]
    ) -> Mapping[str, float]:
        token = ending.new_token()
        arguments = [*runtime_arguments(token, request), *words]
        launched, _ = self._launch(launcher, program, replace(request, repeats=0, outputs=()), arguments)
        return take_report(launched.rest, token).numbers

    def emulated(self, program: UnixProgram, request: Request, emulator: Sequence[str]) -> Sample:
        """Run the program once, in a fresh copy of its folder and with no launcher."""
        token = ending.new_token()
        arguments = program.args if program.plain else runtime_arguments(token, request)
        folder = outputs.FreshFolder(self.workspace, token, program, request.outputs)
        folder.put()
        argv = [*program.starter, *emulator, PROGRAM, *arguments]
        with watch.logged(program.watch, self.workspace, f"{folder.home}/{OWN}/log", folder.name):
            ended = self._run(program, argv, request, token, folder.home)
        fetched, others = folder.fetch(), folder.unnamed_files()
        folder.remove()
        if program.plain:
            sample = Sample(ended.stdout, log=text(ended.stderr))
        else:
            sample = replace(take_report(ended, token).sample(), notes=[])
        missing = [name for name in request.outputs if name not in fetched]
        outputs.require(missing, others, sample.output, sample.log)
        return replace(sample, files=fetched, unnamed_files=others)

    def _ship(self, files: Mapping[str, bytes], key: str = "") -> str:
        """The folder on the target that holds these files. A `key` that stands for them saves hashing."""
        folder = (key or digest(part for pair in files.items() for part in pair))[:16]
        with self._shipping:
            if folder not in self._shipped:
                self.workspace.put(folder, files)
                self._shipped.add(folder)
        return folder

    @cached_property
    def _native_header(self) -> bytes:
        return self.workspace.run(["dd", "if=/bin/sh", "bs=20", "count=1"], ".", 300).stdout

    def _launch(
        self, launcher: bytes, program: UnixProgram, request: Request, arguments: Sequence[str]
    ) -> tuple[RuntimeReport, Sample]:
        """Run the program through runtime/bench_launch.c, which explains its arguments."""
        if executable.is_foreign(program.binary, self._native_header):  # Linux may emulate it without a word
            raise Crashed(
                "the program was not built for this machine's processor. "
                "Use another toolchain, or give a ready-built variant `targets`."
            )
        program = replace(program, runs_alone=True)
        files = files_to_ship(program, request.outputs)
        shipped = self._ship(files, digest([program.files_digest, *files]))
        token, work = ending.new_token(), f"{shipped}.run"
        log = f"{token}.log"
        argv = [*program.starter, f"./{self._ship({'launch': launcher})}/launch"]
        argv += runtime_arguments(token, request)
        if program.watch:
            argv += [log, program.watch.hidden]
        elif program.unreadable:
            argv += ["unreadable", f"{program.unreadable.argument + 1} {program.unreadable.start}"]
        else:
            argv += ["racing" if program.racing else "", program.racing]
        argv += [shipped, work, program.home, *(f"./{name}" for name in request.outputs)]
        argv += ["--", PROGRAM, *arguments]
        with watch.logged(program.watch, self.workspace, log, work):
            report = take_report(self._run(program, argv, request, token, "."), token)
        return report, outputs.with_files(report, work, program, request)

    def _run(
        self, program: UnixProgram, argv: Sequence[str], request: Request, token: str, folder: str
    ) -> ending.Ended:
        """Run `argv` on the request's input. Raises unless it ends well and in time."""
        input_file = posixpath.relpath(f"/{self.input_file(request)}", f"/{folder}")
        # The program's own alarm comes first. The workspace steps in later, allowing for a slow link.
        patience = math.ceil(request.timeout) + (10 if self._remote else 1)
        try:
            if self._remote:
                result = self.workspace.run(ending.watched(argv, input_file, token), folder, patience)
            else:
                with turn(program.runs_alone):
                    result = ending.run_here(self.workspace, argv, input_file, token, folder, patience)
            return ending.read_ending(result, token, program)
        except TimedOut as error:
            late = f"it ran for over {request.timeout:g} s and was stopped."
            raise TimedOut(
                f"{late} If it needs longer, raise the timeout.", log=error.log, output=error.output
            ) from None
