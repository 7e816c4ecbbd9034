"""Refusing a setting in `make` or `build` that the project does not read, as when it is misspelt."""

import difflib
import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.generated import dry_run
from retrobench.targets.builders.makes import MakeRun
from retrobench.targets.builders.project import (
    RECIPE,
    SCRIPT,
    settings_in_commands,
    text_of,
    words_of_recipe,
)

# Make passes its variables on in the environment, where tools read these. Flags have a check of their own.
FOR_TOOLS = re.compile(
    r"\w*PATH|(C|CPP|CXX|LD|AS|AR|Y|L)FLAGS|(LD)?LIBS"
    r"|(LC|PKG_CONFIG|CCACHE|GCC|MAKE)_?\w*|LANG|TZ|TMPDIR|SOURCE_DATE_EPOCH"
    r"|AR|AS|LD|NM|RANLIB|STRIP|OBJECT_MODE|V|VERBOSE"
)
# The build systems' own. A project that has no library, say, has no use for some, and nothing is lost.
STANDARD = re.compile(
    r"CMAKE_(C|CXX|ASM|EXPORT|INSTALL|POLICY)_\w+|BUILD_(SHARED_LIBS|TESTING)"
    r"|CMAKE_\w+_POSTFIX|FETCHCONTENT_\w+|DESTDIR|PREFIX|prefix|HOST_?(CC|CXX)|(CC|CXX)_FOR_BUILD"
    r"|--(enable-static|disable-(shared|nls|dependency-tracking|maintainer-mode))|--\w+-silent-rules"
)
LARGEST_SCRIPT = 1 << 20
COMMENT = re.compile(r"(?m)^[ \t]*#.*")
ASSIGNMENTS = r"""((?:[ \t]*\b\w+=(?:"(?:[^"\\]|\\.)*"|'[^']*'|[^\s;&|"'\\])*(?![^\s;&|]))+)"""
BEFORE_MAKE = re.compile(rf"(?m)(?:^|[;&(]|\benv ){ASSIGNMENTS}[ \t]+g?make(?!\S)")
EXPORTED = re.compile(rf"\bexport {ASSIGNMENTS}")
ALONE = re.compile(rf"(?m)(?:^|;|&&){ASSIGNMENTS}[ \t]*(?=$|;|&&)")
SEES_THE_SHELLS = re.compile(r"(?m)(^|[;&(])\s*(set -\w*a|set -o allexport|source |\. |eval )|<<")
CMAKE_WARNS = re.compile(r"Manually-specified variables were not used by the project:\s*\n((?: +\S+\n)+)")
CONFIGURE_WARNS = re.compile(r"WARNING: unrecognized options: (.*)")


def refuse_unread_settings(job: Job, makes: Sequence[MakeRun], log: str, folder: BuildFolder) -> None:
    """CMake and configure only warn of one. Make says nothing."""
    typed = re.findall(r"[\w-]+", " ".join(words_of_recipe(job)))
    for option in " ".join(CONFIGURE_WARNS.findall(log)).replace(",", " ").split():
        if option in typed and not STANDARD.fullmatch(option):
            raise BuildFailed(f"configure does not know {option}. Correct it, or remove it.", log=log)

    settings = {name.removeprefix("-D") for name, _ in settings_in_commands(job)}
    for_cmake = set(" ".join(CMAKE_WARNS.findall(log)).split())
    for_make = _assigned(BEFORE_MAKE, job) if makes else {}
    for_make |= {each.partition("=")[0]: each for make in makes for each in make.given}
    names = sorted(filter(_is_the_projects, settings & {*for_cmake, *for_make}))
    known = set(re.findall(r"\w+", COMMENT.sub("", "\n".join(_readers(makes, folder))))) if names else set()
    for name in names:
        if name in known:
            continue
        if name in for_cmake or not _changes_commands(for_make[name], makes, folder):
            cause = f"nothing in the build reads {name}, so it has no effect."
            raise BuildFailed(f"{cause} {_advice(name, known)}", log=log)
    _refuse_unexported(job)
    _refuse_replaced_environment(job, makes, folder)


