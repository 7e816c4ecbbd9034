"""What changed, and which commits could have done it."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from retrobench.harness.analysis.series import Edit, SpeedChange
from retrobench.harness.display.formatting import bisect_hint, counted, day, describe, describe_edit, how_much
from retrobench.harness.display.report.cells import CellState
from retrobench.harness.display.rows import grouped
from retrobench.harness.errors import UsageError
from retrobench.harness.system import git
from retrobench.harness.system.git import short

RECENT = np.timedelta64(7, "D")  # before the lab's latest row
KINDS = ("wrong", "failed", "slower", "unconfirmed", "mended", "faster", "changed")  # the gravest first
ALARMS = KINDS[:3]
LISTED_COMMITS = 5
LOOKED_UP = 20  # spans that git is asked about

_HASH = re.compile(r"[0-9a-f]{7,64}")


@dataclass(frozen=True)
class Span:
    """A change came after commit `good`, and no later than `bad`."""

    good: str
    bad: str

    def __str__(self) -> str:
        return f"{self.good[:10]}..{self.bad[:10]}"

    @property
    def dirty(self) -> bool:
        return "-dirty" in self.good + self.bad

    @property
    def hashes(self) -> list[str]:
        """Both ends, if they are two commits."""
        ends = [each.removesuffix("-dirty") for each in (self.good, self.bad)]
        return ends if ends[0] != ends[1] and all(map(_HASH.fullmatch, ends)) else []

    def commits(self, folder: Path) -> list[str]:
        """Hash and subject, newest first; none where the repository is not here to ask."""
        with contextlib.suppress(UsageError):
            if self.hashes:
                form = ("--no-show-signature", "--abbrev=10", "--format=%h %s")
                return git.run(folder, "log", *form, "..".join(self.hashes), "--").splitlines()
        return []


@dataclass(frozen=True)
class Notice:
    kind: str
    cells: list[CellState]
    text: str
    moment: np.datetime64
    fresh: bool  # it is true of the cell's latest run, and not only of the past week
    past: str = ""
    span: Span | None = None
    edits: tuple[Edit, ...] = ()  # those that came with it
    commits: list[str] = field(default_factory=list)  # those in the span

    @property
    def date(self) -> str:
        return day(self.moment)

    @property
    def alarm(self) -> bool:
        return self.fresh and self.kind in ALARMS

    @property
    def subject(self) -> str:
        more = f" and {counted(len(self.cells) - 1, 'more cell')}" if self.cells[1:] else ""
        return f"{self.cells[0].name}{more}"

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.past, *map(describe_edit, self.edits))))

    @property
    def suspects(self) -> list[str]:
        rest = len(self.commits) - LISTED_COMMITS
        return self.commits[:LISTED_COMMITS] + [f"and {rest:,} more"] * (rest > 0)

    @property
    def next_step(self) -> str:
        if self.kind in ALARMS and self.span and self.span.hashes and len(self.commits) != 1:
            good, bad = map(short, self.span.hashes)
            with contextlib.suppress(ValueError):  # params that were retyped, and no longer split into words
                return bisect_hint(self.cells[0].series.key, "--good", good, "--bad", bad)
        return ""


def gather(cells: Sequence[CellState], folder: Path) -> list[Notice]:
    """The alarms first, then by kind, the newest first. What is true of several cells is said once."""
    found = [each for cell in cells if not cell.retired for each in _about(cell)]
    found.sort(key=lambda each: each.moment, reverse=True)
    found.sort(key=lambda each: (not each.alarm, KINDS.index(each.kind)))
    spans = list(dict.fromkeys(each.span for each in found))[:LOOKED_UP]
    commits = {span: span.commits(folder) if span else [] for span in spans}
    alike = grouped(found, lambda each: (each.kind, each.text, each.notes, each.fresh)).values()
    return [
        replace(first, cells=_cells_of([first, *rest]), commits=commits.get(first.span, []))
        for first, *rest in alike
    ]


def _cells_of(news: Sequence[Notice]) -> list[CellState]:
    return list(dict.fromkeys(cell for each in news for cell in each.cells))


def _about(cell: CellState) -> Iterator[Notice]:
    series, moments = cell.series, cell.series.columns.moments
    since = moments[-1] - RECENT
    told = [
        _step(cell, step) for step in series.steps if moments[step.found] > since or _is_latest(cell, step)
    ]
    if not cell.right:
        told.append(_failure(cell))
    elif lapses := int(np.sum(moments[cell.failures] > since)):
        told.append(_recovery(cell, lapses))
    if cell.trend == "inconclusive" and (ratio := series.suspect or 0) > 1:
        text = f"Looks {how_much(ratio)} slower ({cell.row.timing}). It may be noise: another run will tell."
        told.append(Notice("unconfirmed", [cell], text, moments[cell.position], fresh=True))
    yield from told
    explained = {edit for each in told for edit in each.edits}
    for edit in series.edits:
        if moments[edit.row] > since and edit not in explained:
            yield Notice("changed", [cell], describe_edit(edit), moments[edit.row], edit.row == cell.position)


def _is_latest(cell: CellState, step: SpeedChange) -> bool:
    return step is cell.series.steps[-1] and cell.trend == step.verdict


def _step(cell: CellState, step: SpeedChange) -> Notice:
    moment = cell.series.columns.moments[step.row]
    news = Notice(step.verdict, [cell], describe(cell.series, step), moment, _is_latest(cell, step))
    return _between(news, step.previous, step.found if step.drift else step.row)


def _failure(cell: CellState) -> Notice:
    row, moments = cell.row, cell.series.columns.moments
    good = np.setdiff1d(cell.answers, cell.failures).max(initial=-1)
    bad = cell.answers[cell.answers > good][0]
    kind = "wrong" if row.status == "mismatch" else "failed"
    text = row.detail if kind == "wrong" else f"{row.status}: {row.detail}"
    news = Notice(kind, [cell], text if row.detail else row.status, moments[bad], fresh=True)
    if good < 0:
        return replace(news, past="It has never given the right answer.")
    news = _between(news, good, bad)
    past = f"It was last right on {day(moments[good])}"
    if news.span:
        past += f", at commit {short(news.span.good)}; the fault shows from {short(news.span.bad)}"
    return replace(news, past=f"{past}.")


def _recovery(cell: CellState, lapses: int) -> Notice:
    """A fault that comes and goes must not hide behind the latest answer."""
    last = cell.series.columns.moments[cell.failures[-1]]
    text = f"Right again, after {counted(lapses, 'wrong or failed run')} this week, the last on {day(last)}."
    return Notice("mended", [cell], text, last, fresh=False)


def _between(news: Notice, good: int, bad: int) -> Notice:
    """Add what changed from one row to the other."""
    series = news.cells[0].series
    commits = [series.text("commit", row) for row in (good, bad)]
    edits = tuple(edit for edit in series.edits if good < edit.row <= bad)
    return replace(news, span=Span(*commits) if all(commits) else None, edits=edits)
