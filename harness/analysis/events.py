"""The one list of events that the dashboard and the nightly run both report. It holds facts, not prose.

The verdict is green exactly when no event has a severity.
"""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from retrobench.harness.analysis.answers import NewAnswer, new_answers
from retrobench.harness.analysis.commits import Span
from retrobench.harness.analysis.series import Edit, SpeedChange
from retrobench.harness.analysis.state import UNCOMPARED, CellState, LabState
from retrobench.harness.analysis.stopped import UNFINISHED, Stoppages
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row

EventKind = Literal[
    "wrong",
    "failed",  # to build, or it crashed or timed out
    "error",  # the lab's: something could not be run
    "new answer",  # from the target that the others must agree with
    "slower",
    "unreachable",
    "skipped",
    "stale",
    "not run",
    "unchecked",
    "unconfirmed",  # a noisy timing looks slower
    "fixed",
    "faster",
    "changed",  # the compiler, flags, reference output or emulator
]
KINDS: tuple[EventKind, ...] = get_args(EventKind)  # the gravest first
Severity = Literal["bad", "warn", ""]

# An event is recent for a week before the lab's latest row, and in a lab that runs seldom, for a few runs.
RECENT, RECENT_RUNS = np.timedelta64(7, "D"), 3


@dataclass(frozen=True)
class Event:
    kind: EventKind
    severity: Severity = ""
    key: CellKey | None = None  # none for an error that is not one cell's
    cell: CellState | None = None  # none if it has never answered
    before: int | None = None  # the last row without it, as a position in the frame
    row: int | None = None  # the first row with it
    recent: bool = True
    detail: str = ""  # as a row or an error gave it
    subject: str = ""  # the benchmark or target of an error with no key
    change: SpeedChange | None = None
    undone: bool = False
    edits: tuple[Edit, ...] = ()  # those that came with it
    failures: int = 0  # the runs that were wrong before a fix

    @property
    def span(self) -> Span | None:
        """The commits that it came between."""
        if self.cell is None or self.before is None or self.row is None:
            return None
        after = self.change.found if self.change and self.change.drift else self.row
        good, bad = (self.cell.series.text("commit", row) for row in (self.before, after))
        return Span(good, bad) if good and bad else None


def events_of(state: LabState, stoppages: Stoppages) -> list[Event]:
    """Of the cells that count, over their whole history. The gravest come first, and then the newest."""
    events = list(_errors(state, stoppages))
    stopped = {event.key for event in events}
    for key, row in state.unanswered.items():
        if key not in stopped:
            events.append(_silence(row) if row else Event("not run", "warn", key))
    counted = [cell for cell in state.cells if cell.counts]
    compared = {cell.row.question for cell in counted if cell.row.answer not in UNCOMPARED}
    answers = new_answers(state.scope, [cell.series for cell in state.cells])
    for cell in counted:
        events += history_of(cell, answers.get(cell.key, ()))
        events += _doubts(cell, cell.row.question in compared)
        if cell.key not in stopped and stoppages.awaits(cell.series):
            events.append(Event("not run", "warn", cell.key, cell, detail=UNFINISHED))
    severities = get_args(Severity)
    return sorted(events, key=lambda e: (severities.index(e.severity), KINDS.index(e.kind), -(e.row or 0)))


def history_of(cell: CellState, answers: Sequence[NewAnswer] = ()) -> list[Event]:
    """Its failures, fixes, changes of speed and edits. An edit that came with another event is part of it."""
    events = [*_failures(cell), *(_speed_change(cell, step) for step in cell.series.steps)]
    events += _new_answers(cell, answers)
    explained = {edit for event in events for edit in event.edits}
    for edit in cell.series.edits:
        if edit not in explained:
            events.append(replace(_between("changed", cell, edit.previous, edit.row), edits=(edit,)))
    return events


