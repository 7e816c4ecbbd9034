"""The variables that the lab sets on make's command line, where a Makefile's own value would be wrong."""

import re
from collections.abc import Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.makes import MakeRun
from retrobench.targets.builders.project import RECIPE, Project, text_of
from retrobench.targets.unix.builders import stand_ins
from retrobench.targets.unix.builders.toolchain import CToolchain

LOOKS_AT_THE_NAME = re.compile(r"(ifn?eq|findstring|filter|notdir|subst).*\$[({](CC|CXX)\b")


class Overrides:
    def __init__(self, job: Job, tools: CToolchain, project: Project, literal: bool) -> None:
        self._job = job
        self._recipes = "\n".join(text_of(path) for path in project.files if RECIPE.fullmatch(path.name))
        self._cc, self._cxx = stand_ins.name_for(tools.cc, literal), stand_ins.name_for(tools.cxx, literal)
        self._usable = {"", self._cc, self._cxx}
        if literal and not LOOKS_AT_THE_NAME.search(self._recipes):
            self._usable |= {*stand_ins.C_NAMES, *stand_ins.CXX_NAMES}

    def __call__(self, makes: Sequence[MakeRun]) -> list[str]:
        """As NAME=VALUE. `makes` are those of the last try."""
        behind_macros = self._behind_macros()
        if self._job.variant.make is not None:
            return [*behind_macros, *self._compiler("CC", makes), *self._compiler("CXX", makes)]
        if behind_macros:
            raise BuildFailed(
                f"the Makefile has its own value for a macro that the lab sets. Give make {behind_macros[0]} "
                "in `build`; for a parameter, write its name between braces."
            )
        return []

    def _behind_macros(self) -> list[str]:
        """With -DN=$(SIZE) in a Makefile, its other rules may go by SIZE, and must agree with the lab's N."""
        commands = " ".join([*(self._job.variant.make or []), *self._job.variant.build])
        return [
            f"{variable}={value}"
            for name, value in self._job.defines.items()
            for variable in sorted(
                set(re.findall(rf"-D ?{re.escape(name)}=\$[({{](\w+)[)}}]", self._recipes))
            )
            if f"{variable}=" not in commands
        ]

    def _compiler(self, variable: str, makes: Sequence[MakeRun]) -> list[str]:
        """If it names a compiler that has no stand-in. What follows that name is kept."""
        programs, options = set(), set()
        for make in makes:
            value, _, definition = make.compilers[variable].partition("|")
            program, dash, rest = value.partition(" -")
            programs.add(program.strip())
            options.add(_after_the_program(definition) or dash + rest)
        per_goal = re.search(rf"(?m)^[^\t#=\n]*:[ \t]*{variable}[ \t]*[+:]?=", self._recipes)
        if (
            programs <= self._usable or len(options) > 1 or per_goal
        ):  # one override cannot serve several values
            return []
        is_cxx = variable == "CXX" or "++" in "".join(programs)
        return [f"{variable}={self._cxx if is_cxx else self._cc}{options.pop()}"]


def _after_the_program(definition: str) -> str:
    """The program is the first word, or a later one behind a wrapper, as in `ccache $(CROSS)gcc`."""
    words = definition.split()
    leading = definition.partition(" -")[0].split()
    last = max((at for at, word in enumerate(leading) if re.search(r"cc|clang|\+\+|xl[cC]", word)), default=0)
    return "".join(f" {word}" for word in words[last + 1 :])
