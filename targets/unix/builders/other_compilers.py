"""Refusing a project's own build if any of the program went round the toolchain."""

import os
from collections.abc import Sequence
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.commands import Made
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.unix.builders import stand_ins, words

FROM_A_COMPILER = {"--eh-frame-hdr", "-plugin"}  # what GCC and clang give ld, and a Makefile does not
USE_CC = "Have the build compile and link with $(CC) and $(CXX), or with plain gcc and g++."


def refuse_other_compilers(job: Job, made: Made, calls: Sequence[ToolCall], folder: BuildFolder) -> None:
    """The row will name the toolchain, so all of the program must have gone through it."""
    if made.data.startswith(b"#!") and b"libtool" in made.data:
        script = PurePath(str(job.variant.binary))
        program = script.parent / ".libs" / script.name
        raise BuildFailed(f'{script} is only a script that libtool wrote. Write binary = "{program}".')
    cause = (
        _called_by_path(folder) or _not_linked(job, made, calls, folder) or _not_compiled(made, calls, folder)
    )
    if cause:
        raise BuildFailed(f"{cause}, so the toolchain did not apply. {USE_CC}", log=made.log)


def _called_by_path(folder: BuildFolder) -> str | None:
    names = {path.name for path in folder.project.files}
    for line in os.fsdecode(folder.read(f"{folder.own}/{stand_ins.OTHERS}") or b"").splitlines():
        command = line.replace('"', "").split()
        sources = [PurePath(word).name for word in command if words.is_c(word)]
        if "-E" not in command and sources and (sources[0] in names or "conftest" not in sources[0]):
            return f"the build compiled {sources[0]} with {command[0]}"
    return None


def _not_linked(job: Job, made: Made, calls: Sequence[ToolCall], folder: BuildFolder) -> str | None:
    binary = str(job.variant.binary)
    given = [word for call in calls for word in call.args]
    if not any(words.is_source(word) or word.endswith((".i", ".ii")) or word == "-" for word in given):
        return "the build never called $(CC) or $(CXX) on a source"
    linking = [call for call in calls if not words.only_compiles(call.args)]
    for_the_link = [*job.variant.libs, *filter(words.FOR_THE_LINKER.fullmatch, job.variant.flags)]
    if not for_the_link:  # which could not reach a link by ld itself
        linking += [call for call in made.calls if call.tool == "ld" and not FROM_A_COMPILER & set(call.args)]
    linked = {
        PurePath(name).name for call in linking for name in words.values_of("-o", call.args) or ["a.out"]
    }
    for call in made.calls:
        names = {PurePath(word).name for word in call.args}
        if call.tool in ("strip", "objcopy") and names & linked:
            linked |= names
    if PurePath(binary).name in linked:
        return None
    checksum = folder.run(["sh", "-c", 'cksum <"$0"', binary]).stdout
    if checksum in (folder.read(f"{folder.own}/{stand_ins.LINKED}") or b"").splitlines(keepends=True):
        return None
    return f"{binary} is not a file that $(CC) or $(CXX) linked"


def _not_compiled(made: Made, calls: Sequence[ToolCall], folder: BuildFolder) -> str | None:
    """This finds compilers other than GCC and clang too: an object whose source the toolchain never saw."""
    compiled = set()
    for call in calls:
        sources = list(filter(words.is_source, words.files_in(call.args)))
        if sources:
            compiled |= {PurePath(name).stem for name in sources + words.values_of("-o", call.args)}
    compiled |= {path.stem for path in folder.project.files if path.suffix in (".s", ".S", ".asm")}
    unseen = {path.stem: path.name for path in folder.project.files if words.is_c(path.name)}
    for call in made.calls:
        for name in map(PurePath, words.files_in(call.args)):
            if name.suffix == ".o" and name.stem in unseen and name.stem not in compiled:
                return f"another compiler made {name.name} from {unseen[name.stem]}"
    return None