def _is_the_projects(name: str) -> bool:
    return not (FOR_TOOLS.fullmatch(name) or STANDARD.fullmatch(name) or name in ("CC", "CXX", "SHELL"))


def _assigned(pattern: re.Pattern[str], job: Job) -> dict[str, str]:
    """The settings that `build` puts in the environment, as NAME=VALUE by name, if the value is plain."""
    settings = shlex.split(" ".join(pattern.findall("\n".join(job.variant.build))))
    return {each.partition("=")[0]: each for each in settings if not re.search("[$`]", each)}


def _refuse_unexported(job: Job) -> None:
    commands = "\n".join(job.variant.build)
    if SEES_THE_SHELLS.search(commands):
        return
    for name, setting in _assigned(ALONE, job).items():
        is_read = re.search(rf"\b{name}\b(?!=)|export [^\n]*\b{name}=", commands)
        if _is_the_projects(name) and not is_read and name not in {*os.environ, "IFS"}:
            raise BuildFailed(f"only the shell sees {name}. Write: export {shlex.quote(setting)}")


def _refuse_replaced_environment(job: Job, makes: Sequence[MakeRun], folder: BuildFolder) -> None:
    """A Makefile's own FAST = 0 wins over `FAST=1 make`, but not over `make FAST=1`."""
    commands = " ".join(job.variant.build)
    settings = _assigned(BEFORE_MAKE, job)
    if not re.search("configure|cmake", commands):  # which may have taken the value already
        settings |= _assigned(EXPORTED, job)
    for name in filter(_is_the_projects, sorted(settings)):
        setting = settings[name]
        wanted = set(setting.partition("=")[2].split())
        values = [make.own[name] for make in makes if name in make.own]
        if not values or any("$" in value or wanted <= set(value.split()) for value in values):
            continue
        is_read_first = any(  # as in DEBUG := $(if $(DEBUG),-g)
            _commands(make, make.given, folder, [setting]) != _commands(make, make.given, folder)
            for make in makes
        )
        if not is_read_first:
            raise BuildFailed(
                f"the Makefile sets {name} itself, which wins over the environment. "
                f"Put it after make: make {shlex.quote(setting)}."
            )


def _readers(makes: Sequence[MakeRun], folder: BuildFolder) -> Iterator[str]:
    """The Makefiles and scripts. A C source counts only where it asks the environment."""
    for name in {name for make in makes for name in make.makefiles}:
        yield os.fsdecode(folder.read(name) or b"")
    for path, size in folder.project.files.items():
        is_recipe = RECIPE.fullmatch(path.name) or SCRIPT.fullmatch(path.name)
        text = text_of(path) if is_recipe or size < LARGEST_SCRIPT else ""
        if is_recipe or text.startswith("#!"):
            yield text
        else:
            yield from re.findall(r'getenv\s*\(\s*"\w+', text)


def _changes_commands(setting: str, makes: Sequence[MakeRun], folder: BuildFolder) -> bool:
    """A built-in rule may read it, or a Makefile may put the name together, as in $(FLAGS_$(CPU))."""
    for make in makes:
        others = [each for each in make.given if each.partition("=")[0] != setting.partition("=")[0]]
        if _commands(make, [*others, setting], folder) != _commands(make, others, folder):
            return True
    return False


def _commands(
    make: MakeRun, given: Sequence[str], folder: BuildFolder, environment: Sequence[str] = ()
) -> bytes:
    """All that it would run to make its goals afresh."""
    asking = ["env", *environment, make.program, *dry_run(folder), "-B", *(goal.name for goal in make.goals)]
    asking += [word for first in make.makefiles[:1] for word in ("-o", first, "-f", first)]
    return folder.run([*asking, *given], make.cwd).stdout


def _advice(name: str, known: Collection[str]) -> str:
    for similar in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
        return f"Did you mean {similar}? If not, remove it."
    return (
        f"Remove it. If it is a macro, put it in `defines`; if a tool reads it, `export {name}` in `build`."
    )
