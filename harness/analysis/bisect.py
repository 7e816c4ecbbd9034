"""Finding the commit that made one cell wrong or slow, or changed its reference's answer."""

import os
import subprocess
import sys
import tomllib
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

from retrobench.harness.analysis import own_history
from retrobench.harness.analysis.answers import have_the_same_values, new_answers
from retrobench.harness.analysis.comparison import Comparison, Side, compare
from retrobench.harness.analysis.scope import scope_of
from retrobench.harness.analysis.series import Measure, Series, analyse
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


@dataclass(frozen=True)
class AnswersDiffer:
    """The `agree_with` target gives another answer at the bad commit than at the good one."""

    good: str
    bad: str


@dataclass(frozen=True)
class FirstNewAnswer:
    about: str  # the commit's hash, author, subject and files


Fact = Ends | AnswersDiffer | Tried | Culprit | FirstNewAnswer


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
        rows = self.rows_from(commit, self.arguments, self.copy.scratch / commit)
        if len(rows) > 1:
            raise Untestable(f"The cell is {len(rows)} cells at {short(commit)}.")
        if rows[-1].status in SILENT:
            raise Unreachable(f"{rows[-1].target}: {rows[-1].detail}")
        return self.runs_at(commit)

    def check_out(self, commit: str) -> Path:
        """Returns the benchmark's bench.toml at this commit."""
        self.copy.check_out(commit)
        bench_file = self.benchmark / "bench.toml"
        if not self.copy.place_of(bench_file).exists():
            raise Untestable(f"{short(commit)} has no {bench_file.relative_to(self.copy.top)}.")
        return self.copy.place_of(bench_file)

    def rows_from(self, commit: str, arguments: Sequence[str], folder: Path) -> list[Row]:
        """The rows that one `lab run` at this commit adds to the folder. There is at least one."""
        self.check_out(commit)
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        main = own_history.TODAYS_MAIN
        if BUNDLED.parent == self.copy.top:  # the harness is part of this history, and may be the culprit
            main, env["PYTHONPATH"] = own_history.install(self.copy.tree, self.copy.scratch / "site")
        start = f"import pkgutil; pkgutil.resolve_name({main!r})()"
        argv = [
            *PYTHON,
            "-c",
            start,
            "run",
            *arguments,
            f"--lab={self.copy.lab_file()}",
            f"--results={folder}",
        ]
        known = len(read_results(folder))
        done = process.run_patiently(argv, cwd=self.cwd, env=env, stderr=subprocess.PIPE)
        rows = read_results(folder)[known:]
        if not rows:
            said = done.stderr.decode(errors="replace").strip()
            raise Untestable(f"The cell does not run at {short(commit)}: {said}")
        return rows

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


@dataclass(frozen=True)
class AnswerSearch:
    """It asks each commit's own reference, since the cell may have had another name or parameters there."""

    search: Search
    cell: Cell
    settings: list[str]

    def row_at(self, commit: str) -> Row | None:
        """One that was held to that commit's right answer."""
        try:
            bench = tomllib.loads(self.search.check_out(commit).read_text(encoding="utf-8"))
        except (Untestable, ValueError):
            return None
        known = [each for each in self.settings if each.partition("=")[0] in bench.get("params", {})]
        cell, folder = self.cell, self.search.copy.scratch / "answers"
        target = str(bench.get("agree_with", cell.target))
        whole = [cell.benchmark.name, "-t", target, *(f"--set={each}" for each in known)]
        own = [cell.benchmark.name, *_names_of(cell), *(f"--set={each}" for each in known)]
        for arguments in (own, whole):
            with suppress(Untestable):
                for row in self.search.rows_from(commit, arguments, folder):
                    if row.status == "unreachable":
                        raise Unreachable(f"{row.target}: {row.detail}")
                    if row.reference_sha256:
                        return row
        return None

    def judge(self, good: Row, commit: str) -> Judgement:
        return _against(good, self.row_at(commit))


def _against(good: Row, row: Row | None) -> Judgement:
    """Another value of a parameter is another question."""
    if row is None:
        return "cannot be judged"
    if row.reference_sha256 == good.reference_sha256:
        return "good"
    return "bad" if have_the_same_values(good.params, row.params) else "cannot be judged"


