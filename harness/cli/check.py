"""`lab check`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("check", short_help="Say whether each target is usable, and what to do if not.")
@options.targets_option
@options.lab_option
@options.results_option
@click.pass_context
def command(
    ctx: click.Context, targets: tuple[str, ...], lab_file: Path | None, results: Path | None
) -> None:
    """Walk through first contact with each target. Each failure comes with its remedy.

    A target that is attached elsewhere or not installed is skipped, unless -t names it.

    \b
    Example:
      lab check -t qemu-604e
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.checkup import check_target
    from retrobench.harness.display.terminal.console import terminal

    lab, console = load_lab(lab_file, results), terminal()
    usable = [check_target(console, lab, name, named=bool(targets)) for name in targets or lab.targets]
    lab.names("variant")  # reads every bench.toml, so that a fault in one shows here too
    ctx.exit(0 if all(usable) else 3)
