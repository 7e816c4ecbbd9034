"""What make knows of a project. Given -p, GNU make ends by printing its rules, with each name filled in."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

DATABASE = re.compile(rb"# GNU Make [\d.]+\n.*?\n# Finished Make data base[^\n]*\n\n?", re.DOTALL)
VARIABLE = re.compile(r"^([\w.]+) := (.*)", re.MULTILINE)
GIVEN = re.compile(r"^# command line\n(\w+) :?= (.*)", re.MULTILINE)
NAME = re.compile(r"(?:^#.*\n)*^([^#\t\n].*?)::?(?: (.*)|$)", re.MULTILINE)
RECIPE = re.compile(r"^#  (?:recipe|commands) to execute.*", re.MULTILINE)
WRITES_NOTHING = re.compile(r"[\s@+-]*((:|true|touch|mkdir|echo)(\s[^;&|>]*)?)?")

# GNU make reads this first, and tries to remake it once it has read all its other Makefiles.
FIRST_MAKEFILE = """$(lastword $(MAKEFILE_LIST)): retrobench-always
\t$(foreach tool,CC CXX,$(eval retrobench.$(tool) := $$($(tool))|$$(value $(tool))))
retrobench-always: ;
MAKEFILE_LIST :=
"""


@dataclass(frozen=True)
class Goal:
    """What a make needed, and had a recipe for."""

    name: str  # as the Makefile spells it
    path: str  # in full
    needs: Sequence[str]  # in full
    recipe: str
    exists: bool
    phony: bool
    failed: bool


@dataclass(frozen=True)
class MakeRun:
    """One run of make. Paths are full, and on the machine where it ran."""

    program: str
    is_outermost: bool
    cwd: str
    makefiles: Sequence[str]
    compilers: Mapping[str, str]  # CC and CXX, each as VALUE|DEFINITION
    given: Sequence[str]  # the other variables of its command line, as NAME=VALUE
    goals: Sequence[Goal]
    kept: Sequence[str]  # the files named with -o
    missed: Sequence[str]  # those that it looked for in vain, as with -include


def runs_in(printed: bytes) -> Iterator[MakeRun]:
    for database in DATABASE.findall(printed):
        head, _, files = os.fsdecode(database).rpartition("\n# Files\n")
        variables = dict(VARIABLE.findall(head))
        cwd = variables.get("CURDIR", "")
        goals, kept, missed = [], [], []
        for entry in files.split("\n\n"):
            named = NAME.search(entry)
            if not named or "\n#  File has been updated." not in entry:
                continue
            path = posixpath.normpath(posixpath.join(cwd, named[1]))
            recipe = "".join(RECIPE.split(entry)[1:])
            if "\n#  File does not exist." in entry and not recipe:
                missed.append(path)
            if "\n#  File is very old." in entry:
                kept.append(path)
            elif f"pattern stem: '{named[1]}'" in entry and not named[2]:
                continue  # `%:` hands every name on to another make
            elif not all(WRITES_NOTHING.fullmatch(line) for line in recipe.splitlines()):
                phony, failed = "\n#  Phony target" in entry, "\n#  Failed to be updated." in entry
                exists = "\n#  Last modified" in entry and not phony
                needs = [posixpath.normpath(posixpath.join(cwd, name)) for name in (named[2] or "").split()]
                goals.append(Goal(named[1], path, needs, recipe, exists, phony, failed))
        yield MakeRun(
            variables.get("MAKE_COMMAND", "make"),
            variables.get("MAKELEVEL", "0") == "0",
            cwd,
            [posixpath.join(cwd, name) for name in variables.get("MAKEFILE_LIST", "").split()],
            {name: variables.get(f"retrobench.{name}", "").replace("$$", "$") for name in ("CC", "CXX")},
            [f"{name}={value}" for name, value in GIVEN.findall(head) if name not in ("CC", "CXX", "SHELL")],
            goals,
            kept,
            missed,
        )


def without_databases(printed: bytes) -> bytes:
    """One lists the environment, secrets too, and a filter such as `tail` may have left only a part."""
    names = b"|".join(map(re.escape, os.environb))
    return re.sub(rb"\b(?:%b) = .*" % names, b"", DATABASE.sub(b"", printed))
