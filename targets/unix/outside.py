"""Refusing a program that keeps files outside its folder for its next run, such as a cache in /tmp.

Only the folder can be put back between repeats. A watched run only names suspects. A file matters if the
program makes it when it is hidden. It is refused if it then does clearly different work, and is unchecked
unless it takes the same time. A folder may be a mark, and is tried like a file. A mark of a kind that
cannot be hidden leaves the cell unchecked.
"""

import os
import posixpath
import re
import statistics
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Sample
from retrobench.targets.unix.more_work import FURTHER_TRIES, SAME_TIME, UnequalWork, does_more, work_of
from retrobench.targets.unix.watch import FOLDER, FOUND, SECONDS, FileWatch
from retrobench.targets.unix.workspace import Workspace

INSTALLED = re.compile(r"/(nix/|((usr|opt)/(.*/)?)?(lib\w*|s?bin|etc|share|include)/)|.*\.(pyc|so(\.\d+)*)$")
MOST_HIDDEN = 40  # files to try without, at one run each
BLUR = 10e-6  # seconds that hiding a harmless file may add, beyond SAME_TIME,
FEWEST_TRIES = 3  # in the median of at least so many
MOST_ASKED = 400  # files to ask about in one command
WRITABLE = 'find -L "$@" -prune -perm -200 -print'
CHANGED = 'for file do [ -f "$file" ] && [ ! "$0" -nt "$file" ] && printf "%s\\n" "$file"; done'
FOLDERS = 'for name do [ -d "$name" ] && printf "%s\\n" "$name"; done'
THERE = 'for name do [ -e "$name" ] || [ -h "$name" ] && printf "%s\\n" "$name"; done'
IN_KERNEL = 'for key do grep -q "^ *${key#* } " "/proc/sysvipc/${key% *}"; [ $? = 1 ] || echo "$key"; done'
SYSTEM_V = (
    "it leaves System V memory, semaphores or a queue behind, which may hold its work for the next run. "
    "Have it use IPC_PRIVATE, or remove them with IPC_RMID before it ends."
)
MARKS = (
    "it leaves {} behind as a link, a pipe or a semaphore, or changes its mode, times or length, "
    "which may tell the next run to skip its work. {}"
)
UNKNOWN_CALL = (
    "it makes system call {}, which the lab cannot follow, and which may pass work on to the next run. "
    "Find it with `strace -f -n`, and build the program without it."
)
REMEDY = "Have it use a relative name, since its own folder is put back for each run."
TOO_MANY = (
    "it reads too many files outside its folder to try whether one holds an earlier run's work. "
    "Name them in files and open them by relative names, or make them read-only."
)

Verdict = Literal["harmless", "unsure", "kept"]
RunWatched = Callable[[FileWatch], Sample]


class Try(NamedTuple):
    sample: Sample
    watch: FileWatch


def require_nothing_kept(
    watch: FileWatch, run: RunWatched, workspace: Workspace, earlier: str
) -> tuple[bool, str]:
    """Takes a run's watch, and a file that is older than that run. Gives whether it hid one, and a doubt."""
    watches = [watch]

    def run_and_keep(watch: FileWatch) -> Sample:
        watches.append(watch)
        return run(watch)

    written = dict.fromkeys(posixpath.normpath(use.path) for use in watch.outside if use.writes)
    changed = ask(workspace, CHANGED, earlier, list(written))
    if changed:  # a second run shows what it does once they are there, and may find them by listing a folder
        watch = FileWatch()
        _attempt(run_and_keep, watch)
    found = _folders_found(watch, workspace)
    files = _suspects(watch, changed, found, workspace)
    doubt = TOO_MANY if len(files) > MOST_HIDDEN else ""
    if doubt:
        files = [path for path in files if posixpath.normpath(path) in changed][:MOST_HIDDEN]
    named = {posixpath.normpath(use.path) for use in watch.outside}
    parents = [posixpath.dirname(path) for path in files if path not in found]
    folders = [each for each in parents if posixpath.normpath(each) in named]
    for path in dict.fromkeys([*files, *folders]):
        is_changed = posixpath.normpath(path) in changed
        is_made_as_a_rule = path in folders or path in found or watch.makes(path)
        verdict = _try_without(path, is_changed, is_made_as_a_rule, run_and_keep)
        uses = f"the program looks for {posixpath.normpath(path)} and also writes it"
        if verdict == "kept":
            raise UnequalWork(
                f"{uses}, and does other work without it, so one run's work depends on the last. {REMEDY}"
            )
        if verdict == "unsure":
            doubt = f"{uses}, and was not seen to take the same time without it. {REMEDY}"
    return bool(files), _other_marks(watches, workspace) or doubt


