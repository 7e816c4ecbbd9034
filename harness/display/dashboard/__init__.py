"""The dashboard: one HTML file in the results folder. Nothing heavy is imported until it is written."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from retrobench.harness.analysis import stopped
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import LabError
from retrobench.harness.execution.plan import Cell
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


@contextlib.contextmanager
def keeping_dashboard_current(lab: Lab) -> Iterator[list[Cell]]:
    """Around `lab run`, which adds the cells that it is about to run to the list.

    However the run ends, the page then shows its rows, or why it has none.
    """
    cells: list[Cell] = []
    try:
        with stopped.noting(lab.results, (cell.key for cell in cells)):
            yield cells
    finally:
        if cells or (lab.results / PAGE).exists():
            try:
                write_dashboard(lab)
            except (LabError, OSError) as error:
                click.echo(f"The dashboard is not complete: {error}", err=True)
