"""Refusing a program that keeps files outside its folder for its next run, such as a cache in /tmp.

Only the folder can be put back between repeats. A watched run only names suspects. A file matters if the
program makes it when it is hidden, and then does clearly different work.
"""

import os
import posixpath
import re
from collections.abc import Callable, Sequence
from typing import Literal

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Sample
from retrobench.targets.unix.more_work import does_more, is_confirmed
from retrobench.targets.unix.watch import FOUND, SECONDS, FileWatch
from retrobench.targets.unix.workspace import Workspace

INSTALLED = re.compile(r"/(usr|lib\w*|s?bin|etc|opt|nix)/|.*\.(pyc|so(\.\d+)*)$")
MOST_HIDDEN = 6  # files to try without, at one run each: the newest, since a cache is newer than its data
MOST_ASKED = 400  # files to ask about in one command
NEWEST_FIRST = 'ls -dtL "$@" 2>/dev/null'
CHANGED = 'for file do [ -f "$file" ] && [ ! "$0" -nt "$file" ] && printf "%s\\n" "$file"; done'


RunWatched = Callable[[FileWatch], Sample]


def require_nothing_kept(watch: FileWatch, run: RunWatched, workspace: Workspace, earlier: str) -> bool:
    """Takes a run's watch, and a file that is older than that run. Gives whether it hid any file from it."""
    written = dict.fromkeys(posixpath.normpath(use.path) for use in watch.outside if use.writes)
    changed = _ask(workspace, CHANGED, earlier, list(written))
    if changed:  # a second run shows what it does once they are there, and may find them by listing a folder
        watch = FileWatch()
        _attempt(run, watch)
    files = _suspects(watch, changed, workspace)
    named = {posixpath.normpath(use.path) for use in watch.outside}
    folders = [each for each in map(posixpath.dirname, files) if posixpath.normpath(each) in named]
    for path in dict.fromkeys([*files, *folders]):
        is_changed = posixpath.normpath(path) in changed
        is_made_as_a_rule = path in folders or watch.makes(path)
        if _matters(path, is_changed, is_made_as_a_rule, run):
            raise Crashed(
                f"the program looks for {posixpath.normpath(path)} and also writes it, and does other work "
                "without it, so one run's work depends on the last. "
                "Have it use a relative name, since its own folder is put back for each run."
            )
    return bool(files)


def _suspects(watch: FileWatch, changed: Sequence[str], workspace: Workspace) -> list[str]:
    """The files to try without, spelled as the program does."""
    files = []
    for path, use in watch.looked_at.items():
        if path in changed or (use.kind == FOUND and not INSTALLED.match(path)):
            files.append(use.path)
    if len(files) <= MOST_HIDDEN:
        return files
    return _ask(workspace, NEWEST_FIRST, "sh", files)[:MOST_HIDDEN]


def _matters(path: str, is_changed: bool, is_made_as_a_rule: bool, run: RunWatched) -> bool:
    hiding = FileWatch(hidden=path)
    try:
        without = run(hiding)
    except Crashed:  # so it is data, unless the program changes it, or tries to make it only now
        is_its_own = is_changed or (hiding.makes(path) and not is_made_as_a_rule)
        return is_its_own and not any(_attempt(run, FileWatch(hidden=path)) for _ in range(2))
    except TimedOut:
        raise Crashed(
            f"without {path} the program runs out of time, so it may hold an earlier run's work. "
            "If it is data, name it in files and open it by a relative name."
        ) from None
    if not (is_changed or hiding.makes(path)):
        return False
    change = _change_in_work(without, _attempt(run, FileWatch()))

    def try_again() -> bool:
        return change == _change_in_work(_attempt(run, FileWatch(hidden=path)), _attempt(run, FileWatch()))

    return bool(change) and (is_changed or change != "less") and is_confirmed(without, try_again)


def _change_in_work(without: Sample | None, with_it: Sample | None) -> Literal["more", "less", "other", None]:
    """What hiding a file does to it."""
    if not (without and with_it):
        return None
    if (without.instructions is None) != (with_it.instructions is None):
        return "other"  # it does what cannot be counted, such as starting another program, in one run alone
    if does_more(without, with_it):
        return "more"
    return "less" if does_more(with_it, without) else None


def _attempt(run: RunWatched, watch: FileWatch) -> Sample | None:
    """A watched run's failure may be the watching's fault. If it is not, the timed runs will show it."""
    try:
        return run(watch)
    except (Crashed, TimedOut):
        return None


def _ask(workspace: Workspace, script: str, first: str, paths: Sequence[str]) -> list[str]:
    """The lines that a script prints about these paths."""
    if not paths:
        return []
    argv = ["sh", "-c", script, first, *_from_both_ends(paths, MOST_ASKED)]
    return os.fsdecode(workspace.run(argv, ".", SECONDS).stdout).splitlines()


def _from_both_ends(paths: Sequence[str], count: int) -> list[str]:
    return list(dict.fromkeys([*paths[: count // 2], *paths[-count // 2 :]]))
