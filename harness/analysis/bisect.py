"""Finding the commit that made one cell wrong or slow."""

import os
import subprocess
import sys
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from retrobench.harness.analysis import own_history
from retrobench.harness.analysis.comparison import Comparison, Side, compare
from retrobench.harness.analysis.series import Measure, analyse
from retrobench.harness.analysis.state import UNCOMPARED
from retrobench.harness.config.lab import Lab
from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.errors import LabError, Unreachable, UsageError
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.revision import measure_beside
from retrobench.harness.execution.scratch_tree import ScratchTree, scratch_tree
from retrobench.harness.results import load_results, read_results
from retrobench.harness.results.row import SILENT, Row
from retrobench.harness.system import git, process
from retrobench.harness.system.git import short

Judgement = Literal["good", "bad", "cannot be judged"]

RUNS = 3  # of a noisy cell at each commit: the fewest whose median ignores one disturbed run
MOST_RUNS = 9  # at the two ends, to tell them apart
PYTHON = (sys.executable, "-P")  # -P: never import from the current folder, which may be an old commit


@dataclass(frozen=True)
class Ends:
    """How the cell differs between the good commit and the bad one."""

    good: str
    bad: str
    change: Comparison


@dataclass(frozen=True)
class Tried:
    """One commit between them."""

    title: str
    judgement: Judgement


@dataclass(frozen=True)
class Culprit:
    """The first bad commit."""

    about: str  # its hash, author, subject and files
    failure: Row | None  # its row, in a search for a wrong answer
    slowdown: Comparison | None  # against its parent, in a search for lost speed


class Untestable(UsageError):
    """The cell cannot even be tried at this commit."""


@dataclass(frozen=True)
class Search:
    copy: ScratchTree  # its scratch folder also holds a results folder for each commit
    benchmark: Path
    arguments: list[str]  # for `lab run`
    cwd: Path
    failure: str | None = None  # the bad commit's status, in a search for a wrong answer
    measure: Measure = "seconds"
    good: Side | None = None  # the runs at the good end, in a search for lost speed
    limit: float = 0  # a cost above this is bad, in a search for lost speed
    outputs: dict[str, Judgement] = field(default_factory=dict)  # those of the two ends, by hash

    def run(self, commit: str) -> Side:
        """Run the cell once more at this commit, and return all its runs there."""
        self.copy.check_out(commit)
        bench_file = self.benchmark / "bench.toml"
        if not self.copy.place_of(bench_file).exists():
            raise Untestable(f"{short(commit)} has no {bench_file.relative_to(self.copy.top)}.")
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        main = own_history.TODAYS_MAIN
        if BUNDLED.parent == self.copy.top:  # the harness is part of this history, and may be the culprit
            main, env["PYTHONPATH"] = own_history.install(self.copy.tree, self.copy.scratch / "site")
        folder, start = self.copy.scratch / commit, f"import pkgutil; pkgutil.resolve_name({main!r})()"
        argv = [
            *PYTHON,
            "-c",
            start,
            "run",
            *self.arguments,
            f"--lab={self.copy.lab_file()}",
            f"--results={folder}",
        ]
        known = len(read_results(folder))
        done = process.run_patiently(argv, cwd=self.cwd, env=env, stderr=subprocess.PIPE)
        rows = read_results(folder)
        if len(rows) != known + 1:
            said = done.stderr.decode(errors="replace").strip()
            raise Untestable(f"The cell does not run at {short(commit)}: {said}")
        if rows[-1].status in SILENT:
            raise Unreachable(f"{rows[-1].target}: {rows[-1].detail}")
        return self.runs_at(commit)

    def runs_at(self, commit: str) -> Side:
        series = analyse(load_results(self.copy.scratch / commit))[0]
        return Side(series, series.rows.tolist())

    def judge(self, commit: str) -> Judgement:
        try:
            side = self.run(commit)
            while (
                not self.failure and side.text("status") == "ok" and not side.exact and len(side.rows) < RUNS
            ):
                side = self.run(commit)
        except Untestable:
            return "cannot be judged"
        status = side.text("status")
        if self.failure == "build-failed":
            return "bad" if status == "build-failed" else "good"
        if self.failure == "mismatch" and side.row.answer in UNCOMPARED:
            return self.outputs.get(side.text("output_sha256"), "cannot be judged")
        if self.failure and status != "build-failed":
            return "good" if status == "ok" else "bad"
        if status != "ok" or not self.good or not side.cost(self.measure) > 0:
            return "cannot be judged"
        change = compare(self.good, side)
        if change.new_unit or change.new_emulator:
            return "cannot be judged"
        return "bad" if side.cost(self.measure) > self.limit else "good"


