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
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and nothing else.")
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
    as_json: bool,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Compare OLD with NEW: two runs, commits, variants, toolchains or targets.

    With neither, each cell's latest run is compared with the one before; with OLD alone, with that run or
    commit. The exit status is 1 for a wrong answer, or if the new run or commit is slower.

    \b
    Examples:
      lab compare
      lab compare HEAD~3 HEAD
      lab compare gcc clang -b mnist
    """
    import json

    from retrobench.harness.analysis import pairing
    from retrobench.harness.analysis.comparison import compare
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal import comparison as table
    from retrobench.harness.display.terminal.console import terminal

    lab, names = load_lab(lab_file, results), [name for name in (old, new) if name]
    if by and not names:
        ctx.fail(f"--by {by} needs names. Write: lab compare --by {by} OLD NEW")
    chosen = pairing.chosen_series(
        lab.results, benchmark=benchmarks, target=targets, variant=variants, toolchain=toolchains
    )
    if names:
        kind = by or pairing.kind_of(chosen, names, lab.folder)
        pairs = pairing.named_pairs(chosen, kind, names, lab.folder)
    else:
        kind, pairs = "run", pairing.latest_pairs(chosen)
    comparisons = [compare(*pair) for pair in pairs]
    if names and not comparisons:
        ctx.fail(f"No cell has results for both {old} and {new or 'a later run'}. Run them with: lab run")
    if as_json:
        click.echo(json.dumps([table.as_json(each) for each in comparisons], indent=2))
    elif comparisons:
        table.show(terminal(), comparisons)
    else:
        click.echo("No cell has run twice yet, so there is nothing to compare. Repeat: lab run")
    bad = ("wrong", "slower") if kind in pairing.OVER_TIME else ("wrong",)
    ctx.exit(any(each.verdict in bad for each in comparisons))
