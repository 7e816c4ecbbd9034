"""`lab bisect`."""

from contextlib import closing
from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("bisect", short_help="Find the commit that made one cell wrong or slow.")
@options.benchmarks_argument
@click.option(
    "--good", metavar="COMMIT", help="A commit where the cell passed. [default: as the results show]"
)
@click.option("--bad", metavar="COMMIT", default="HEAD", help="Where it is wrong or slow. [default: HEAD]")
@options.targets_option
@options.variants_option
@options.toolchains_option
@options.set_option
@options.lab_option
@options.results_option
def command(
    benchmarks: tuple[str, ...],
    good: str | None,
    bad: str,
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Find the commit that made one cell wrong or, if it is still right, slow.

    With agree_with, it first finds the commit that changed the reference's answer, if one did.

    Give as much of BENCHMARK, -v, -t and -c as it takes to choose one cell. The search runs in a work tree
    of its own, so your checkout and results stay as they are.

    \b
    Example:
      lab bisect names -v tuned -t coco-sim --good HEAD~20
    """
    from retrobench.harness.analysis.bisect import bisect
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.bisect import show_fact
    from retrobench.harness.execution.plan import Selection, plan

    lab = load_lab(lab_file, results)
    cells = plan(lab, Selection(benchmarks, targets, variants, toolchains, settings, cwd=str(Path.cwd())))
    with closing(bisect(lab, options.one_cell(cells), list(settings), good, bad)) as facts:
        for fact in facts:
            show_fact(fact)
