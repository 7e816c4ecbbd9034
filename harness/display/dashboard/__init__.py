"""The dashboard: one HTML file in the results folder. Nothing heavy is imported until it is written."""

from __future__ import annotations

from typing import TYPE_CHECKING

from retrobench.harness.analysis import stopped
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import LabError
from retrobench.harness.results import load_results
from retrobench.harness.system.files import replace_file

if TYPE_CHECKING:
    from retrobench.harness.display.report.model import LabReport

PAGE = "index.html"


def write_dashboard(lab: Lab) -> LabReport:
    """A reader sees the old page or the new, never a part. If the rows cannot be read, the page says so."""
    from retrobench.harness.display.dashboard.page import as_page
    from retrobench.harness.display.report.model import build
    from retrobench.harness.results import frame

    def write(report: LabReport) -> LabReport:
        replace_file(lab.results / PAGE, as_page(report).encode(errors="replace"))
        return report

    lab.results.mkdir(parents=True, exist_ok=True)
    with stopped.page_lock(lab.results):
        try:
            rows = load_results(lab.results)
        except LabError as error:
            write(build(lab, frame.of([]), unreadable=str(error)))
            raise
        return write(build(lab, rows))
