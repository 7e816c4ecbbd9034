"""All that a report says, whatever its form."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pandas as pd

from retrobench.harness.analysis.series import analyse
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.dashboard.cells import Cell, Machine, row_at, survey
from retrobench.harness.display.dashboard.news import News, gather
from retrobench.harness.display.dashboard.sections import Section, sections
from retrobench.harness.display.dashboard.verdict import Reply, headline, replies
from retrobench.harness.results.row import Row


@dataclass(frozen=True)
class Report:
    lab: Lab
    frame: pd.DataFrame
    made_at: datetime
    latest: Row | None
    headline: Reply
    replies: dict[str, Reply]  # by question
    news: list[News]
    machines: list[Machine]
    skipped: list[str]  # the targets that have never been run here
    cells: list[Cell]  # in order of number
    sections: list[Section]


def build(lab: Lab, frame: pd.DataFrame) -> Report:
    now = datetime.now(UTC).replace(microsecond=0)
    history = analyse(frame, now)
    cells, machines = survey(history)
    news = gather(cells, lab.folder)
    return Report(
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
