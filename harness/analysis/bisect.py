"""Finding the commit that made one cell wrong or slow, or changed its reference's answer."""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from retrobench.harness.analysis.answers import new_answers
from retrobench.harness.analysis.bisect_search import RUNS, AnswerSearch, Judgement, Search, against, names_of
from retrobench.harness.analysis.comparison import Comparison, compare
from retrobench.harness.analysis.scope import scope_of
from retrobench.harness.analysis.series import Series, analyse
from retrobench.harness.analysis.state import UNCOMPARED
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.revision import measure_beside
from retrobench.harness.execution.scratch_tree import ScratchTree, scratch_tree
from retrobench.harness.results import load_results, read_results
from retrobench.harness.results.row import Row
from retrobench.harness.system import git
from retrobench.harness.system.git import short

MOST_RUNS = 9  # at the two ends, to tell them apart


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


def bisect(
    lab: Lab, cell: Cell, settings: list[str], good: str | None, bad: str
) -> Generator[Fact, None, None]:
    """Yields each fact as it is found. Neither the user's checkout nor their results are written to.

    A new answer and a slowdown may lie in one range, so the search for the second follows that for the first.
    """
    arguments = [cell.benchmark.name, *names_of(cell), *(f"--set={each}" for each in settings)]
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


def _find_new_answer(lab: Lab, answers: AnswerSearch, good: str, bad: str) -> Generator[Fact, None, bool]:
    """Returns whether there is one."""
    if not answers.cell.benchmark.config.agree_with:
        return False
    old, new = answers.row_at(good), answers.row_at(bad)
    if not (old and new) or against(old, new) != "bad":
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
