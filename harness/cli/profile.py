"""`lab profile`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("profile", short_help="Show where a program spends its cycles.")
@click.argument("subject", metavar="BENCHMARK|FILE")
@options.targets_option
@options.variants_option
@options.toolchains_option
@options.set_option
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="Lines in each table.")
@options.lab_option
@options.results_option
def command(
    subject: str,
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    top: int,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Show where the timed part goes: by routine and line on the simulator, by function under QEMU.

    \b
    Examples:
      lab profile names -v tuned
      lab profile mnist -v integer-tuned -c ppc-gcc
      lab profile routine.asm
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.console import terminal
    from retrobench.harness.display.terminal.profile import show_profile
    from retrobench.harness.execution.plan import Selection
    from retrobench.harness.execution.profiling import profiles

    selection = Selection([subject], targets, variants, toolchains, settings, cwd=str(Path.cwd()))
    for title, tables in profiles(load_lab(lab_file, results), selection):
        show_profile(terminal(), title, tables, top)
