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
@click.option(
    "--by",
    type=click.Choice(["function", "line", "instruction"]),
    multiple=True,
    help="The table to show. Left out: function and line.",
)
@click.option(
    "--callgrind",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write one cell's profile for KCachegrind.",
)
@click.option("--top", type=click.IntRange(1), default=20, show_default=True, help="Lines in each table.")
@options.lab_option
@options.results_option
def command(
    subject: str,
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    by: tuple[str, ...],
    callgrind: Path | None,
    top: int,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Show where the timed part goes, by function, line or instruction; on the 604e, also why.

    \b
    Examples:
      lab profile names -v tuned
      lab profile mnist -v integer-tuned -c ppc-gcc --by instruction
      lab profile routine.asm --callgrind callgrind.out
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.callgrind import write_callgrind
    from retrobench.harness.display.terminal.console import terminal
    from retrobench.harness.display.terminal.profile import show_profile
    from retrobench.harness.execution.plan import Selection
    from retrobench.harness.execution.profiling import profiles

    selection = Selection([subject], targets, variants, toolchains, settings, cwd=str(Path.cwd()))
    for title, profile in profiles(load_lab(lab_file, results), selection, only_one=callgrind is not None):
        show_profile(terminal(), title, profile, by, top)
        if callgrind:
            write_callgrind(callgrind, title, profile)
