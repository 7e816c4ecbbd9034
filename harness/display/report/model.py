"""All that a report says, whatever its form."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from retrobench.harness.analysis import stopped
from retrobench.harness.analysis.events import Event, events_of
from retrobench.harness.analysis.scope import scope_of
from retrobench.harness.analysis.series import analyse
from retrobench.harness.analysis.state import LabState, survey
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.report.notices import Notice, notices
from retrobench.harness.display.report.sections import Section, sections
from retrobench.harness.display.report.verdict import VerdictLine, answers, headline
from retrobench.harness.results.row import Row


@dataclass(frozen=True)
class LabReport:
    lab: Lab
    frame: pd.DataFrame
    made_at: datetime
    state: LabState
    events: list[Event]
    headline: VerdictLine
    answers: dict[str, VerdictLine]  # by question
    notices: list[Notice]
    sections: list[Section]

    @property
    def basis(self) -> list[Row]:
        """The latest answers that the verdict rests on, in the order of their recording."""
        cells = sorted(self.state.cells, key=lambda cell: cell.position)
        return [cell.row for cell in cells if cell.counts]

    @property
    def skipped(self) -> list[str]:
        """The targets that have never been run here."""
        running = {machine.target for machine in self.state.machines}
        skips = [key for key, row in self.state.unanswered.items() if row]
        return sorted({key.target for key in (*self.state.excused, *skips)} - running)


def build(lab: Lab, frame: pd.DataFrame, unreadable: str = "") -> LabReport:
    """`unreadable` says why the frame lacks the lab's rows."""
    now = datetime.now(UTC)
    history = analyse(frame, now)
    state = survey(scope_of(lab, history), history)
    events = events_of(state, stopped.load(lab.results))
    if unreadable:
        events = [Event("error", "bad", subject="the report", detail=unreadable)]
    worth_saying = [event for event in events if history or event.kind != "not run"]
    listed = notices(worth_saying, lab.folder, [series.key for series in history])
    return LabReport(
        lab=lab,
        frame=frame,
        made_at=now,
        state=state,
        events=events,
        headline=headline(state, events),
        answers=answers(state, events, listed),
        notices=listed,
        sections=sections(state),
    )
