"""Refusing a setting in `make` or `build` that the project does not know, as when it is misspelt."""

import difflib
import os
import re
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
    r"|--(enable-static|disable-(shared|nls|dependency-tracking|maintainer-mode))|--\w+-silent-rules"
)
LARGEST_SCRIPT = 1 << 20
CMAKE_WARNS = re.compile(r"Manually-specified variables were not used by the project:\s*\n((?: +\S+\n)+)")
CONFIGURE_WARNS = re.compile(r"WARNING: unrecognized options: (.*)")


def refuse_unread_settings(job: Job, makes: Sequence[MakeRun], log: str, folder: BuildFolder) -> None:
    """CMake and configure only warn of one. Make says nothing."""
    typed = re.findall(r"[\w-]+", " ".join(words_of_recipe(job)))
    for option in " ".join(CONFIGURE_WARNS.findall(log)).replace(",", " ").split():
        if option in typed and not STANDARD.fullmatch(option):
            raise BuildFailed(f"configure does not know {option}. Correct it, or remove it.", log=log)

    settings = {name.removeprefix("-D") for name, _ in settings_in_commands(job)}
    for_cmake = {name for name in " ".join(CMAKE_WARNS.findall(log)).split() if not STANDARD.fullmatch(name)}
    for_make = {each.partition("=")[0] for make in makes for each in make.given}
    names = [name for name in sorted(settings & (for_cmake | for_make)) if not FOR_TOOLS.fullmatch(name)]
    known = set(re.findall(r"\w+", "\n".join(_readers(makes, folder)))) if names else set()
    for name in names:
        if name not in known and (name in for_cmake or not _changes_commands(name, makes, folder)):
            cause = f"nothing in the build reads {name}, so it has no effect."
            raise BuildFailed(f"{cause} {_advice(name, known)}", log=log)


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


def _changes_commands(name: str, makes: Sequence[MakeRun], folder: BuildFolder) -> bool:
    """A built-in rule may read it, or a Makefile may put the name together, as in $(FLAGS_$(CPU))."""
    for make in makes:
        others = [each for each in make.given if each.partition("=")[0] != name]
        asking = [make.program, *dry_run(folder), "-B", *(goal.name for goal in make.goals)]
        asking += [word for first in make.makefiles[:1] for word in ("-o", first, "-f", first)]
        commands = folder.run([*asking, *make.given], make.cwd).stdout
        if commands != folder.run([*asking, *others], make.cwd).stdout:
            return True
    return False


def _advice(name: str, known: Collection[str]) -> str:
    for similar in difflib.get_close_matches(name, known, n=1, cutoff=0.8):
        return f"Did you mean {similar}? If not, remove it."
    return (
        f"Remove it. If it is a macro, put it in `defines`; if a tool reads it, `export {name}` in `build`."
    )
