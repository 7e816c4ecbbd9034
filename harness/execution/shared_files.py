"""Refusing a comparison in which both sides use one file, since an edit to it could not show."""

import os
import shutil
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path

from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.scratch_tree import ScratchTree
from retrobench.harness.system import git
from retrobench.harness.system.opened_files import full_paths_in


class SharedFiles:
    """Its cells are the revision's."""

    def __init__(self, copy: ScratchTree, commit: str) -> None:
        self._copy = copy
        names = git.run(
            copy.top, "--no-optional-locks", "diff", "--name-only", "--no-renames", "-z", commit, "--"
        )
        self._edited = [copy.top / name for name in names.split("\0") if name]
        new = git.run(copy.top, "ls-files", "--others", "--exclude-standard", "-z")
        self._new = {copy.top / name for name in new.split("\0") if name}
        self._is_edited_elsewhere, self._spelt_in = cache(git.is_edited), cache(self._edited_files_spelt_in)

    def refuse(self, cell: Cell, inputs: Collection[Path], data: Collection[Path], same_binary: bool) -> None:
        """`inputs` are what its build read, and `data` what it read itself by a full path."""
        built_from = {
            file.resolve() for file in (*inputs, *map(cell.benchmark.file, cell.recipe.named_files))
        }
        shared = self._outside_the_copy(built_from)
        for file in shared:
            if file.is_relative_to(self._copy.top) or (same_binary and len(shared) == len(built_from)):
                raise self._refusal(cell, file)
        read = (file.resolve() for file in (*cell.benchmark.own_files, *data))
        used = {*built_from, *read, *_named_by(cell)}
        for file in self._outside_the_copy(used):
            if self._is_edited(file):
                raise self._refusal(cell, file)
        for source in sorted(used):
            for file in self._spelt_in(source):
                raise self._refusal(cell, file)

    def _outside_the_copy(self, files: Iterable[Path]) -> list[Path]:
        """Less those that came with retrobench."""
        spared = [self._copy.scratch, *([] if BUNDLED.parent == self._copy.top else [BUNDLED])]
        return sorted(file for file in files if not any(map(file.is_relative_to, spared)))

    def _is_edited(self, path: Path) -> bool:
        if not path.is_relative_to(self._copy.top):
            return self._is_edited_elsewhere(path)
        touched = (each.is_relative_to(path) or path.is_relative_to(each) for each in self._edited)
        return path in self._new or any(touched)

    def _edited_files_spelt_in(self, source: Path) -> list[Path]:
        """As in a program that opens its data by its full path."""
        is_ours = source.is_relative_to(self._copy.scratch) or source.is_relative_to(self._copy.top)
        if not (is_ours and source.is_file()) or source.name == "bench.toml":  # that has other variants too
            return []
        text = source.read_bytes()
        return (
            [file for file in self._edited if os.fsencode(file) in text]
            if os.fsencode(self._copy.top) in text
            else []
        )

    def _refusal(self, cell: Cell, file: Path) -> UsageError:
        if file.is_relative_to(self._copy.top):
            return UsageError(
                f"{cell} reaches {file} by its full path or from the working folder, so both sides used "
                "today's copy. Name it from the benchmark's folder (in Python, from __file__), and commit "
                "that. Or compare recorded results: lab run before the edit and after it, then lab compare."
            )
        return UsageError(
            f"{cell} uses {file}, which is outside {self._copy.top}, so both sides used today's copy. "
            "Keep the lab in that file's repository, or add that repository here as a submodule."
        )


def _named_by(cell: Cell) -> set[Path]:
    """The programs of its toolchain, and the full paths among its settings."""
    words = [
        *_words_of(cell.tools.model_dump(mode="json")),
        *_words_of(cell.recipe.model_dump(mode="json", exclude={"description"})),
    ]
    words += [
        shutil.which(word) or ""
        for tool in _words_of([cell.tools.cc, cell.tools.cxx])
        for word in tool.split()
    ]
    return full_paths_in(words)


def _words_of(value: object) -> list[str]:
    if isinstance(value, dict):
        return _words_of(list(value.values()))
    if isinstance(value, list):
        return [word for each in value for word in _words_of(each)]
    return [value] if isinstance(value, str) else []
