"""Leaving out of a build what an earlier build generated, perhaps with other settings."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.generated import Findings
from retrobench.targets.builders.leftovers import is_compiled, is_made_from, named_in_libs
from retrobench.targets.builders.originals import Originals, is_bookkeeping, is_text
from retrobench.targets.builders.project import names_in_recipes
from retrobench.targets.builders.scripts import ToolCall

NO_SUCH_COMMAND = re.compile(r"Error (code )?127|last command is 127")


class Regeneration:
    """Decides, after each try at a build, which files to leave out of the next, so that it makes them."""

    def __init__(self, job: Job, folder: BuildFolder, files: Originals) -> None:
        self._job, self._folder, self._files = job, folder, files
        self._shipped = [Path(os.path.normpath(folder.project.home / name)) for name in job.variant.files]
        self._judged: set[Path] = set()  # each file is judged once, so the tries come to an end
        self._withheld: set[Path] = set()
        self._maybe_edited: set[Path] = set()  # if withheld, these must come out as they were
        self._must_be_made: set[Path] = set()
        self._never_sources: set[Path] = set()  # compiled from the sources here
        # Withheld to see whether the build makes them: each with what must appear, itself or its folder.
        self._on_trial: dict[Path, Path] = {}
        self._spellings: set[str] = set()  # the Makefiles' names for withheld files

    @property
    def absent(self) -> set[Path]:
        """What the next try must do without."""
        return set(self._withheld)

    def revise(self, found: Findings, calls: Sequence[ToolCall], failure: str) -> bool:
        """Is another try needed? `failure` is the log of one that failed."""
        before = self.absent
        self._withhold_folders(found)
        self._withhold_files(found, calls)
        if self._withheld == before:
            self._restore(found, failure)
        return self._withheld != before

    def _withhold_folders(self, found: Findings) -> None:
        """Those that a recipe fills, as by unpacking an archive. One with a tracked file is a source."""
        project = self._folder.project
        for made in found.folders - self._judged - {project.home, *project.home.parents}:
            inside = {
                path
                for path in [*project.files, *project.links, *project.folders]
                if path.is_relative_to(made)
            }
            if inside.isdisjoint(found.kept) and inside.isdisjoint(self._files.tracked):
                read = inside.intersection(self._folder.files_read())
                self._maybe_edited |= {
                    path for path in read - found.cleaned if self._files.may_hold_edits(path)
                }
                self._on_trial |= dict.fromkeys(inside, made)
                self._withheld |= inside
                self._judged |= inside
            self._judged.add(made)

    def _withhold_files(self, found: Findings, calls: Sequence[ToolCall]) -> None:
        folder, links = self._folder, set(self._folder.project.links)
        unjudged = {*folder.copied, *links} - self._judged - found.kept - folder.leftovers
        shipped = {path for path in unjudged if any(map(path.is_relative_to, self._shipped))}
        used = shipped | unjudged.intersection([*folder.files_read(), *links])

        # Signs of an earlier build: a rule makes the file, it is compiled code, or a script may make it.
        goals = unjudged.intersection(found.goals)
        compiled = self._compiled_here(used - links)
        code = self._surely_used(compiled - goals, shipped, calls)
        suspects = (used & found.cleaned) | self._perhaps_made(used - links, found)
        new = goals | code | suspects
        self._judged |= new

        editable = {
            path for path in new - found.cleaned if path.is_file() and self._files.may_hold_edits(path)
        }
        # A fresh clone has these as well, so make's times may judge them.
        sources = set(filter(is_text, (editable & self._files.tracked) - found.steered))
        self._withheld |= new - sources
        self._spellings |= {found.goals[path].name for path in goals - sources}
        self._maybe_edited |= editable & used
        self._must_be_made |= code
        assembly = {path for path in (used & found.cleaned) - goals if path.suffix == ".s"}  # as from cc -S
        self._never_sources |= compiled | assembly
        for path in suspects - goals - code - sources:
            if not is_bookkeeping(path):
                self._on_trial[path] = path

    def _compiled_here(self, used: set[Path]) -> set[Path]:
        """Code that an earlier build made from the sources here."""
        project = self._folder.project
        return {path for path in used - named_in_libs(project, self._job) if is_made_from(path, project)}

    def _surely_used(self, used: set[Path], shipped: set[Path], calls: Sequence[ToolCall]) -> set[Path]:
        """Where reads cannot be seen, only names tell. A file that the build removed counts as read, too."""
        if not self._folder.sees_reads:
            given = _names_given(calls)
            leading = {**{path: path for path in used}, **self._folder.project.links}
            used &= shipped | {path for name, path in leading.items() if {name.name, name.stem} & given}
        return set(filter(self._files.is_in_the_copy, used))

    def _perhaps_made(self, used: set[Path], found: Findings) -> set[Path]:
        """Those with no rule that a script may make, but only if they are absent."""
        ignored = used & self._files.ignored
        if ignored and found.makes:  # then only a recipe or a script that names it could
            names = names_in_recipes(self._folder.project, self._job)
            ignored = {path for path in ignored if path.name in names}
        return ignored | (used & (found.configured | found.written))

    def _restore(self, found: Findings, failure: str) -> None:
        """A file that the build does not make after all, or whose generator is not installed, is a source."""
        missing = {each for each in set(self._on_trial.values()) if not self._files.is_in_the_copy(each)}
        # A build that stopped for want of one file may not have got as far as making the others.
        missing = {each for each in missing if each.name in failure} or missing
        needed = {path for path, sign in self._on_trial.items() if sign in missing}
        if NO_SUCH_COMMAND.search(failure) and not needed:
            needed = {
                path
                for path in self._withheld
                if not found.failed or any(map(path.is_relative_to, found.failed))
            }
        needed -= found.steered | self._never_sources
        self._withheld -= needed
        self._on_trial = {path: sign for path, sign in self._on_trial.items() if path not in needed}

    def keeping_rule(self) -> str:
        """Make would remove a file that it made only on the way to another, before it could be compared."""
        names = [name for name in sorted(self._spellings) if re.fullmatch(r"[\w./+-]+", name)]
        return f".PRECIOUS: {' '.join(names)}\n" if names else ""

    def refuse_losses(self, found: Findings, calls: Sequence[ToolCall], log: str) -> None:
        """After the last try: nothing that was left out may be missed."""
        for make in found.makes:
            start = self._folder.stands_for(make.cwd)
            if start and not make.makefiles and start / "Makefile" in self._folder.leftovers:
                raise BuildFailed(f"make had only its built-in rules.{self.remark(found)}", log=log)
        for path in sorted(self._must_be_made.intersection(self._withheld)):
            if not self._files.is_in_the_copy(path):
                raise BuildFailed(
                    f"{self._files.shown(path)} is used, but an earlier build made it, and this one does "
                    f"not. Have it make that too. To keep it as it is, {self._way_to_keep(path, found)}.",
                    log=log,
                )
        given = _names_given(calls)  # what an assembler writes is nobody's edit
        for path in sorted(self._maybe_edited.intersection(self._withheld)):
            if self._files.differs_in_the_copy(path) and (is_text(path) or path.name not in given):
                place = self._on_trial.get(path, path)
                raise BuildFailed(
                    f"{self._files.shown(place)} is not what this build generates. If an earlier build "
                    f"left it, remove it. If you edited it, {self._way_to_keep(place, found)}.",
                    log=log,
                )

    def remark(self, found: Findings) -> str:
        """For a build that failed."""
        for start in found.starts:
            if start / "CMakeCache.txt" in self._folder.leftovers:
                place = self._files.shown(start)
                return (
                    f"\nCMake configured {place} for another build, so that is left out. Have the variant "
                    f'configure it: build = ["cmake -B {place}", "cmake --build {place}"].'
                )
        if not self._withheld:
            return ""
        first, *others = sorted(self._withheld)
        names = ", ".join(map(self._files.shown, [first, *others[:4]])) + " and more" * (len(others) > 4)
        return (
            f"\nThe build had to do without what an earlier build made: {names}. "
            f"To keep {self._files.shown(first)}, {self._way_to_keep(first, found)}."
        )

    def _way_to_keep(self, path: Path, found: Findings) -> str:
        variant = self._job.variant
        if found.starts and (variant.make is not None or "make" in " ".join(variant.build).split()):
            return f'add "-o", "{os.path.relpath(path, found.starts[0])}" to make'
        return "name it in libs" if path.is_file() and is_compiled(path) else "track it in git"


def _names_given(calls: Sequence[ToolCall]) -> set[str]:
    """The names of the files in the tools' arguments. -lz counts as libz."""
    last_parts = {re.split("[/=,:]", word)[-1] for call in calls for word in call.args}
    return {re.sub("^-l", "lib", part.removeprefix("-o")) for part in last_parts}
