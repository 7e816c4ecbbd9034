"""`lab compare`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from retrobench.harness.cli import options

if TYPE_CHECKING:
    from retrobench.harness.analysis.comparison import Comparison
    from retrobench.harness.analysis.gaps import Gap
    from retrobench.harness.config.lab import Lab
    from retrobench.harness.execution.plan import Selection


@click.command("compare", short_help="Compare two runs, commits, variants, toolchains or targets.")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--run", is_flag=True, help="Measure the working tree against revision OLD now. [default OLD: HEAD]"
)
@click.option(
    "--by",
    type=click.Choice(["run", "commit", "variant", "toolchain", "target"]),
    help="What OLD and NEW are, where a name could be either.",
)
@click.option("-b", "--benchmark", "benchmarks", multiple=True, help="Only this benchmark; may be repeated.")
@options.targets_option
@options.variants_option
@options.toolchains_option
@options.set_option
@click.option(
    "--format",
    "form",
    type=click.Choice(("text", "markdown", "json")),
    default="text",
    help="What to print. [default: text]",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format json.")
@options.lab_option
@options.results_option
@click.pass_context
def command(
    ctx: click.Context,
    old: str | None,
    new: str | None,
    run: bool,
    by: str | None,
    benchmarks: tuple[str, ...],
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    form: str,
    as_json: bool,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Compare OLD with NEW: two runs, commits, variants, toolchains or targets.

    With --run, the working tree is measured against a revision, and nothing is recorded. Otherwise the
    results are read: with no names, each cell's latest run is compared with the one before; with OLD alone,
    with that run or commit. The exit status is 1 for a wrong answer, or if the new run or commit is slower,
    and 2 if there is nothing to compare.

    \b
    Examples:
      lab compare --run -t qemu-604e
      lab compare
      lab compare HEAD~3 HEAD
      lab compare gcc clang -b mnist
    """
    from retrobench.harness.analysis.comparison import compare, with_followers_marked
    from retrobench.harness.analysis.filtering import Filter
    from retrobench.harness.analysis.pairing import recorded_pairs
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.execution.plan import Selection

    lab, names = load_lab(lab_file, results), [name for name in (old, new) if name]
    if by and not names:
        ctx.fail(f"--by {by} needs names. Write: lab compare --by {by} OLD NEW")
    if run and (new or by):
        ctx.fail("--run compares the working tree with one revision. Write: lab compare --run REVISION")
    if settings and not run:
        ctx.fail("--set chooses what to measure. Add --run, or leave it out.")
    form = "json" if as_json else form
    if run:
        selection = Selection(benchmarks, targets, variants, toolchains, settings, cwd=str(Path.cwd()))
        ctx.exit(_measure_and_compare(lab, selection, old or "HEAD", form))
    pairs, over_time, gaps = recorded_pairs(lab, names, by, Filter(benchmarks, variants, targets, toolchains))
    ctx.exit(_conclude(with_followers_marked(lab, [compare(*pair) for pair in pairs]), gaps, form, over_time))


def _measure_and_compare(lab: "Lab", selection: "Selection", revision: str, form: str) -> int:
    from retrobench.harness.analysis.comparison import compare_rows
    from retrobench.harness.analysis.gaps import Gap, at_revision, in_rows, of_lone_reference
    from retrobench.harness.execution.plan import plan
    from retrobench.harness.execution.revision import measure_beside

    old, new, unmeasured, lone, remarks = measure_beside(
        lab, plan(lab, selection), revision, selection.settings
    )
    gaps = list(in_rows([*new, *(row for row in old if row.status == "unreachable")]))
    gaps += [Gap(2, text) for text in unmeasured]
    gaps += [*map(of_lone_reference, lone), *(Gap(0, text) for text in remarks)]
    gaps += at_revision(old, new, revision)
    return _conclude(compare_rows(old, new), gaps, form)


def _conclude(comparisons: "list[Comparison]", gaps: "list[Gap]", form: str, over_time: bool = True) -> int:
    from retrobench.harness.analysis.comparison import exit_status
    from retrobench.harness.display.comparison import print_comparisons

    print_comparisons(comparisons, form, gaps)
    return exit_status(comparisons, over_time, gaps)