def bisect(
    lab: Lab, cell: Cell, settings: list[str], good: str | None, bad: str
) -> Generator[Fact, None, None]:
    """Yields each fact as it is found. Neither the user's checkout nor their results are written to.

    A new answer and a slowdown may lie in one range, so the search for the second follows that for the first.
    """
    arguments = [cell.benchmark.name, *_names_of(cell), *(f"--set={each}" for each in settings)]
    with scratch_tree(lab) as copy:
        good, bad = _ends(copy, good or _last_good(lab, cell), bad)
        search = Search(copy, cell.benchmark.folder.resolve(), arguments, Path.cwd())
        found = yield from _find_new_answer(lab, AnswerSearch(search, cell, settings), good, bad)
        try:
            change = _compare_ends(search, good, bad)
        except UsageError:
            if found:
                return
            raise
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
        culprit = yield from _narrow(search, search.judge, good, bad)
        yield _culprit(search, culprit)


def _names_of(cell: Cell) -> list[str]:
    return ["-v", cell.variant, "-t", cell.target, "-c", cell.toolchain]


def _find_new_answer(lab: Lab, answers: AnswerSearch, good: str, bad: str) -> Generator[Fact, None, bool]:
    """Returns whether there is one."""
    if not answers.cell.benchmark.config.agree_with:
        return False
    old, new = answers.row_at(good), answers.row_at(bad)
    if not (old and new) or _against(old, new) != "bad":
        return False
    if new.commit != bad:  # it is dirty, so it may have used a file that all commits would share
        measure_beside(lab, [answers.cell], bad, answers.settings)
    yield AnswersDiffer(good, bad)
    commit = yield from _narrow(answers.search, partial(answers.judge, old), good, bad)
    yield FirstNewAnswer(_about(answers.search, commit))
    return True


def _ends(copy: ScratchTree, *names: str) -> tuple[str, str]:
    good, bad = map(copy.commit_named, names)
    if good == bad or git.run(copy.top, "rev-list", "--max-count=1", f"{bad}..{good}"):
        raise UsageError(
            f"{short(good)} does not come before {short(bad)}. Name an earlier commit with --good."
        )
    return good, bad


def _last_good(lab: Lab, cell: Cell) -> str:
    """From the results: the last pass if the cell is wrong now, else the run before its latest alert."""
    history = analyse(load_results(lab.results))
    answers = new_answers(scope_of(lab, history), history)
    for series in sorted(history, key=lambda each: each.key != cell.key):  # this machine's first
        if series.key._replace(machine=cell.machine) != cell.key:
            continue
        if len(series.points) and series.last_answer != series.points[-1]:
            rows = [series.points[-1]]
        else:
            rows = [*_before_slowdowns(series), *(each.previous for each in answers.get(series.key, ()))]
        if rows and series.text("commit", max(rows)):
            return series.text("commit", max(rows)).removesuffix("-dirty")
    raise UsageError(f"The results do not show when {cell} last passed. Name that commit with --good.")


def _before_slowdowns(series: Series) -> list[int]:
    if not len(series.points):
        return []
    if series.suspect and series.suspect > 1:
        commits = series.columns.texts["commit"][series.points]
        return list(series.points[commits != commits[-1]])
    return [step.previous for step in series.steps if step.verdict == "slower"]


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
        f"{_answers_at(old.row, change.new.row)} at {short(good)} and {short(bad)}, and it is not slower "
        f"(the verdict is: {change.verdict}). Check --good and --bad; changes that are not committed do not "
        "count."
    )


def _answers_at(old: Row, new: Row) -> str:
    if old.answer not in UNCOMPARED and new.answer not in UNCOMPARED:
        return "The cell is right"
    return f"The cell's answer reads {' and then '.join(dict.fromkeys(map(str, (old.answer, new.answer))))}"


def _narrow(
    search: Search, judge: Callable[[str], Judgement], good: str, bad: str
) -> Generator[Tried, None, str]:
    """Returns the first bad commit."""
    goods, tried = [good], {bad}
    while True:
        # git lists first the commits that come nearest to halving the range.
        listed = git.run(search.copy.tree, "rev-list", "--bisect-all", bad, "--not", *goods)
        suspects = [line.split()[0] for line in listed.splitlines()]
        commit = next((each for each in suspects if each not in tried), None)
        if commit is None:
            break
        judgement = judge(commit)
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
    return bad


def _about(search: Search, commit: str) -> str:
    return git.run(search.copy.tree, "show", "--stat", "--format=%H%n%an, %as: %s", commit)


def _culprit(search: Search, commit: str) -> Culprit:
    about = _about(search, commit)
    if search.failure:
        return Culprit(about, read_results(search.copy.scratch / commit)[-1], None)
    for parent in git.run(search.copy.tree, "rev-parse", f"{commit}^@").split():
        if (search.copy.scratch / parent).exists():
            return Culprit(about, None, compare(search.runs_at(parent), search.runs_at(commit)))
    return Culprit(about, None, None)


def _title(search: Search, commit: str) -> str:
    return f"{short(commit)} {git.run(search.copy.tree, 'show', '--no-patch', '--format=%s', commit)}"
