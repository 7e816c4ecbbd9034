"""Events in words, for the nightly mail. Some are reported every night, and some only once."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import BaseModel, ValidationError

from retrobench.harness.analysis.commits import Span
from retrobench.harness.analysis.events import Event
from retrobench.harness.analysis.series import Series
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.formatting import bisect_hint, describe, describe_edit, describe_span
from retrobench.harness.display.rows import grouped
from retrobench.harness.execution.pipeline import is_unchecked
from retrobench.harness.model.cell import CellKey
from retrobench.harness.system.files import replace_file

SINCE_LAST_NIGHT = np.timedelta64(23, "h")  # where no night has left a record, as in a fresh clone


class Reported(BaseModel):
    """What earlier nights have reported. It is kept in the results folder."""

    judged_until: dict[str, int] = {}  # each series' latest `sequence`, which outlasts deleted rows
    silent: set[str] = set()  # the names of what `newly_silent` has reported

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()  # at worst, something is reported twice

    def save(self, file: Path) -> None:
        replace_file(file, self.model_dump_json().encode())

    def take_on(self, cells: Sequence[Series], tonight: set[str]) -> None:
        """A series with no record is to be judged from where the rest of its benchmark was left."""
        known = dict(self.judged_until)
        for series in cells:
            name, start = shlex.join(series.key), f"{shlex.quote(series.key.benchmark)} "
            if name not in known:
                others = [sequence for other, sequence in known.items() if other.startswith(start)]
                self.judged_until[name] = max(others) if others else _a_night_ago(series, tonight)

    def advance(self, series: Series, tonight: set[str]) -> int:
        """Mark the whole series as judged. Returns the position in the frame from which on it was not."""
        name, sequences = shlex.join(series.key), series.columns.texts["sequence"]
        unjudged = int(np.searchsorted(sequences, self.judged_until[name], side="right"))
        self.judged_until[name] = int(sequences[series.rows[-1]])
        return min(_first_of(series, tonight), unjudged)


def _first_of(series: Series, runs: set[str]) -> int:
    return int(min(row for row in series.rows.tolist() if series.text("run_id", row) in runs))


def _a_night_ago(series: Series, tonight: set[str]) -> int:
    """The `sequence` of the lab's last row by then."""
    times = series.columns.times
    older = np.flatnonzero(times <= times[_first_of(series, tonight)] - SINCE_LAST_NIGHT)
    return int(series.columns.texts["sequence"][older[-1]]) if len(older) else 0


def failures(events: Sequence[Event], lab: Lab) -> Iterator[str]:
    """Wrong answers and failed cells are reported every night."""
    for event in events:
        if event.kind in ("wrong", "failed") and event.cell:
            row = event.cell.row
            what = "WRONG ANSWER" if event.kind == "wrong" else row.status.upper()
            lines = [f"{what}: {row.key}: {row.detail}"]
            if row.artifacts:
                lines.append(f"The files are in {lab.results / row.artifacts}/.")
            yield "\n".join([*lines, *_blame(row.key, event.span, lab)])


def newly_silent(events: Sequence[Event], reported: Reported, anything_ran: bool) -> list[str]:
    """A machine that is off is reported once, and so are a new skip and an answer that nothing checks."""
    silent: dict[str, Event] = {}
    for event in events:
        row = event.cell.row if event.cell else None
        if event.key and event.kind == "unreachable":
            silent.setdefault(event.key.target, event)
        elif event.key and event.kind == "skipped" and (row or not anything_ran):
            silent.setdefault(f"{event.key.target} ({event.key.toolchain})", event)
        elif row and event.kind == "unchecked" and (row.answer == "reference" or is_unchecked(row)):
            silent.setdefault(f"the answer of {row.benchmark}", event)
    known, reported.silent = reported.silent, set(silent)
    return [
        f"{event.kind.upper()}: {name}: {event.detail}\nThis is not repeated while it lasts."
        for name, event in silent.items()
        if name not in known
    ]


def slowdowns(events: Sequence[Event], unjudged: dict[CellKey, int], lab: Lab) -> dict[CellKey, str]:
    """The cells that are slower than the last night left them. A change that came and went is no alert."""
    found = {}
    for cell, own in grouped(events, lambda event: event.cell).items():
        if cell is None or cell.key not in unjudged:
            continue
        series = cell.series
        steps = [event.change for event in own if event.change and event.change.found >= unjudged[cell.key]]
        steps = sorted(filter(series.in_todays_era, steps), key=lambda step: step.row)
        net = series.net_change(steps[0], steps[-1]) if steps else None
        if net and net.verdict == "slower":
            good, bad = (series.text("commit", row) for row in (net.previous, net.found))
            lines = [f"SLOWER: {cell.key}: {describe(series, net)}"]
            lines += map(describe_edit, series.edits_between(net.previous, net.found))
            if good and bad:
                lines += _blame(cell.key, Span(good, bad), lab)
            found[cell.key] = "\n".join(lines)
    return found


def new_answers(events: Sequence[Event], unjudged: dict[CellKey, int], lab: Lab) -> dict[CellKey, str]:
    """Reported once. The cells of one benchmark get the same words, so that the mail says it once."""
    found = {}
    words: dict[tuple[str, str], str] = {}  # by benchmark and parameters
    for event in events:
        key, row = event.key, event.row or 0
        if event.kind == "new answer" and key and key in unjudged and row >= unjudged[key]:
            if (key.benchmark, key.params) not in words:
                text = (
                    f"NEW ANSWER: {key.benchmark} ({key.params}): the reference target gave another answer "
                    "than before.\nCheck that the new one is right. This is not repeated."
                )
                words[key.benchmark, key.params] = "\n".join([text, *_blame(key, event.span, lab)])
            found[key] = words[key.benchmark, key.params]
    return found


def _blame(key: CellKey, span: Span | None, lab: Lab) -> list[str]:
    if span is None:
        return []
    suspects = span.suspects(lab.folder)
    lines = [describe_span(span, suspects)]
    if len(suspects.commits) == 1:
        lines.append(suspects.commits[0])
    if span.hashes and not suspects.other_branch:
        lines.append(bisect_hint(key, span))
    return lines