def _errors(state: LabState, stoppages: Stoppages) -> Iterator[Event]:
    broken = state.scope.broken
    for name, why in broken.items():
        yield Event("error", "bad", subject=name, detail=why)
    for why in stoppages.nightly:
        yield Event("error", "bad", subject="lab nightly", detail=why)
    cells = {cell.key: cell for cell in state.cells if cell.counts}
    for key in sorted({*state.scope.required, *state.scope.optional, *cells}):
        if stoppages.of(key):
            yield Event("error", "bad", key, cells.get(key), detail=stoppages.of(key))


def _silence(row: Row) -> Event:
    kind: EventKind = "skipped" if row.status == "skipped" else "unreachable"
    return Event(kind, "warn", row.key, detail=row.detail.removeprefix(f"{row.target}: "))


def _doubts(cell: CellState, has_peer: bool) -> Iterator[Event]:
    """Why its latest answer, though not wrong, may not be a pass today."""
    if cell.silence:
        yield replace(_silence(cell.silence), cell=cell)
    elif cell.stale:
        yield Event("stale", "warn", cell.key, cell, row=cell.position)
    if cell.answer == "unchecked":
        yield Event("unchecked", "warn", cell.key, cell, detail=cell.row.detail)
    elif cell.row.is_untimed and not cell.silence:
        yield Event("unchecked", "warn", cell.key, cell, detail=f"it has no speed: {cell.row.detail}")
    elif cell.answer == "reference" and not has_peer:
        yield Event("unchecked", "warn", cell.key, cell, detail="no cell was compared with this reference.")
    if cell.trend == "inconclusive" and (cell.series.suspect or 0) > 1:
        yield Event("unconfirmed", "", cell.key, cell, row=cell.position)


def _failures(cell: CellState) -> Iterator[Event]:
    """Each spell of failures ends in a fix, or lasts still."""
    answers = cell.series.answers
    failed = np.concatenate(([False], ~cell.series.columns.ok[answers], [False]))
    for first, end in np.flatnonzero(failed[1:] != failed[:-1]).reshape(-1, 2).tolist():
        if end < len(answers):
            yield replace(_between("fixed", cell, answers[end - 1], answers[end]), failures=end - first)
        else:
            kind: EventKind = "wrong" if cell.row.status == "mismatch" else "failed"
            event = _between(kind, cell, answers[first - 1] if first else None, answers[first])
            yield replace(event, severity="bad", recent=True, detail=cell.row.detail)


def _speed_change(cell: CellState, step: SpeedChange) -> Event:
    series = cell.series
    kind: EventKind = "slower" if step.verdict == "slower" else "faster"
    event = replace(_between(kind, cell, step.previous, step.row, step.found), change=step)
    if kind == "faster" or not series.in_todays_era(step):
        return event
    if step is series.steps[-1] and cell.trend == "slower":
        return replace(event, severity="bad", recent=True)
    if not event.recent:
        return event
    later = series.steps[bisect_right(series.steps, step.row, key=lambda each: each.row) :]
    if any(series.net_change(step, each).verdict != "slower" for each in later):
        return replace(event, undone=True)
    return replace(event, severity="warn")


def _new_answers(cell: CellState, answers: Sequence[NewAnswer]) -> Iterator[Event]:
    for answer in answers:
        event = _between("new answer", cell, answer.previous, answer.row)
        is_last = answer is answers[-1]
        if is_last and cell.series.text("run_id", answer.row) == cell.row.run_id:
            yield replace(event, severity="bad", recent=True)
        elif is_last and event.recent:
            yield replace(event, severity="warn")
        else:
            yield event


def _between(kind: EventKind, cell: CellState, before: int | None, row: int, found: int = 0) -> Event:
    """An event that came after one row and by another. A later one, `found`, may have made it certain."""
    series, found = cell.series, max(row, found)
    times = series.columns.times
    recent = times[found] > times[-1] - RECENT or found >= series.answers[-RECENT_RUNS:][0]
    if before is None:
        return Event(kind, "", cell.key, cell, None, int(row), bool(recent))
    edits = tuple(series.edits_between(before, found))
    return Event(kind, "", cell.key, cell, int(before), int(row), bool(recent), edits=edits)
