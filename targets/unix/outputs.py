"""The files that a program writes."""

import os
import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.program import OWN, UnixProgram, files_to_ship
from retrobench.targets.unix.runtime_report import RuntimeReport
from retrobench.targets.unix.workspace import Workspace

SECONDS = 300
# Data that is an output too is made old first, so that it counts only if the program writes it.
MAKE_OLD = ["touch", "-t", "200001010000"]
IF_WRITTEN = '[ -n "$(find "$0" -type f -mtime -9)" ] && exec cat "$0"'


@dataclass(frozen=True)
class FreshFolder:
    """A copy of a program's folder for one run without the launcher."""

    workspace: Workspace
    name: str
    program: UnixProgram
    outputs: Sequence[str]

    @property
    def home(self) -> str:
        return posixpath.normpath(f"{self.name}/{self.program.home}")

    @property
    def _files(self) -> dict[str, bytes]:
        files = files_to_ship(self.program, self.outputs)
        if self.program.watch:  # see qemu/file_log.py
            hidden = posixpath.normpath(f"{self.program.home}/{OWN}/hidden")
            files[hidden] = os.fsencode(self.program.watch.hidden)
        return {**files, self._mark: b""}

    @property
    def _mark(self) -> str:
        """It is put last, so data that is newer has been written by the program."""
        return posixpath.normpath(f"{self.program.home}/{OWN}/shipped")

    def put(self) -> None:
        self.workspace.put(self.name, self._files)
        for name in filter(self._is_data, self.outputs):
            self.workspace.run([*MAKE_OLD, f"./{name}"], self.home, SECONDS)

    def fetch(self) -> dict[str, bytes]:
        """Those of the outputs that the program wrote."""
        fetched = {}
        for name in self.outputs:
            reader = ["sh", "-c", IF_WRITTEN] if self._is_data(name) else ["cat"]
            result = self.workspace.run([*reader, f"./{name}"], self.home, SECONDS)
            if result.returncode == 0:
                fetched[name] = result.stdout
        return fetched

    def unnamed_files(self) -> list[str]:
        new = self._found() - set(self._files)
        return unnamed(new | self._found("-newer", f"./{self._mark}"), self.program, self.outputs)

    def _found(self, *tests: str) -> set[str]:
        listed = self.workspace.run(["find", ".", "-type", "f", *tests, "-print"], self.name, SECONDS).stdout
        return set(map(posixpath.normpath, os.fsdecode(listed).splitlines()))

    def remove(self) -> None:
        self.workspace.run(["rm", "-rf", self.name], ".", SECONDS)

    def _is_data(self, name: str) -> bool:
        return posixpath.normpath(f"{self.program.home}/{name}") in self._files


def unnamed(written: Iterable[str], program: UnixProgram, outputs: Sequence[str]) -> list[str]:
    """`written` are named like the program's `files`. The result is named as the program would name them."""
    names = {posixpath.relpath(f"/{name}", f"/{program.home}") for name in written}
    return sorted(names - set(map(posixpath.normpath, outputs)))


def require(missing: Sequence[str], others: Sequence[str], output: bytes, log: str) -> None:
    if missing:
        instead = f" It wrote {', '.join(others[:5])}." if others else ""
        raise Crashed(
            f"the program ended well but did not write {', '.join(missing)}.{instead} "
            "Check its args, and outputs in bench.toml.",
            log=log,
            output=output,
        )


def with_files(report: RuntimeReport, work: str, program: UnixProgram, request: Request) -> Sample:
    """The launcher's sample, with the files that it saw in the folder `work`."""
    sample, outputs = report.sample(), request.outputs
    written = [posixpath.relpath(name, work) for name in [*report.named("new"), *report.named("changed")]]
    others = unnamed(written, program, outputs)
    require([name.removeprefix("./") for name in report.named("missing")], others, sample.output, sample.log)
    files = {name: report.named("file")[f"./{name}"] for name in outputs}
    for name, content in report.named("other file").items():
        name = name.removeprefix("./")
        raise Crashed(
            f"{name} came out differently in two repeats of one program. Keep times out of it.",
            log=sample.log,
            output=sample.output,
            files={
                f"first-{posixpath.basename(name)}": files[name],
                f"later-{posixpath.basename(name)}": content,
            },
        )
    peak = report.numbers.get("peak_memory")
    return replace(sample, files=files, unnamed_files=others, peak_memory_bytes=round(peak) if peak else None)
