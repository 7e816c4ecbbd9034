"""Events in words, for the report. What is true of several cells is said once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from retrobench.harness.analysis.commits import Span, Suspects
from retrobench.harness.analysis.events import Event
from retrobench.harness.analysis.filtering import values_of
from retrobench.harness.analysis.state import CellState
from retrobench.harness.display.formatting import (
    bisect_hint,
    counted,
    day,
    describe,
    describe_edit,
    describe_span,
    pace,
)
from retrobench.harness.display.rows import grouped
from retrobench.harness.model.cell import CellKey
from retrobench.harness.system.git import short

BLAMED = ("wrong", "failed", "new answer", "slower")  # the kinds that `lab bisect` traces to a commit
LISTED_COMMITS = 5
LOOKED_UP = 20  # spans that git is asked about


@dataclass(frozen=True)
class Notice:
    events: list[Event]  # of one kind, in the same words
    suspects: Suspects | None  # none if git was not asked
    params: str  # those of its first cell that the benchmark has had other values of

    @property
    def first(self) -> Event:
        return self.events[0]

    @property
    def kind(self) -> str:
        return self.first.kind

    @cached_property
    def keys(self) -> list[CellKey]:
        return list(dict.fromkeys(event.key for event in self.events if event.key))

    @cached_property
    def cells(self) -> list[CellState]:
        return list(dict.fromkeys(event.cell for event in self.events if event.cell))

    @property
    def date(self) -> str:
        return date_of(self.first, self.first.row)

    @property
    def subject(self) -> str:
        if not self.keys:
            return self.first.subject
        key, more = self.keys[0], len(self.keys) - 1
        name = f"{key} with {self.params}" if self.params else str(key)
        return f"{name} and {counted(more, 'more cell')}" if more else name

    @property
    def text(self) -> str:
        return text_of(self.first)

    @property
    def notes(self) -> list[str]:
        span = self.first.span
        notes = notes_on(self.first)
        named_already = self.kind == "fixed" and span and (span.one_commit or len(self.commits) == 1)
        if span and self.kind != "changed" and not named_already:
            notes.append(describe_span(span, self.suspects or Suspects()))
        return notes

    @property
    def commits(self) -> Sequence[str]:
        return self.suspects.commits if self.suspects and self.kind != "changed" else ()

    @property
    def listed_commits(self) -> list[str]:
        rest = len(self.commits) - LISTED_COMMITS
        return [*self.commits[:LISTED_COMMITS], *([f"and {rest:,} more"] if rest > 0 else [])]

    @property
    def next_step(self) -> str:
        span = self.first.span
        if self.kind not in BLAMED or self.first.undone or not (span and span.hashes):
            return ""
        if len(self.commits) == 1 or (self.suspects and self.suspects.other_branch):
            return ""
        return bisect_hint(self.keys[0], span)


def notices(events: Sequence[Event], folder: Path, keys: Sequence[CellKey]) -> list[Notice]:
    """Of the recent events, in their order. `keys` are those of every series."""
    settings = grouped({(key.benchmark, key.params) for key in keys}, lambda each: each[0])
    recent = [event for event in events if event.recent]
    alike = grouped(recent, lambda e: (e.kind, e.severity, e.subject, e.span, text_of(e), *notes_on(e)))
    suspects: dict[Span | None, Suspects] = {}
    found = []
    for own in alike.values():
        own.sort(key=lambda event: event.key or ())
        span, key = own[0].span, own[0].key
        if span and span not in suspects and len(suspects) < LOOKED_UP:
            suspects[span] = span.suspects(folder)
        params = _swept(key, [params for _, params in settings.get(key.benchmark, [])]) if key else ""
        found.append(Notice(own, suspects.get(span), params))
    return found


def _swept(key: CellKey, others: Sequence[str]) -> str:
    values = values_of(key.params).items()
    return " ".join(
        f"{name}={value}" for name, value in values if any(values_of(o).get(name) != value for o in others)
    )


def text_of(event: Event) -> str:
    cell = event.cell
    if event.kind in ("error", "unreachable", "skipped"):
        return event.detail or f"It was {event.kind}."
    if cell is None:
        return "It has no result yet. To get one: lab run"
    if event.change:
        return describe(cell.series, event.change)
    match event.kind:
        case "wrong":
            return event.detail or "mismatch"
        case "failed":
            return f"{cell.row.status}: {event.detail}".removesuffix(": ")
        case "new answer":
            return "The reference target gave another answer than before. Check that the new one is right."
        case "not run":
            return event.detail
        case "stale":
            return f"It has not run since {day(cell.row.started_at)}. To run it again: lab run"
        case "unchecked" if cell.answer == "reference" and not cell.row.is_untimed:
            return "It is the reference, and no other cell has been compared with it."
        case "unchecked":
            return event.detail or "Its answer was compared with nothing."
        case "unconfirmed":
            looks = f"Looks {pace(cell.series.suspect or 1)} ({cell.row.timing})"
            return f"{looks}. It may be noise: another run will tell."
        case "fixed":
            commit = short(cell.series.text("commit", event.row or 0))
            where = f" at commit {commit}" if commit else ""
            return f"Passing again{where}, after {counted(event.failures, 'wrong or failed run')}."
    return describe_edit(event.edits[0])


def notes_on(event: Event) -> list[str]:
    notes = []
    if event.kind in ("wrong", "failed"):
        last_passing = date_of(event, event.before)
        notes.append(f"It last passed on {last_passing}." if last_passing else "It has never passed.")
    elif event.kind == "slower" and event.severity == "warn":
        notes.append(f"Still slower since {date_of(event, event.row)}.")
    elif event.undone:
        notes.append("It has since been undone.")
    elif event.kind == "error" and event.subject != "lab nightly":
        notes.append("So it did not run.")
    if event.kind not in ("changed", "new answer"):
        notes += map(describe_edit, event.edits)
    return notes


def date_of(event: Event, row: int | None) -> str:
    return day(event.cell.series.columns.moments[row]) if event.cell and row is not None else ""
