"""All that a report says, whatever its form."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from retrobench.harness.analysis.series import analyse
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.report.cells import CellState, MachineState, row_at, survey
from retrobench.harness.display.report.notices import Notice, gather
from retrobench.harness.display.report.sections import Section, sections
from retrobench.harness.display.report.verdict import Statement, headline, replies
from retrobench.harness.results.row import Row


@dataclass(frozen=True)
class LabReport:
    lab: Lab
    frame: pd.DataFrame
    made_at: datetime
    latest: Row | None
    headline: Statement
    replies: dict[str, Statement]  # by question
    news: list[Notice]
    machines: list[MachineState]
    skipped: list[str]  # the targets that have never been run here
    cells: list[CellState]  # in order of number
    sections: list[Section]


def build(lab: Lab, frame: pd.DataFrame) -> LabReport:
    now = datetime.now(UTC).replace(microsecond=0)
    history = analyse(frame, now)
    cells, machines = survey(history)
    news = gather(cells, lab.folder)
    return LabReport(
        lab=lab,
        frame=frame,
        made_at=now,
        latest=None if frame.empty else row_at(frame, -1),
        headline=headline(machines, news),
        replies=replies(machines, news),
        news=news,
        machines=machines,
        skipped=sorted({each.key.target for each in history} - {each.target for each in machines}),
        cells=cells,
        sections=sections(lab, cells),
    )
