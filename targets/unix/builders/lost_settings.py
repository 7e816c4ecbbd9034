"""The toolchain wins over a project's own settings, so bench.toml must not ask the project for others."""

import os
import re
from collections.abc import Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder, local_copy
from retrobench.targets.builders.generated import DRY
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.builders.stand_ins import C_NAMES
from retrobench.targets.unix.builders.units import Preprocessed
from retrobench.targets.unix.builders.words import is_c

LEVEL = re.compile(r"(?<![\w-])-O(?:[0-5sgz]|fast)\b")
BUILD_TYPE = re.compile(r"build_?type(?::\w+)?[= ]\W?(debug|minsize)(?:rel)?\b", re.IGNORECASE)
COMPILER = re.compile(r"\b(?:CC|CXX|C_COMPILER|CXX_COMPILER)=\W?(gcc|g\+\+|clang|xl[cC])")
DIALECTS = {"gcc": ("gcc", "old-gcc"), "g++": ("gcc", "old-gcc"), "clang": ("clang",)}
WHERE_MAKE_STARTS = re.compile(r"-[Cf].*|--(directory|file|makefile)=.*")


def refuse_lost_settings(job: Job, flags: Sequence[str], compiler: Compiler) -> None:
    commands = " ".join([*(job.variant.make or []), *job.variant.build])
    for name in COMPILER.findall(commands):
        if compiler.dialect not in DIALECTS.get(name, ("xlc",)):
            raise BuildFailed(
                f"it asks for {name}, but the cell's toolchain takes that one's place. "
                "Remove the compiler's name from the variant, and choose a toolchain with -c."
            )
    for name, value in job.defines.items():
        for given in re.findall(rf"(?:-D|(?<!\w)){re.escape(name)}=([^\s\"']+)", commands):
            if given != str(value):
                raise BuildFailed(
                    f"-D{name}={value} would override its {name}={given}. Set {name} in one place."
                )
    in_force = _level_of(flags)
    if in_force:
        asked = LEVEL.findall(commands)
        asked += ["-O0" if kind.lower() == "debug" else "-Os" for kind in BUILD_TYPE.findall(commands)]
        for level in asked or _asked_of_make(job):
            if level != in_force:
                raise BuildFailed(
                    f"{in_force} would override its {level}. Add {level} to the variant's flags."
                )


def overridden_levels(units: Sequence[Preprocessed], flags: Sequence[str]) -> list[str]:
    """The project's own, for the row."""
    in_force = _level_of(flags)
    own = {_level_of(each.unit.flags[: -len(flags)]) for each in units} if in_force else set()
    return sorted(own - {"", in_force})


def _asked_of_make(job: Job) -> list[str]:
    """The level that the variant's goals and variables bring, if a plain `make` would use another."""
    given = list(job.variant.make or [])
    plain = [
        word
        for before, word in zip(["", *given], given, strict=False)
        if WHERE_MAKE_STARTS.fullmatch(word) or before in ("-C", "-f")
    ]
    if given == plain:
        return []
    with local_copy(job) as folder:
        chosen, usual = _levels_in_dry_run(given, folder), _levels_in_dry_run(plain, folder)
    return sorted(chosen - usual) if usual else []


def _levels_in_dry_run(args: Sequence[str], folder: BuildFolder) -> set[str]:
    printed = os.fsdecode(
        folder.run(["make", *DRY, "-B", "CC=retrobench-cc", "CXX=retrobench-cc", *args]).stdout
    )
    lines = [line.split() for line in printed.replace("\\\n", " ").splitlines()]
    compiling = [line for line in lines if {"retrobench-cc", *C_NAMES} & set(line) and any(map(is_c, line))]
    return {_level_of(line) or "-O0" for line in compiling}


def _level_of(words: Sequence[str]) -> str:
    return "".join(LEVEL.findall(" ".join(words))[-1:])
