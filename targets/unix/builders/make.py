"""Building a C or C++ project with its own Makefile, configure or CMake. Such a build is never cached."""

import contextlib
import os
import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.commands import has_commands, run_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.unix.builders import stand_ins, words
from retrobench.targets.unix.builders.defines import unused_defines
from retrobench.targets.unix.builders.earlier_products import refuse_earlier_products
from retrobench.targets.unix.builders.libraries import LinkedBinary, linked_inputs, shared_libraries
from retrobench.targets.unix.builders.other_compilers import refuse_other_compilers
from retrobench.targets.unix.builders.toolchain import CToolchain, settings_in_force
from retrobench.targets.unix.builders.units import Preprocessed, Unit, preprocessed

LEVEL = re.compile(r"(?<![\w-])-O(?:[0-5sgz]|fast)\b")
CANNOT_RUN_HERE = re.compile(r"Exec format error|cannot execute binary|Syntax error: .* unexpected")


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
            _refuse_lost_settings(job, flags)
            scripts = stand_ins.tools_for(tools, folder, flags, libs, literal)
            overrides = partial(stand_ins.overrides_for, literal=literal)
            made = run_commands(job, folder, scripts, stand_ins.variables_for(tools, folder), overrides)
            others = stand_ins.BINARY_TOOLS + ([] if literal else stand_ins.C_NAMES + stand_ins.CXX_NAMES)
            calls = [call for call in made.calls if call.tool not in others]
            refuse_other_compilers(job, made, calls, folder)

            data_files = _data_made(job, folder)
            units = list(self._units(calls, flags, folder))
            links = [
                (call.cwd, [*call.args, *flags, *libs])
                for call in calls
                if not words.only_compiles(call.args)
            ]
            refuse_earlier_products(made, units, links, folder)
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
                unused_defines=unused_defines(job, units, folder),
                data_files=data_files,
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
                    and _put_back(unit, folder)
                ):
                    seen.add(unit)
                    with contextlib.suppress(BuildFailed):  # a trial that failed then as well
                        yield preprocessed(unit, folder)


def _refuse_lost_settings(job: Job, flags: Sequence[str]) -> None:
    """The lab's flags win over a project's own, so bench.toml must not ask the project for others."""
    commands = " ".join([*(job.variant.make or []), *job.variant.build])
    in_force = LEVEL.findall(" ".join(flags))[-1:]
    for level in LEVEL.findall(commands):
        if in_force and level not in in_force:
            raise BuildFailed(
                f"{in_force[0]} would override its {level}. Move {level} to the variant's flags."
            )
    for name, value in job.defines.items():
        for given in re.findall(rf"(?:-D|(?<!\w)){re.escape(name)}=([^\s\"']+)", commands):
            if given != str(value):
                raise BuildFailed(
                    f"-D{name}={value} would override its {name}={given}. Set {name} in one place."
                )


def _own_link_first(links: Sequence[tuple[str, list[str]]], job: Job) -> list[tuple[str, list[str]]]:
    name = PurePath(str(job.variant.binary)).name
    return sorted(
        links, key=lambda link: name not in [PurePath(each).name for each in words.values_of("-o", link[1])]
    )


def _put_back(unit: Unit, folder: BuildFolder) -> bool:
    """Is the source there? If the build removed it, its stand-in's copy takes its place."""
    if folder.read(unit.source, unit.cwd) is not None:
        return True
    source = posixpath.normpath(folder.absolute(unit.source, unit.cwd))
    kept = folder.read(f"{folder.own}/{stand_ins.KEPT}{source}")
    if kept is not None:
        folder.put({source: kept})
    return kept is not None


def _data_made(job: Job, folder: BuildFolder) -> dict[str, bytes]:
    """Those of the variant's `files` that the build wrote. The user's own copies may be stale, or absent."""
    names = [f"./{name}" for name in job.variant.files if not name.startswith("/")]
    if not names:
        return {}
    found = folder.run(["find", *names, "-type", "f", "-newer", f"{folder.own}/build", "-print"]).stdout
    return {name: folder.read(name) or b"" for name in os.fsdecode(found).splitlines()}
