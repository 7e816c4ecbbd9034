"""Building a C or C++ project with its own Makefile, configure or CMake. Such a build is never cached."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.commands import Made, has_commands, run_commands
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.idle_settings import refuse_idle_settings
from retrobench.targets.builders.macros import refuse_unknown_macros
from retrobench.targets.builders.project import content_of
from retrobench.targets.builders.rebuilds import Rebuilds
from retrobench.targets.unix.builders import stand_ins
from retrobench.targets.unix.builders.defines import is_idle, unused_defines
from retrobench.targets.unix.builders.earlier_products import (
    ready_built,
    refuse_earlier_configure,
    refuse_earlier_headers,
    refuse_earlier_products,
)
from retrobench.targets.unix.builders.environment import settings_in_force
from retrobench.targets.unix.builders.hidden_libraries import refuse_hidden_libraries
from retrobench.targets.unix.builders.lab_words import lab_words
from retrobench.targets.unix.builders.libraries import (
    LinkedBinary,
    linked_inputs,
    shared_libraries,
)
from retrobench.targets.unix.builders.lost_settings import (
    macros_in_commands,
    overridden,
    refuse_asking_for,
    refuse_missed_profile,
    refuse_two_values,
    settings_heard,
)
from retrobench.targets.unix.builders.other_compilers import refuse_other_compilers
from retrobench.targets.unix.builders.overrides import Overrides
from retrobench.targets.unix.builders.relocation import relocated, relocated_libraries
from retrobench.targets.unix.builders.steps import Steps, steps_to, units_in
from retrobench.targets.unix.builders.stray_options import refuse_stray_options
from retrobench.targets.unix.builders.toolchain import CToolchain
from retrobench.targets.unix.builders.units import Unit

CANNOT_RUN_HERE = re.compile(r"Exec format error|cannot execute binary|Syntax error: .* unexpected")


class Built(NamedTuple):
    program: LinkedBinary
    units: Sequence[Unit]  # its own, and no generator's


class MakeBuilder:
    def __init__(self, toolchain: CToolchain) -> None:
        self.toolchain = toolchain

    def accepts(self, variant: Variant) -> bool:
        return has_commands(variant)

    def build(self, job: Job) -> LinkedBinary:
        refuse_two_values(job)
        program, units = self._build_either_way(job)
        if not job.is_a_probe:
            refuse_stray_options(job, program, units, lambda other: self._build_either_way(other).program)
        return program

    def _build_either_way(self, job: Job) -> Built:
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

    def _build(self, job: Job, literal: bool) -> Built:
        tools = self.toolchain
        with tools.folder_for(job) as folder:
            added = lab_words(job, tools, folder)
            cross = stand_ins.cross_machine(tools, folder)
            scripts = stand_ins.tools_for(tools, folder, added, literal)
            variables = stand_ins.variables_for(tools, folder, cross, literal)
            overrides = Overrides(job, tools, folder.project, literal)
            made = run_commands(job, folder, scripts, variables, overrides)
            rebuilds = Rebuilds(job.variant, made, folder)
            data_files = _data_made(job, folder)

            others = stand_ins.BINARY_TOOLS + ([] if literal else stand_ins.C_NAMES + stand_ins.CXX_NAMES)
            compiling = [call for call in made.calls if call.tool not in others]
            refuse_other_compilers(job, made, compiling, folder)
            steps = steps_to(job, made, others, added, tools, folder)
            refuse_earlier_products(made, steps.units, steps.linked, folder)
            refuse_earlier_headers(made, steps.units, folder)
            if cross or not tools.is_here:
                refuse_earlier_configure(made, cross, folder)

            compiler = tools.identify(tools.cc, folder)
            lost = overridden(steps.own_calls, overrides.replaced, added.usual, compiler)
            refuse_asking_for(lost, job)
            settled = settings_heard(job, steps.calls, added.usual, tools.cc)
            refuse_missed_profile(steps.calls, added.usual, made.log)
            overrides.refuse_disagreement(steps.calls)
            if steps.links:
                refuse_hidden_libraries(added.variants, steps.binary, steps.links[0], tools.cc, folder)

            program = replace(self._program(job, made, steps, lost, folder), data_files=data_files)
            refuse_idle_settings(job, made, rebuilds, settled)
            return Built(program, units_in(steps.own_calls, added, tools))

    def _program(
        self, job: Job, made: Made, steps: Steps, lost: Sequence[str], folder: BuildFolder
    ) -> LinkedBinary:
        tools, units, links = self.toolchain, steps.units, steps.links
        inputs = {*made.inputs, *(path for each in units for path in each.inputs)}
        inputs |= {
            path for link in links for path in linked_inputs(link, folder) if path not in folder.project
        }
        passed_on = macros_in_commands(job, made, steps.calls)
        unused = unused_defines(job, units, folder, tools.macros(), passed_on)
        refuse_unknown_macros(job.variant, inputs, lambda name: is_idle(name, units, folder))
        compilers = dict.fromkeys(each.unit.compiler for each in units) or [tools.cc]
        return LinkedBinary(
            relocated(made.data, folder),
            ", ".join(sorted({tools.identify(each, folder).version for each in compilers})),
            self._described(job, folder, made, steps, lost),
            inputs=sorted(inputs),
            unused_defines=unused,
            own_texts=[each.own_text for each in units],
            libraries=relocated_libraries(shared_libraries(made.data, job, links, folder), folder),
        )

    def _described(self, job: Job, folder: BuildFolder, made: Made, steps: Steps, lost: Sequence[str]) -> str:
        """For the row's `flags`."""
        tools, kept = self.toolchain, ready_built(steps.linked, folder)
        own = [PurePath(tools.cc).name, *tools.flags_for(job, folder), *tools.libs_for(job)]
        in_place = f"; in place of its {' '.join(lost)}" if lost else ""
        linking = f"; with ready-built {' '.join(kept)}" if kept else ""
        code = b"\n".join(each.own_text for each in steps.units)
        environment = settings_in_force(folder, _words_heard(made), made.recipes, code)
        return f"{shlex.join([*environment, *own])} ({made.shown}{in_place}{linking})"


def _words_heard(made: Made) -> set[str]:
    return {word for call in made.calls for word in call.args}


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
