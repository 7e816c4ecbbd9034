"""The files that a program writes."""

import os
import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Sample
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.runtime_report import RuntimeReport
from retrobench.targets.unix.workspace import Workspace

SECONDS = 300
# Data that is an output too is made old first, so that it counts only if the program writes it.
MAKE_OLD = 'for name do [ ! -f "./$name" ] || touch -t 200001010000 "./$name"; done'
IF_WRITTEN = '[ -n "$(find "./$0" -type f -mtime -9)" ] && exec cat "./$0"'


def put_fresh(
    workspace: Workspace, folder: str, files: Mapping[str, bytes], home: str, outputs: Sequence[str]
) -> None:
    workspace.put(folder, files)
    if outputs:
        workspace.run(["sh", "-c", MAKE_OLD, "sh", *outputs], f"{folder}/{home}", SECONDS)


def fetch(workspace: Workspace, folder: str, outputs: Sequence[str]) -> dict[str, bytes]:
    """Those that the program wrote in a folder that `put_fresh` made."""
    results = {name: workspace.run(["sh", "-c", IF_WRITTEN, name], folder, SECONDS) for name in outputs}
    return {name: result.stdout for name, result in results.items() if result.returncode == 0}


def new_files(workspace: Workspace, folder: str, shipped: Collection[str]) -> list[str]:
    listed = workspace.run(["find", ".", "-type", "f", "-print"], folder, SECONDS).stdout
    return [name for name in map(posixpath.normpath, os.fsdecode(listed).splitlines()) if name not in shipped]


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


def with_files(report: RuntimeReport, work: str, program: UnixProgram, outputs: Sequence[str]) -> Sample:
    """The launcher's sample, with the files that it saw in the folder `work`."""
    sample = report.sample()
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
