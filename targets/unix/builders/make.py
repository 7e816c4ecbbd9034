"""Building a C or C++ project with its own Makefile, configure or CMake. Such a build is never cached."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.commands import Made, ToolCall, has_commands, run_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders import stand_ins, words
from retrobench.targets.unix.builders.defines import unused_defines
from retrobench.targets.unix.builders.libraries import LinkedBinary, linked_inputs, shared_libraries
from retrobench.targets.unix.builders.toolchain import CToolchain, settings_in_force
from retrobench.targets.unix.builders.units import Preprocessed, Unit, preprocessed

CANNOT_RUN_HERE = re.compile(r"Exec format error|cannot execute binary|Syntax error: .* unexpected")
USE_CC = "Have the build compile and link with $(CC) and $(CXX), or with plain gcc and g++."


class MakeBuilder:
    def __init__(self, toolchain: CToolchain) -> None:
        self.toolchain = toolchain

    def accepts(self, variant: Variant) -> bool:
        return has_commands(variant)

    def build(self, job: Job) -> LinkedBinary:
        try:
            return self._build(job, literal=True)
        except BuildFailed as error:
            if not CANNOT_RUN_HERE.search(error.log):
                raise
        # It ran a program that it had cross-compiled. So by gcc it may mean this machine's, for a generator.
        try:
            return self._build(job, literal=False)
        except BuildFailed as error:
            if not CANNOT_RUN_HERE.search(error.log):
                raise
            advice = "It runs a program that it cross-compiled. Have it build that one with cc, not $(CC)."
            raise BuildFailed(f"{error}\n{advice}", log=error.log) from None

    def _build(self, job: Job, literal: bool) -> LinkedBinary:
        tools = self.toolchain
        with tools.folder_for(job) as folder:
            flags, libs = tools.flags_for(job, folder), tools.libs_for(job)
            scripts = stand_ins.tools_for(tools, folder, flags, libs, literal)
            made = run_commands(job, folder, scripts, stand_ins.variables_for(folder))
            others = stand_ins.BINARY_TOOLS + ([] if literal else stand_ins.C_NAMES + stand_ins.CXX_NAMES)
            calls = [call for call in made.calls if call.tool not in others]
            _refuse_other_compilers(job, made, calls, folder)

            units = list(self._units(calls, flags, folder))
            links = [
                (call.cwd, [*call.args, *flags, *libs])
                for call in calls
                if not words.only_compiles(call.args)
            ]
            inputs = {*made.inputs, *(path for each in units for path in each.inputs)}
            inputs |= {
                path for link in links for path in linked_inputs(link, folder) if path not in folder.project
            }
            programs = dict.fromkeys(each.unit.compiler for each in units) or [tools.cc]
            versions = dict.fromkeys(tools.identify(program, folder).version for program in programs)
            shown = shlex.join([*settings_in_force(job, folder), PurePath(tools.cc).name, *flags, *libs])
            return LinkedBinary(
                made.data,
                ", ".join(sorted(versions)),
                f"{shown} ({made.shown})",
                inputs=sorted(inputs),
                unused_defines=unused_defines(job.defines, units, folder),
                libraries=shared_libraries(made.data, _own_link_first(links, job), folder),
            )

    def _units(
        self, calls: Sequence[ToolCall], flags: Sequence[str], folder: BuildFolder
    ) -> Iterator[Preprocessed]:
        """What the build compiled. The trial programs of configure and CMake are gone, or left out."""
        tools = self.toolchain
        seen = set()
        for call in calls:
            is_cxx = call.tool in ("lab-c++", *stand_ins.CXX_NAMES) or "++" in call.tool
            for source in filter(words.is_source, words.files_in(call.args)):
                unit = Unit(tools.cxx if is_cxx else tools.cc, (*call.args, *flags), source, call.cwd)
                if (
                    unit not in seen
                    and "/CMakeFiles/" not in f"{call.cwd}/{source}"
                    and folder.read(source, call.cwd)
                ):
                    seen.add(unit)
                    with contextlib.suppress(BuildFailed):  # a trial that failed then as well
                        yield preprocessed(unit, folder)


def _own_link_first(links: Sequence[tuple[str, list[str]]], job: Job) -> list[tuple[str, list[str]]]:
    name = PurePath(str(job.variant.binary)).name
    return sorted(
        links, key=lambda link: name not in [PurePath(each).name for each in words.values_of("-o", link[1])]
    )


def _refuse_other_compilers(job: Job, made: Made, calls: Sequence[ToolCall], folder: BuildFolder) -> None:
    """The row will name the toolchain, so all of the program must have gone through it."""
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
    if not any(words.is_source(name) for call in calls for name in words.files_in(call.args)):
        return "the build never called $(CC) or $(CXX) on a source"
    finishing = [*calls, *(call for call in made.calls if call.tool in ("strip", "objcopy", "ld"))]
    if PurePath(binary).name in {PurePath(word).name for call in finishing for word in call.args}:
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