def _other_marks(watches: Sequence[FileWatch], workspace: Workspace) -> str:
    """A doubt, if any of these runs may have left or found a mark that cannot be hidden."""
    calls = sorted({number for watch in watches for number in watch.unknown_calls})
    if calls:
        return UNKNOWN_CALL.format(calls[0])
    if ask(workspace, IN_KERNEL, "sh", sorted({key for watch in watches for key in watch.keys})):
        return SYSTEM_V
    marked = {path for watch in watches for path in watch.marked if not watch.makes(path)}
    left = ask(workspace, THERE, "sh", sorted(marked))
    return MARKS.format(left[0], REMEDY) if left else ""


def _folders_found(watch: FileWatch, workspace: Workspace) -> list[str]:
    """Those that it found or made, spelled as the program does."""
    written = {use.path for use in watch.outside if use.writes}
    uses = [use for path, use in watch.looked_at.items() if not INSTALLED.match(f"{path}/")]
    return ask(
        workspace, FOLDERS, "sh", [use.path for use in uses if use.kind == FOLDER or use.path in written]
    )


def _suspects(
    watch: FileWatch, changed: Sequence[str], folders: Sequence[str], workspace: Workspace
) -> list[str]:
    """The files and folders to try without, spelled as the program does."""
    files = list(folders)
    for path, use in watch.looked_at.items():
        if path in changed or (use.kind == FOUND and not INSTALLED.match(path)):
            files.append(use.path)
    if len(files) <= MOST_HIDDEN:
        return files
    starts = range(0, len(files), MOST_ASKED)
    return [path for at in starts for path in ask(workspace, WRITABLE, "sh", files[at : at + MOST_ASKED])]


def _try_without(path: str, is_changed: bool, is_made_as_a_rule: bool, run: RunWatched) -> Verdict:
    hiding = FileWatch(hidden=path)
    try:
        without = run(hiding)
    except Crashed:  # so it is data, unless the program changes it, or tries to make it only now
        is_its_own = is_changed or (hiding.makes(path) and not is_made_as_a_rule)
        always_fails = is_its_own and not any(_attempt(run, FileWatch(hidden=path)) for _ in range(2))
        return "kept" if always_fails else "harmless"
    except TimedOut:
        raise UnequalWork(
            f"without {path} the program runs out of time, so it may hold an earlier run's work. "
            "If it is data, name it in files and open it by a relative name."
        ) from None
    if not (is_changed or hiding.makes(path)):
        return "harmless"
    if without.instructions is None and without.seconds is None:  # an emulator could not count it
        return "harmless" if is_made_as_a_rule else "unsure"
    changes, ratios = set(), []
    for number in range(1 + FURTHER_TRIES if without.instructions is None else 1):
        hidden = _attempt(run, FileWatch(hidden=path)) if number else Try(without, hiding)
        usual = _attempt(run, FileWatch())
        if not (hidden and usual):
            continue
        changes.add(_change_in_work(hidden.sample, usual.sample))
        ratios.append(_ratio(hidden, usual))
        ratio = statistics.median(ratios)
        is_alike = ratio <= SAME_TIME and (ratio >= 1 / SAME_TIME or not is_changed)
        is_sure = len(ratios) >= FEWEST_TRIES or without.instructions is not None
        if is_alike and is_sure and "other" not in changes:
            return "harmless"
    return "kept" if changes in ({"more"}, {"other"}) or (is_changed and changes == {"less"}) else "unsure"


def _ratio(one: Try, other: Try) -> float:
    """Of their times, waiting included."""
    if one.sample.instructions is None:
        first, second = (work_of(each.sample) + each.watch.waiting.least + BLUR for each in (one, other))
        return first / second
    if one.sample.seconds and other.sample.seconds:
        return one.sample.seconds / other.sample.seconds
    return one.sample.instructions / (other.sample.instructions or 1)


def _change_in_work(without: Sample, with_it: Sample) -> Literal["more", "less", "other", None]:
    """What hiding a file does to it."""
    if (without.instructions is None) != (with_it.instructions is None):
        return "other"  # it does what cannot be counted, such as starting another program, in one run alone
    if does_more(without, with_it):
        return "more"
    return "less" if does_more(with_it, without) else None


def _attempt(run: RunWatched, watch: FileWatch) -> Try | None:
    """A watched run's failure may be the watching's fault. If it is not, the timed runs will show it."""
    try:
        return Try(run(watch), watch)
    except (Crashed, TimedOut):
        return None


def ask(workspace: Workspace, script: str, first: str, paths: Sequence[str]) -> list[str]:
    """The lines that a script prints about these paths."""
    if not paths:
        return []
    argv = ["sh", "-c", script, first, *_from_both_ends(paths, MOST_ASKED)]
    return os.fsdecode(workspace.run(argv, ".", SECONDS).stdout).splitlines()


def _from_both_ends(paths: Sequence[str], count: int) -> list[str]:
    return list(dict.fromkeys([*paths[: count // 2], *paths[-count // 2 :]]))
