"""What data a watched run read, and whether that is the data which its row stands for."""

import os
import re
from pathlib import Path

from retrobench.targets.unix.outside import INSTALLED
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.watch import FOUND, NOT_FOUND, FileWatch

NO_SHELL = "no shell reads those words, and standard input comes from `input`"


def outside_data(watch: FileWatch) -> list[Path]:
    """The files outside its folder that it found and did not write, less installed software."""
    written = {os.path.normpath(use.path) for use in watch.outside if use.writes}
    found = (path for path, use in watch.looked_at.items() if use.kind == FOUND)
    return [Path(path) for path in found if path not in written and not INSTALLED.match(path)]


def outside_results(watch: FileWatch) -> list[str]:
    """A log that is added to, or a temporary file, is looked at first."""
    return sorted(
        {os.path.normpath(use.path) for use in watch.outside if use.writes} - watch.looked_at.keys()
    )


def doubt(watch: FileWatch, program: UnixProgram) -> str:
    missed, absent, overlooked = (find(watch, program) for find in (_missed, _absent, _overlooked))
    if missed:
        return f"it looked for {missed}, and ran without it. Name that in the variant's files."
    if absent:
        return f"it was given {absent}, and found no such file. Correct the name: {NO_SHELL}."
    if overlooked:
        return (
            f"it was given {overlooked}, and never opened it. "
            f"Check that the program takes a file where args or env puts that name: {NO_SHELL}."
        )
    return ""


def _missed(watch: FileWatch, program: UnixProgram) -> str:
    """A file or folder that it would find if run by hand, but that it neither was sent nor writes."""
    names = [*program.files, *(use.path for use in watch.relative if use.writes)]
    own = _with_parents({_by_hand(name, program) for name in names})
    for path in (_by_hand(use.path, program) for use in watch.relative if use.kind == NOT_FOUND):
        if path not in own and os.path.exists(path):  # noqa: PTH110 (Path.exists may raise)
            return os.path.relpath(path, program.job.folder)
    return ""


def _absent(watch: FileWatch, program: UnixProgram) -> str:
    """A file that `args` or `env` names, and that it looked for in vain and did not make."""
    uses = [(use.kind, _by_hand(use.path, program)) for use in watch.relative]
    uses += [(use.kind, Path(os.path.normpath(use.path))) for use in watch.outside]
    there = _with_parents({path for kind, path in uses if kind != NOT_FOUND})
    absent = {path for _, path in uses} - there
    return next((name for name in names_given(program) if _in_full(name, program) in absent), "")


def _overlooked(watch: FileWatch, program: UnixProgram) -> str:
    """A file that `args` or `env` names, such as a file parameter, and that it left alone."""
    given = names_given(program)
    names = [name for name in program.job.variant.files if any(name in word for word in given)]
    names += [name for name in given if Path(name).suffix and not name.startswith("/")]
    used = _with_parents({_by_hand(use.path, program) for use in watch.relative})
    for name in names:
        path = _in_full(name, program)
        if path not in used and (name in program.job.variant.files or os.path.isfile(path)):  # noqa: PTH113
            return name
    return ""


def names_given(program: UnixProgram) -> list[str]:
    """Each word, and the value in one such as --data=NAME."""
    words = [*program.job.variant.args, *program.job.variant.env.values()]
    return [name for word in words for name in dict.fromkeys([word, re.split("[=<]", word)[-1]]) if name]


def _in_full(name: str, program: UnixProgram) -> Path:
    return Path(os.path.normpath(program.job.folder.absolute() / name))


def _by_hand(shipped_name: str, program: UnixProgram) -> Path:
    """Where that file lies on this machine."""
    top = program.job.folder.absolute() / os.path.relpath("/", f"/{program.home}")
    return Path(os.path.normpath(f"{top}/{shipped_name}"))


def _with_parents(paths: set[Path]) -> set[Path]:
    return paths | {parent for path in paths for parent in path.parents}
