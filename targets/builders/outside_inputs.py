"""The user's files that a build reaches without its private copy, such as a generator."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from retrobench.harness.system.opened_files import full_paths_in, is_the_users, source_of
from retrobench.targets.builders import tracer
from retrobench.targets.builders.folder import BuildFolder, LocalFolder
from retrobench.targets.builders.makes import MakeRun
from retrobench.targets.builders.project import RECIPE, top_of
from retrobench.targets.builders.scripts import ToolCall

LOG = "notes/opened"  # in the lab's folder
UNSEEN = Path(os.devnull)  # stands for whatever a build read untraced: no commit holds it
SYSTEMS = ("/lib", "/lib32", "/lib64", "/run", "/var/lib", "/var/cache", "/snap", "/nix", "/gnu")


def traced(argv: Sequence[str], folder: BuildFolder) -> list[str]:
    """On a target, all that lies outside the copy is part of that machine."""
    if not isinstance(folder, LocalFolder):
        return list(argv)
    return [sys.executable, "-I", "-S", tracer.__file__, f"{folder.own}/{LOG}", "/usr/bin/env", *argv]


def outside_inputs(folder: BuildFolder, calls: Sequence[ToolCall], makes: Sequence[MakeRun]) -> list[Path]:
    """After a `traced` build. The toolchain is not traced, so of what it reads these are the ones named."""
    named = {word for call in calls for word in call.args}
    named |= {name for make in makes for goal in make.goals for name in goal.needs}
    log = folder.read(f"{folder.own}/{LOG}") if isinstance(folder, LocalFolder) else b""
    opened = {source_of(Path(name)) for name in os.fsdecode(log or b"").split("\0") if name}
    scratch, lab = Path(folder.root).parent.resolve(), top_of(folder.project.home)
    used = {Path(os.path.realpath(path)) for path in opened} | full_paths_in(named)
    inputs = [
        path
        for path in sorted(used)
        if not path.is_relative_to(scratch) and is_the_users(path) and not _is_a_tools(path, lab)
    ]
    return [*inputs, UNSEEN] if log is None else inputs


def _is_a_tools(path: Path, lab: Path) -> bool:
    """Is it installed software, or a tool's own settings, cache or repository?"""
    if ".git" in path.parts or any(map(path.is_relative_to, SYSTEMS)):
        return True
    for folder in path.parents:
        if os.access(folder / "pyvenv.cfg", os.F_OK):
            return True
        if lab.is_relative_to(folder):
            break
        if (folder.parent == Path.home() and folder.name.startswith(".")) or _is_an_installation(folder):
            return True
    return path.parent == Path.home() and path.name.startswith(".")


@cache
def _is_an_installation(folder: Path) -> bool:
    """Such as /opt/cmake. A project may have the same folders, but it has a repository or a Makefile too."""
    names = {path.name for path in folder.iterdir()} if os.access(folder, os.R_OK) else set()
    is_a_project = any(map(RECIPE.fullmatch, names)) or (top_of(folder) / ".git").exists()
    is_a_prefix = "bin" in names and not names.isdisjoint(["lib", "lib64", "share"])
    return is_a_prefix and not is_a_project and folder != Path.home()
