"""The dashboard: one HTML file in the results folder. Nothing heavy is imported until it is written."""

from __future__ import annotations

import contextlib
import re
from pathlib import Path
from typing import TYPE_CHECKING

from retrobench.harness.analysis import stopped
from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.results import load_results
from retrobench.harness.system.files import replace_file

if TYPE_CHECKING:
    from retrobench.harness.display.report.model import LabReport

PAGE = "index.html"
MARK = b" retrobench</title>"  # every page of ours has it
GREEN = re.compile(r'<title>.*?( · retrobench</title>.*?)<h1><span class="good">.*?</h1>', re.DOTALL)
UNFINISHED = (
    r"<title>A run has not finished\1<h1>A run has not finished</h1>"
    '<p class="notice">All that follows is from before it. If it was killed, run <code>lab report</code>.</p>'
)


def replace_page(results: Path, text: str) -> None:
    page = results / PAGE
    old = page.read_bytes() if page.exists() else b""
    if old and MARK not in old:
        raise UsageError(f"{page} is not a dashboard, so it was left alone. Move it, or the results folder.")
    replace_file(page, text.encode(errors="replace"))


def withdraw_pass(results: Path) -> None:
    """As a run begins, since one that is killed cannot replace the page."""
    if not (results / PAGE).exists():
        return
    with contextlib.suppress(OSError, UsageError), stopped.page_lock(results):
        text = (results / PAGE).read_text(errors="replace", encoding="utf-8")
        if '<h1><span class="good">' in text:
            replace_page(results, GREEN.sub(UNFINISHED, text, count=1))


def write_dashboard(lab: Lab) -> LabReport:
    """A reader sees the old page or the new, never a part. If the rows cannot be read, the page says so."""
    from retrobench.harness.display.dashboard.page import as_page
    from retrobench.harness.display.report.model import build
    from retrobench.harness.results import frame

    def write(report: LabReport) -> LabReport:
        replace_page(lab.results, as_page(report))
        return report

    lab.results.mkdir(parents=True, exist_ok=True)
    with stopped.page_lock(lab.results):
        try:
            rows = load_results(lab.results)
        except LabError as error:
            write(build(lab, frame.of([]), unreadable=str(error)))
            raise
        return write(build(lab, rows))
