"""What data a watched run read, and whether that is the data which its row stands for."""

import os
from pathlib import Path

from retrobench.targets.unix.outside import INSTALLED
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.watch import FOUND, NOT_FOUND, FileWatch


def outside_data(watch: FileWatch) -> list[Path]:
    """The files outside its folder that it found and did not write, less installed software."""
    written = {os.path.normpath(use.path) for use in watch.outside if use.writes}
    found = (path for path, use in watch.looked_at.items() if use.kind == FOUND)
    return [Path(path) for path in found if path not in written and not INSTALLED.match(path)]


def doubt(watch: FileWatch, program: UnixProgram) -> str:
    missed, overlooked = _missed(watch, program), _overlooked(watch, program)
    if missed:
        return f"it looked for {missed}, and ran without it. Name that in the variant's files."
    if overlooked:
        return (
            f"it was given {overlooked}, and never opened it. "
            "Check that the program takes a file where args or env puts that name."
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


def _overlooked(watch: FileWatch, program: UnixProgram) -> str:
    """A file that `args` or `env` names, such as a file parameter, and that it left alone."""
    variant, folder = program.job.variant, program.job.folder.absolute()
    words = [*variant.args, *variant.env.values()]
    used = _with_parents({_by_hand(use.path, program) for use in watch.relative})
    for name in variant.files:
        if any(name in word for word in words) and Path(os.path.normpath(folder / name)) not in used:
            return name
    return ""


def _by_hand(shipped_name: str, program: UnixProgram) -> Path:
    """Where that file lies on this machine."""
    top = program.job.folder.absolute() / os.path.relpath("/", f"/{program.home}")
    return Path(os.path.normpath(f"{top}/{shipped_name}"))


def _with_parents(paths: set[Path]) -> set[Path]:
    return paths | {parent for path in paths for parent in path.parents}
