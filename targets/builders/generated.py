"""Which of the user's files a build generates. Make is asked: nothing here reads a Makefile."""

import glob
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.local_folder import local_copy
from retrobench.targets.builders.makes import FIRST_MAKEFILE, Goal, MakeRun, runs_in
from retrobench.targets.builders.scripts import MAKES, ToolCall
from retrobench.targets.builders.settings import settings_of

BUILD_SYSTEM = re.compile(r"configure|stamp-h.*|Makefile\.in|.*[._]h[._]?in|aclocal\.m4")
WRITTEN = re.compile(r"(?<!>)> ?([\w./+-]+)(?![\w./+$-])")
COMPILING = re.compile(rb"(?m)^\S*(cc|clang|\+\+|xl[cC]|cmoc|lwasm)[\d.-]* ")
NO_SHELL = b"#!/bin/sh\necho unknown\n"


@dataclass
class Findings:
    """What the makes of one try said, in terms of the user's files."""

    tracked: Collection[Path]  # by git
    makes: list[MakeRun] = field(default_factory=list)
    starts: list[Path] = field(default_factory=list)  # the folders of those that no other make called
    goals: dict[Path, Goal] = field(default_factory=dict)  # files and links
    steered: set[Path] = field(default_factory=set)  # tracked or failed goals that the variant has a say in
    folders: set[Path] = field(default_factory=set)  # that a recipe makes and fills
    failed: set[Path] = field(default_factory=set)
    cleaned: set[Path] = field(default_factory=set)  # what `make clean` would remove
    configured: set[Path] = field(default_factory=set)  # and `make distclean`
    written: set[Path] = field(default_factory=set)  # by a recipe, with >
    kept: set[Path] = field(default_factory=set)  # what -o names, and the Makefile that `make` starts from
    outside: list[str] = field(default_factory=list)  # goals that lie past the private copy

    def add(self, makes: Sequence[MakeRun], job: Job, folder: BuildFolder) -> None:
        """`folder` is where they ran."""
        self.makes += makes
        names = [name for make in makes for name in make.kept]
        if job.variant.make is not None:
            names += [name for make in makes if make.is_outermost for name in make.makefiles[:1]]
        self.kept |= _within(set(filter(None, map(folder.stands_for, names))), folder)
        self.starts += filter(None, (folder.stands_for(make.cwd) for make in makes if make.is_outermost))
        for make in makes:
            for goal in make.goals:
                if not goal.phony and goal.path not in map(posixpath.normpath, make.makefiles[:1]):
                    self._add_goal(goal, make, job, folder)
                written = [posixpath.join(make.cwd, name) for name in WRITTEN.findall(goal.recipe)]
                self.written |= set(filter(None, map(folder.stands_for, written)))
        distinct = {(each.cwd, each.makefiles[0]): each for each in makes if each.makefiles}.values()
        self.cleaned |= _removed_by_goal("clean", distinct, folder)
        self.configured |= _removed_by_goal("distclean", distinct, folder)

    def _add_goal(self, goal: Goal, make: MakeRun, job: Job, folder: BuildFolder) -> None:
        path = folder.stands_for(goal.path)
        if path is None:
            self.outside += [goal.path] if goal.exists and not goal.path.startswith(folder.own) else []
            return
        if goal.failed:
            self.failed.add(path)
        is_its_own = goal.path == f"{make.cwd}/config.status"
        if path in folder.project.folders:
            self.folders.add(path)
        elif path in folder.project and not (BUILD_SYSTEM.fullmatch(path.name) or is_its_own):
            self.goals[path] = goal
            if (goal.failed or path in self.tracked) and _is_steered(goal, make, job, folder):
                self.steered.add(path)


