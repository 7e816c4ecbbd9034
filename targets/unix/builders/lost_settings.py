"""The toolchain wins over a project's own settings, so bench.toml must not ask the project for others."""

import os
import re
from collections.abc import Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder, local_copy
from retrobench.targets.builders.generated import DRY
from retrobench.targets.builders.scripts import ToolCall
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.builders.stand_ins import C_NAMES
from retrobench.targets.unix.builders.words import is_c

LEVEL = re.compile(r"-O([0-5sgz]|fast)?")
SETTING = re.compile(r"-(std=|m\w|f(?!sanitize|file-|debug-)\w|q(arch|tune)=)")
NAME = r"(gcc|g\+\+|clang|xl[cC])"
BUILD_TYPE = re.compile(r"build_?type(?::\w+)?[= ]\W?(debug|minsize)(?:rel)?\b", re.IGNORECASE)
COMPILER = re.compile(rf"\b(?:CC|CXX|C_COMPILER|CXX_COMPILER)=\W?{NAME}")
DIALECTS = {"gcc": ("gcc", "old-gcc"), "g++": ("gcc", "old-gcc"), "clang": ("clang",)}
WHERE_MAKE_STARTS = re.compile(r"-[Cf].*|--(directory|file|makefile)=.*")


def refuse_lost_settings(job: Job, flags: Sequence[str], compiler: Compiler) -> None:
    commands = " ".join([*(job.variant.make or []), *job.variant.build])
    called = re.findall(
        r"(?m)^\s*(clang|xl[cC])\b", "\n".join(job.variant.build)
    )  # gcc may mean any compiler
    for name in [*COMPILER.findall(commands), *called]:
        if _is_another(name, compiler):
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
    in_force, asked = _settings_in(flags), _settings_in(re.findall(r"(?<![\w-])-[\w=+.-]+", commands))
    if "-O" in in_force and "-O" not in asked:
        levels = ["-O0" if kind.lower() == "debug" else "-Os" for kind in BUILD_TYPE.findall(commands)]
        asked |= _settings_in(levels or _asked_of_make(job))
    for kind, word in asked.items():
        if in_force.get(kind, word) != word:
            raise BuildFailed(
                f"{in_force[kind]} would override its {word}. Add {word} to the variant's flags."
            )


def overridden(calls: Sequence[ToolCall], flags: Sequence[str], compiler: Compiler) -> list[str]:
    """What the project really asked its compiler for, and did not get. The row says so."""
    in_force, lost = _settings_in(flags), set()
    for call in calls:
        is_a_trial = "/CMakeFiles/" in call.cwd or "conftest" in " ".join(call.args)
        if any(map(is_c, call.args)) and not is_a_trial:
            own = {"-O": "-O0"} | _settings_in(call.args)
            lost |= {word for kind, word in own.items() if in_force.get(kind, word) != word}
            lost |= {name for name in re.findall(f"^{NAME}", call.tool) if _is_another(name, compiler)}
    return sorted(lost)


def _settings_in(words: Sequence[str]) -> dict[str, str]:
    """The last option of each kind. Of -O2 and -O3, or -fx and -fno-x, a compiler obeys the last."""
    settings = {}
    for word in words:
        if LEVEL.fullmatch(word):
            settings["-O"] = word
        elif SETTING.match(word):
            settings[re.sub(r"^(-[fmq])no-?", r"\1", word.partition("=")[0])] = word
    return settings


def _is_another(name: str, compiler: Compiler) -> bool:
    return compiler.dialect not in DIALECTS.get(name, ("xlc",))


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
    return {_settings_in(line).get("-O", "-O0") for line in compiling}
