"""`lab list`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("list", short_help="Show the benchmarks, their variants and the targets.")
@options.lab_option
@options.results_option
def command(lab_file: Path | None, results: Path | None) -> None:
    """Show the lab's targets, and each benchmark with its parameters and variants. Nothing is contacted.

    \b
    Example:
      lab list --lab lab.toml
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.console import terminal
    from retrobench.harness.display.terminal.inventory import show_inventory

    if not show_inventory(terminal(), load_lab(lab_file, results)):
        raise click.exceptions.Exit(2)
