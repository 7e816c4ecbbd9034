"""`lab report`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("report", short_help="Sum up the results, and write the dashboard.")
@click.option(
    "--format",
    "form",
    type=click.Choice(("text", "markdown", "json")),
    default="text",
    help="What to print. [default: text]",
)
@options.lab_option
@options.results_option
def command(form: str, lab_file: Path | None, results: Path | None) -> None:
    """Say whether every answer is right and what has changed, and write index.html into the results folder.

    The page stands alone: it needs no network and no server. Nothing is run and no machine is contacted.

    \b
    Example:
      lab report --format markdown > report.md
    """
    import gc

    gc.disable()  # a long history makes many objects and little garbage, and the process is about to end
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.dashboard import print_report

    print_report(load_lab(lab_file, results), form)
