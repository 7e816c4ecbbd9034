"""What a traced build used, and which of that is the user's rather than a tool's."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from retrobench.harness.system.opened_files import source_of
from retrobench.harness.system.ownership import is_part_of, is_the_users
from retrobench.targets.builders import tracer
from retrobench.targets.builders.project import RECIPE, top_of

UNSEEN = Path(os.devnull)  # stands for whatever a build read untraced: no commit holds it
TOOLS_STATE = frozenset(map(Path, ["/run", "/var/lib", "/var/cache"]))
TOOLS_OWN = {".git", "node_modules"}


def traced(argv: Sequence[str], log: Path) -> list[str]:
    return [sys.executable, "-I", "-S", tracer.__file__, str(log), "/usr/bin/env", *argv]


class Trace:
    def __init__(self) -> None:
        self.is_whole = True
        self._entries: set[str] = set()

    def add(self, log: Path) -> None:
        if log.exists():
            self._entries.update(os.fsdecode(log.read_bytes()).split("\0"))
        else:
            self.is_whole = False

    def names(self, kinds: str, within: str = "/") -> set[str]:
        """`kinds` are the tracer's letters."""
        return {each[1:] for each in self._entries if each[0] in kinds and each.startswith(within, 1)}

    def read_outside(self, scratch: Path, lab: Path) -> list[Path]:
        """The user's files that it reached without its private copy, such as a generator."""
        by_the_toolchain = self.names(tracer.READ_BY_THE_TOOLCHAIN)
        names = self.names(tracer.READ) | {name for name in by_the_toolchain if not os.access(name, os.X_OK)}
        paths = {Path(os.path.realpath(source_of(Path(name)))) for name in names if os.path.isfile(name)}  # noqa: PTH113
        outside = [path for path in paths if not path.is_relative_to(scratch) and is_the_users(path)]
        return [path for path in outside if not _is_a_tools(path, lab)] + [UNSEEN] * (not self.is_whole)


def _is_a_tools(path: Path, lab: Path) -> bool:
    """Is it installed software, or a tool's own settings, cache or repository?"""
    if not TOOLS_OWN.isdisjoint(path.parts) or is_part_of(TOOLS_STATE, path):
        return True
    for folder in path.parents:
        if os.access(folder / "pyvenv.cfg", os.F_OK):
            return True
        if lab.is_relative_to(folder):
            break
        if (folder.parent == Path.home() and folder.name.startswith(".")) or is_an_installation(folder):
            return True
    return path.parent == Path.home() and path.name.startswith(".")


@cache
def is_an_installation(folder: Path) -> bool:
    """Such as /opt/cmake. A project may have the same folders, but it has a repository or a Makefile too."""
    names = {path.name for path in folder.iterdir()} if os.access(folder, os.R_OK) else set()
    is_a_project = any(map(RECIPE.fullmatch, names)) or (top_of(folder) / ".git").exists()
    is_a_prefix = "bin" in names and not names.isdisjoint(["lib", "lib64", "share"])
    return is_a_prefix and not is_a_project and folder != Path.home()
