"""`lab compare`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("compare", short_help="Compare two runs, commits, variants, toolchains or targets.")
@click.argument("old", required=False)
@click.argument("new", required=False)
@click.option(
    "--by",
    type=click.Choice(["run", "commit", "variant", "toolchain", "target"]),
    help="What OLD and NEW are, where a name could be either.",
)
@click.option("-b", "--benchmark", "benchmarks", multiple=True, help="Only this benchmark; may be repeated.")
@options.targets_option
@options.variants_option
@options.toolchains_option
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
    by: str | None,
    benchmarks: tuple[str, ...],
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    form: str,
    as_json: bool,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Compare OLD with NEW: two runs, commits, variants, toolchains or targets.

    With neither, each cell's latest run is compared with the one before; with OLD alone, with that run or
    commit. The exit status is 1 for a wrong answer, or if the new run or commit is slower, and 2 if
    there is nothing to compare.

    \b
    Examples:
      lab compare
      lab compare HEAD~3 HEAD
      lab compare gcc clang -b mnist
    """
    from retrobench.harness.analysis.comparison import compare, exit_status
    from retrobench.harness.analysis.filtering import Filter
    from retrobench.harness.analysis.pairing import recorded_pairs
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.comparison import print_comparisons

    lab, names = load_lab(lab_file, results), [name for name in (old, new) if name]
    if by and not names:
        ctx.fail(f"--by {by} needs names. Write: lab compare --by {by} OLD NEW")
    pairs, over_time = recorded_pairs(lab, names, by, Filter(benchmarks, variants, targets, toolchains))
    comparisons = [compare(*pair) for pair in pairs]
    print_comparisons(comparisons, "json" if as_json else form)
    ctx.exit(exit_status(comparisons, over_time))
