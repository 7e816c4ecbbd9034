"""Building a C or C++ project with its own Makefile, configure or CMake. Such a build is never cached."""

import os
import posixpath
import re
import shlex
from collections.abc import Sequence
from pathlib import PurePath

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.commands import has_commands, run_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.project import content_of
from retrobench.targets.unix.builders import stand_ins, words
from retrobench.targets.unix.builders.defines import unused_defines
from retrobench.targets.unix.builders.earlier_products import refuse_earlier_products
from retrobench.targets.unix.builders.libraries import LinkedBinary, linked_inputs, shared_libraries
from retrobench.targets.unix.builders.lost_settings import overridden, refuse_asking_for, refuse_two_values
from retrobench.targets.unix.builders.other_compilers import refuse_other_compilers
from retrobench.targets.unix.builders.overrides import Overrides
from retrobench.targets.unix.builders.steps import leading_to, product_of, units_of
from retrobench.targets.unix.builders.toolchain import CToolchain, settings_in_force

TAKES_A_NAME = r"-[ILTB] ?|-i(?:system|quote|dirafter|nclude|macros) ?|-f\S*(?:profile|plugin|list)[\w-]*=|@"
NAME_IN_A_FLAG = re.compile(rf"({TAKES_A_NAME}|)([^-/ ].*)")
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
            compiler = tools.identify(tools.cc, folder)
            refuse_two_values(job)
            shown = shlex.join([*settings_in_force(job, folder), PurePath(tools.cc).name, *flags, *libs])
            flags, libs = _from_any_folder(flags, folder), _from_any_folder(libs, folder)
            places = words.values_of("-L", _from_any_folder([*job.variant.flags, *job.variant.libs], folder))
            scripts = stand_ins.tools_for(tools, folder, flags, libs, places, literal)
            variables = stand_ins.variables_for(tools, folder, literal)
            overrides = Overrides(job, tools, folder.project, literal)
            made = run_commands(job, folder, scripts, variables, overrides)
            data_files = _data_made(job, folder)

            others = stand_ins.BINARY_TOOLS + ([] if literal else stand_ins.C_NAMES + stand_ins.CXX_NAMES)
            refuse_other_compilers(
                job, made, [call for call in made.calls if call.tool not in others], folder
            )
            binary = posixpath.normpath(folder.absolute(str(job.variant.binary)))
            calls = [call for call in leading_to(binary, made.calls, made.makes) if call.tool not in others]
            calls.sort(key=lambda call: product_of(call) != binary)  # its own link says most of its libraries
            units = list(units_of(calls, flags, tools, folder))
            links = [
                (call.cwd, [*(f"-L{place}" for place in places), *call.args, *flags, *libs])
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
            lost = overridden(leading_to(binary, calls, makes=None), flags, compiler)
            refuse_asking_for(lost, job)
            overrides.refuse_disagreement(calls)
            own = " ".join(lost)
            return LinkedBinary(
                made.data,
                ", ".join(sorted(versions)),
                f"{shown} ({made.shown}{f'; in place of its {own}' if own else ''})",
                inputs=sorted(inputs),
                unused_defines=unused_defines(job, units, folder),
                data_files=data_files,
                libraries=shared_libraries(made.data, job, links, folder),
            )


def _from_any_folder(flags: Sequence[str], folder: BuildFolder) -> list[str]:
    """A name in the lab's flags starts at the benchmark's folder, wherever the build runs the compiler."""
    anchored: list[str] = []
    for option in words.options(flags):
        named = NAME_IN_A_FLAG.fullmatch(" ".join(option))
        is_users = named and os.path.lexists(folder.project.home / named[2])
        if named and (is_users or named[1].strip() in ("-I", "-L")):
            anchored += [*option[:-1], option[-1].removesuffix(named[2]) + folder.absolute(named[2])]
        if not is_users:  # the build may make it, there or where the compiler runs
            anchored += option
    return anchored


def _data_made(job: Job, folder: BuildFolder) -> dict[str, bytes]:
    """Those of the variant's `files` that are not the user's own: the build made them, or changed them."""
    made = {}
    for name in job.variant.files:
        if name.startswith("/"):
            continue
        inside = folder.run(["find", f"./{name}/.", "-type", "f", "-print", "-o", "-type", "l", "-print"])
        for each in [name, *os.fsdecode(inside.stdout).splitlines()]:
            content, own = folder.read(each), folder.project.home / each
            as_sent = (content_of(own), content_of(own, old_tools=True)) if own.is_file() else ()
            if content is not None and content not in as_sent:
                made[each] = content
    return made
