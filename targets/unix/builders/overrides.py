"""The variables that the lab sets on make's command line, where a Makefile's own value would be wrong."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.makes import MakeRun
from retrobench.targets.builders.project import RECIPE, Project, text_of
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.unix.builders import stand_ins
from retrobench.targets.unix.builders.defines import macros_of
from retrobench.targets.unix.builders.toolchain import CToolchain
from retrobench.targets.unix.builders.words import values_of

REFERENCE = re.compile(r"\$[({](\w+)[)}]")
VALUE = r"(?:\$\(\w+\)|[^\s)])+"
MESSAGE = re.compile(r"(?m)^\s*(@?echo [^>|;&\\\n]*$|\$\(info .*|message\(.*)")
LOOKS_AT_THE_NAME = re.compile(r"(ifn?eq|findstring|filter|notdir|subst).*\$[({](CC|CXX)\b")


class SharedValue(NamedTuple):
    """A macro of the lab's that a Makefile also sets, from variables that its other rules may go by."""

    macro: str
    value: str
    variables: Sequence[str]
    is_plain: bool  # as in -DN=$(SIZE), and not -DN=$(KB)*1024


def _shared_values(job: Job, recipes: str) -> Iterator[SharedValue]:
    references = Counter(REFERENCE.findall(MESSAGE.sub("", recipes)))
    for macro, value in macros_of(job).items():
        texts = re.findall(rf"(?:-D ?|_definitions\([^)]*?\b){re.escape(macro)}=({VALUE})", recipes)
        for_the_macro = Counter(REFERENCE.findall(" ".join(texts)))
        for text in sorted(set(texts)):
            variables = [name for name in REFERENCE.findall(text) if references[name] > for_the_macro[name]]
            if variables:
                yield SharedValue(macro, str(value), variables, bool(REFERENCE.fullmatch(text.strip("\"'"))))


class Overrides:
    def __init__(self, job: Job, tools: CToolchain, project: Project, literal: bool) -> None:
        self._job = job
        self._recipes = "\n".join(text_of(path) for path in project.files if RECIPE.fullmatch(path.name))
        templates = "\n".join(text_of(path) for path in project.files if path.name.endswith(".h.in"))
        filled_in = [f"${{{name}}}" for name in re.findall(r"@(\w+)@", templates)]
        self._shared = list(_shared_values(job, "\n".join([self._recipes, *filled_in])))
        self._cc, self._cxx = stand_ins.name_for(tools.cc, literal), stand_ins.name_for(tools.cxx, literal)
        self._usable = {"", self._cc, self._cxx}
        self.replaced: set[str] = set()  # the Makefile's own compilers, where they were overridden
        if literal and not LOOKS_AT_THE_NAME.search(self._recipes):
            self._usable |= {*stand_ins.C_NAMES, *stand_ins.CXX_NAMES}

    def __call__(self, makes: Sequence[MakeRun]) -> list[str]:
        """As NAME=VALUE. `makes` are those of the last try."""
        if self._job.variant.make is None:
            return []
        given = {word.partition("=")[0] for word in self._job.variant.make}
        same = [
            f"{name}={each.value}"
            for each in self._shared
            for name in each.variables
            if each.is_plain and name not in given
        ]
        return [*dict.fromkeys(same), *self._compiler("CC", makes), *self._compiler("CXX", makes)]

    def refuse_disagreement(self, calls: Sequence[ToolCall]) -> None:
        """Where no override could bring the Makefile's value into line with the lab's."""
        given = {define for call in calls for define in values_of("-D", call.args)}
        for each in self._shared:
            for define in sorted(given - {f"{each.macro}={each.value}"}):
                if define.startswith(f"{each.macro}="):
                    raise BuildFailed(
                        f"the lab sets {each.macro}={each.value}, but the project has {define}, from "
                        f"{each.variables[0]}, which its other rules use too. Give the build that variable "
                        f"in place of the macro; for a parameter n, write {each.variables[0]}={{n}}."
                    )

    def _compiler(self, variable: str, makes: Sequence[MakeRun]) -> list[str]:
        """If it names a compiler that has no stand-in. What follows that name is kept."""
        programs, options = set(), set()
        for make in makes:
            value, _, definition = make.compilers[variable].partition("|")
            program, dash, rest = value.partition(" -")
            programs.add(program.strip())
            options.add(_after_the_program(definition) or dash + rest)
        per_goal = re.search(rf"(?m)^[^\t#=\n]*:[ \t]*{variable}[ \t]*[+:]?=", self._recipes)
        has_several_values = len(options) > 1 or per_goal  # which one override cannot serve
        if programs <= self._usable or has_several_values:
            return []
        self.replaced |= programs - self._usable
        is_cxx = variable == "CXX" or "++" in "".join(programs)
        return [f"{variable}={self._cxx if is_cxx else self._cc}{options.pop()}"]


def _after_the_program(definition: str) -> str:
    """The program is the first word, or a later one behind a wrapper, as in `ccache $(CROSS)gcc`."""
    words = definition.split()
    leading = definition.partition(" -")[0].split()
    last = max((at for at, word in enumerate(leading) if re.search(r"cc|clang|\+\+|xl[cC]", word)), default=0)
    return "".join(f" {word}" for word in words[last + 1 :])