def bisect(
    lab: Lab, cell: Cell, settings: list[str], good: str | None, bad: str
) -> Generator[Ends | Tried | Culprit, None, None]:
    """Yields each fact as it is found. Neither the user's checkout nor their results are written to."""
    names = ["-v", cell.variant, "-t", cell.target, "-c", cell.toolchain]
    arguments = [cell.benchmark.name, *names, *(f"--set={each}" for each in settings)]
    with scratch_tree(lab) as copy:
        good, bad = _ends(copy, good or _last_good(lab, cell), bad)
        search = Search(copy, cell.benchmark.folder.resolve(), arguments, Path.cwd())
        change = _compare_ends(search, good, bad)
        for commit in (good, bad):
            # A dirty row used a file that the commit lacks. This refuses one that all commits would share.
            if search.runs_at(commit).text("commit") != commit:
                measure_beside(lab, [cell], commit, settings)
        yield Ends(good, bad, change)
        if change.measure:
            limit = (change.before + change.after) / 2
            search = replace(search, measure=change.measure, good=change.old, limit=limit)
        else:
            right, wrong = (search.runs_at(each).text("output_sha256") for each in (good, bad))
            search = replace(search, failure=change.new.text("status"), outputs={wrong: "bad", right: "good"})
        yield from _narrow(search, good, bad)


def _ends(copy: ScratchTree, *names: str) -> tuple[str, str]:
    good, bad = map(copy.commit_named, names)
    if good == bad or git.run(copy.top, "rev-list", "--max-count=1", f"{bad}..{good}"):
        raise UsageError(
            f"{short(good)} does not come before {short(bad)}. Name an earlier commit with --good."
        )
    return good, bad


def _last_good(lab: Lab, cell: Cell) -> str:
    """From the results: the last right answer if the cell is wrong now, else the run before it slowed."""
    for series in analyse(load_results(lab.results)):
        if series.key._replace(machine=cell.machine) != cell.key or not len(series.points):
            continue
        if series.last_answer != series.points[-1]:
            rows = [series.points[-1]]
        elif series.suspect and series.suspect > 1:
            commits = series.columns.texts["commit"][series.points]
            rows = series.points[commits != commits[-1]].tolist()
        else:
            rows = [step.previous for step in series.steps if step.verdict == "slower"]
        if rows and series.text("commit", rows[-1]):
            return series.text("commit", rows[-1]).removesuffix("-dirty")
    raise UsageError(f"The results do not show when {cell} last passed. Name that commit with --good.")


def _compare_ends(search: Search, good: str, bad: str) -> Comparison:
    """Run both ends until the bad one is surely wrong or slower."""
    for _ in range(MOST_RUNS):
        old = search.run(good)
        status = old.text("status")
        if status != "ok":
            raise UsageError(
                f"At {short(good)} the cell's status is {status}. Name an earlier commit with --good."
            )
        change = compare(old, search.run(bad))
        is_same_output = old.row.output_sha256 == change.new.row.output_sha256
        if change.new.row.status == "mismatch" and old.row.answer in UNCOMPARED and is_same_output:
            raise UsageError(
                f"At {short(good)} the cell gives the same output as at {short(bad)}, and nothing checks it "
                "there. Name an earlier commit with --good."
            )
        if change.interval and len(old.rows) < RUNS:
            continue
        if change.verdict in ("wrong", "slower"):
            return change
        if not change.interval or change.verdict != "inconclusive":
            break
    raise UsageError(
        f"The cell is right at both {short(good)} and {short(bad)}, and not slower (the verdict is: "
        f"{change.verdict}). Check --good and --bad; changes that are not committed do not count."
    )


def _narrow(search: Search, good: str, bad: str) -> Iterator[Tried | Culprit]:
    goods, tried = [good], {bad}
    while True:
        # git lists first the commits that come nearest to halving the range.
        listed = git.run(search.copy.tree, "rev-list", "--bisect-all", bad, "--not", *goods)
        suspects = [line.split()[0] for line in listed.splitlines()]
        commit = next((each for each in suspects if each not in tried), None)
        if commit is None:
            break
        judgement = search.judge(commit)
        tried.add(commit)
        yield Tried(_title(search, commit), judgement)
        if judgement == "good":
            goods.append(commit)
        elif judgement == "bad":
            bad = commit
    if len(suspects) > 1:
        titles = "\n".join(f"  {_title(search, each)}" for each in suspects)
        raise LabError(
            f"It is one of these commits, but not all could be judged. Read them with git show:\n{titles}"
        )
    yield _culprit(search, bad)


def _culprit(search: Search, commit: str) -> Culprit:
    about = git.run(search.copy.tree, "show", "--stat", "--format=%H%n%an, %as: %s", commit)
    if search.failure:
        return Culprit(about, read_results(search.copy.scratch / commit)[-1], None)
    for parent in git.run(search.copy.tree, "rev-parse", f"{commit}^@").split():
        if (search.copy.scratch / parent).exists():
            return Culprit(about, None, compare(search.runs_at(parent), search.runs_at(commit)))
    return Culprit(about, None, None)


def _title(search: Search, commit: str) -> str:
    return f"{short(commit)} {git.run(search.copy.tree, 'show', '--no-patch', '--format=%s', commit)}"
