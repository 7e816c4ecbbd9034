"""`lab tune`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("tune", short_help="Search for the compiler flags that make one cell fastest.")
@options.benchmarks_argument
@options.targets_option
@options.variants_option
@options.toolchains_option
@options.set_option
@click.option(
    "--budget",
    metavar="BUILDS",
    type=click.IntRange(2),
    default=100,
    show_default=True,
    help="Make at most this many builds.",
)
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@options.lab_option
@options.results_option
def command(
    benchmarks: tuple[str, ...],
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    budget: int,
    as_json: bool,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Search a C compiler's flags for the fastest build that still gives the right answer.

    Give as much of BENCHMARK, -v, -t and -c as it takes to choose one cell. Nothing is recorded or edited:
    it prints the lines to paste into lab.toml.

    \b
    Example:
      lab tune names -t qemu-604e -c ppc-gcc -v c
    """
    from retrobench.harness.analysis.tune import tune
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.tune import following, show_json, show_tuned
    from retrobench.harness.execution.plan import Selection, plan

    lab = load_lab(lab_file, results)
    selection = Selection(benchmarks, targets, variants, toolchains, settings, cwd=str(Path.cwd()))
    cell = options.one_cell(plan(lab, selection))
    with following(cell, budget) as report:
        tuned = tune(lab, cell, budget, report)
    (show_json if as_json else show_tuned)(cell, tuned)