def ask_makes(
    job: Job, folder: BuildFolder, calls: Sequence[ToolCall], printed: bytes, tracked: Collection[Path]
) -> Findings:
    """After a try. Where a make said nothing, as AIX's does, this machine's GNU make is asked instead."""
    found = Findings(tracked)
    printed += folder.run(["sh", "-c", "cat make.*"], f"{folder.own}/notes").stdout
    found.add(list(runs_in(printed)), job, folder)
    silent = [call for call in calls if call.tool in MAKES]
    if silent:
        with local_copy(job) as here:
            here.put({f"{here.own}/first.mk": FIRST_MAKEFILE.encode()})
            asking = ["env", f"MAKEFILES={here.own}/first.mk", "make", "-p", *dry_run(here)]
            answers = b""
            for call in silent:
                cwd = folder.stands_for(call.cwd)
                answers += here.run([*asking, *call.args], here.copy_of(cwd)).stdout if cwd else b""
            found.add(list(runs_in(answers)), job, here)
    return found


def dry_run(folder: BuildFolder) -> list[str]:
    """With these, make runs no command at all: not one that holds $(MAKE), nor one in $(shell)."""
    folder.put({f"{folder.own}/no-shell": NO_SHELL})
    return ["-nk", f"SHELL={folder.own}/no-shell"]


def _is_steered(goal: Goal, make: MakeRun, job: Job, folder: BuildFolder) -> bool:
    """Do the variant's settings reach its commands, or does the toolchain have a say in what it holds?"""
    settings = list(settings_of(job.variant)) if job.variant.build else []
    given = [f"{name}={value}" for name, _, value in settings if name.isidentifier()] + list(make.given)
    has_macros = job.defines or any(flag.startswith(("-D", "-U")) for flag in job.variant.flags)
    follows_a_compiler = has_macros or goal.name.endswith(".s")
    if not (make.makefiles and (given or settings or follows_a_compiler)):
        return False
    makefile = make.makefiles[0]
    asking = [make.program, *dry_run(folder), "-B", "-o", makefile, "-f", makefile, goal.name]
    commands = folder.run([*asking, *given], make.cwd).stdout
    if follows_a_compiler and COMPILING.search(commands):
        return True
    words = re.findall(r"[\w.]+", os.fsdecode(commands))
    is_configured = any(each.value in words for each in settings)  # as by --size=8, through a file
    return is_configured or commands != folder.run(asking, make.cwd).stdout


def _removed_by_goal(goal: str, makes: Iterable[MakeRun], folder: BuildFolder) -> set[Path]:
    """The user's files that a dry run of `make clean`, say, would remove."""
    removed, dry = set(), dry_run(folder)
    for make in makes:
        makefile = folder.original(make.makefiles[0])
        if makefile and makefile in folder.project.files:  # else this build generated it
            commands = folder.run([make.program, *dry, "-f", make.makefiles[0], goal], make.cwd).stdout
            for word in _removed_by(os.fsdecode(commands)):
                named = _matching(posixpath.relpath(posixpath.join(make.cwd, word), make.cwd), make, folder)
                is_everything = not named.isdisjoint([makefile, *makefile.parents]) and named != {makefile}
                if not is_everything:  # as with `rm -rf $(UNSET)*`
                    removed |= named
    return _within(removed, folder)


def _matching(pattern: str, make: MakeRun, folder: BuildFolder) -> set[Path]:
    start = folder.stands_for(make.cwd)
    names = glob.glob(pattern, root_dir=start) if start else []  # noqa: PTH207
    return {Path(os.path.normpath(f"{start}/{name}")) for name in names}


def _within(places: set[Path], folder: BuildFolder) -> set[Path]:
    """The project's files and links that are these, or lie in these."""
    return {
        path
        for path in [*folder.project.files, *folder.project.links]
        if not places.isdisjoint([path, *path.parents])
    }


def _removed_by(commands: str) -> Iterator[str]:
    for line in commands.replace("\\\n", " ").splitlines():
        here = ""
        for command in re.split(r"[;&|]+", re.sub(r"(^|\s)#.*", "", line)):
            program, *words = [word.strip("\"'()") for word in command.split()] or [""]
            names = [posixpath.join(here, word) for word in words if word and not word.startswith("-")]
            if program == "cd":
                here = names[0] if names else "/"
            elif posixpath.basename(program) == "rm":
                yield from names
