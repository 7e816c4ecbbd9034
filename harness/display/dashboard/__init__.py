"""`lab report`: what the rows say, as a page, as text, as Markdown and as JSON."""

import click

from retrobench.harness.config.lab import Lab
from retrobench.harness.display.dashboard.page import as_page
from retrobench.harness.display.report.data import as_json
from retrobench.harness.display.report.model import LabReport, build
from retrobench.harness.display.report.text import as_markdown, show
from retrobench.harness.display.terminal.console import terminal
from retrobench.harness.results import load_results
from retrobench.harness.system.files import replace_file

PAGE = "index.html"


def write_dashboard(lab: Lab) -> LabReport:
    """Write the page into the results folder. A reader sees the old one or the new, never a part."""
    report = build(lab, load_results(lab.results))
    lab.results.mkdir(parents=True, exist_ok=True)
    replace_file(lab.results / PAGE, as_page(report).encode(errors="replace"))
    return report


def print_report(lab: Lab, form: str) -> None:
    report = write_dashboard(lab)
    if form == "json":
        click.echo(as_json(report))
    elif form == "markdown":
        click.echo(as_markdown(report))
    else:
        console = terminal()
        show(console, report)
        console.print(f"\nThe dashboard is {lab.results / PAGE}", soft_wrap=True)
