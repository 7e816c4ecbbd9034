"""Keeping the dashboard current through `lab run`, without making the run wait long for it."""

import contextlib
import html
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

import click

from retrobench.harness.analysis import stopped
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.dashboard import PAGE, replace_page, write_dashboard
from retrobench.harness.display.formatting import answer
from retrobench.harness.errors import LabError
from retrobench.harness.execution.plan import Cell
from retrobench.harness.results.row import Row

# Up to here the page takes under a second. It is about 10,000 rows.
MOST_BYTES = 5_000_000
LAB = (sys.executable, "-P", "-c", "from retrobench.harness.cli import main; main()")
MEANWHILE = """<!doctype html>
<meta charset="utf-8"><meta name="color-scheme" content="light dark"><meta http-equiv="refresh" content="1">
<title>{0} · retrobench</title>
<h1>{0}</h1>
<p>The whole page will follow in a moment. If it does not, make it with <code>lab report</code>.</p>
"""


@dataclass
class Attempt:
    """The run fills these in as it learns them."""

    cells: list[Cell] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)


@contextlib.contextmanager
def keeping_dashboard_current(lab: Lab) -> Iterator[Attempt]:
    """However the run ends, the page then shows its rows, or why it has none."""
    attempt = Attempt()
    try:
        with stopped.noting(lab, lambda: [cell.key for cell in attempt.cells]):
            yield attempt
    finally:
        try:
            if attempt.cells or (lab.results / PAGE).exists():
                _refresh(lab, attempt.rows)
        except (LabError, OSError) as error:
            click.echo(f"The dashboard could not be made: {error}", err=True)


def _refresh(lab: Lab, rows: list[Row]) -> None:
    """A long history's page is made by a process of its own. Meanwhile, a short one stands in for the old."""
    if sum(file.stat().st_size for file in lab.results.glob("*.csv")) <= MOST_BYTES:
        write_dashboard(lab)
        return
    tally = ", ".join(f"{count} {name}" for name, count in Counter(map(answer, rows)).items())
    with stopped.page_lock(lab.results):
        replace_page(
            lab.results, MEANWHILE.format(html.escape(f"The latest run: {tally or 'it did not finish'}"))
        )
    argv = [*LAB, "report", f"--results={lab.results}", *([f"--lab={lab.file}"] if lab.file else [])]
    nowhere = subprocess.DEVNULL
    subprocess.Popen(
        argv, cwd=lab.folder, stdin=nowhere, stdout=nowhere, stderr=nowhere, start_new_session=True
    )
