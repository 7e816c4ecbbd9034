"""Looking for a cache on a target that cannot be watched.

The run that is watched in its place may leave the cache alone, if only the target's constants switch it on.
But a cache must be on the target after a run, and the program must name it.
"""

import os
import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import PurePosixPath

from retrobench.targets.unix import data_use
from retrobench.targets.unix.outside import INSTALLED, REMEDY, ask
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.watch import FOLDER, NOT_FILES, FileUse, FileWatch
from retrobench.targets.unix.workspace import Workspace

DOUBT = (
    "it names {}, which is on the target and may hold an earlier run's work, and it cannot be watched there. "
)
STRING = re.compile(r'"((?:[^"\\\n]|\\.)*)"|\'(?:[^\'\\\n]|\\.)*\'')
LOG = re.compile(r'\bf(?:re)?open\s*\(\s*"([^"\n]*)"\s*,\s*"[aw]b?"')  # it cannot be read that way
OUTSIDE = re.compile(r"(/|(\.\./)+)\.?\w[^\n]*")
CONVERSION = re.compile(r"%[-+#.\d]*[hlz]*[a-zA-Z]")
# Prints what fits a pattern and can be written. A folder for everyone, such as /tmp, stands for its entries.
WRITABLE = """IFS=; show() { for each do [ -w "$each" ] && printf '%s\\n' "$each"; done; }
for pattern do for path in $pattern; do
if [ -k "$path" ]; then show "$path"/* "$path"/.??*; else show "$path"; fi; done; done"""


@dataclass(frozen=True)
class Places:
    """Where a program might keep something outside its folder."""

    paths: Sequence[str] = ()  # as the shell's patterns
    names: Collection[str] = ()  # patterns for what it might join to a folder's path
    harmless: Collection[str] = ()

    def doubt(self, workspace: Workspace) -> str:
        """After a run on the target."""
        for path in ask(workspace, WRITABLE, "sh", self.paths):
            is_named = _fits(path, self.paths) or _fits(posixpath.basename(path), self.names)
            if is_named and path not in self.harmless:
                return DOUBT.format(path) + REMEDY
        return ""


def places_of(program: UnixProgram, uses: Collection[FileUse]) -> Places:
    """Takes the target's program, and what the run in its place used outside its folder."""
    watch = FileWatch(outside=list(uses))
    text = os.fsdecode(b"\n".join(program.own_texts))
    strings = {*STRING.findall(LOG.sub("", text)), *data_use.names_given(program)}
    logs = set(LOG.findall(text)) - strings
    patterns = {posixpath.normpath(CONVERSION.sub("*", each)) for each in strings}
    used = {posixpath.normpath(use.path) for use in watch.outside}
    written = {posixpath.normpath(use.path) for use in watch.outside if use.writes}
    folders = {path for path, use in watch.looked_at.items() if use.kind == FOLDER} - written
    folders |= {str(folder) for path in used for folder in PurePosixPath(path).parents}
    harmless = {*logs, *folders, *map(str, data_use.outside_data(watch))}
    paths = (used - harmless) | {
        posixpath.normpath(posixpath.join("work", program.home, re.sub(r"/\W*$", "", each)))
        for each in patterns
        if OUTSIDE.fullmatch(each)
    }
    return Places(
        sorted(path for path in paths if not (INSTALLED.match(f"{path}/") or NOT_FILES.match(f"{path}/"))),
        {name for name in map(posixpath.basename, patterns) if re.search(r"\w\w", name)},
        harmless,
    )


def _fits(name: str, patterns: Collection[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)
