"""`lab report`."""

from pathlib import Path

import click

from retrobench.harness.cli import options

set_filter_option = click.option(
    "--set", "settings", multiple=True, metavar="KEY=VALUE", help="Only cells with this value, or KEY=1,2,3."
)


@click.command("report", short_help="Sum up the results, and write the dashboard.")
@click.option(
    "--format",
    "form",
    type=click.Choice(("text", "markdown", "json")),
    default="text",
    help="What to print. [default: text]",
)
@click.option("-b", "--benchmark", "benchmarks", multiple=True, help="Only this benchmark; may be repeated.")
@options.targets_option
@options.variants_option
@options.toolchains_option
@set_filter_option
@options.lab_option
@options.results_option
def command(
    form: str,
    benchmarks: tuple[str, ...],
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Say whether every answer is right and what has changed, and write index.html into the results folder.

    Nothing is run and no machine is contacted. With a filter it prints only those cells' alerts and tables;
    the page always has them all.

    \b
    Example:
      lab report --format markdown -b names -t coco-sim > table.md
    """
    import gc

    gc.disable()  # a long history makes many objects and little garbage, and the process is about to end
    from retrobench.harness.analysis.filtering import Filter
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display import document
    from retrobench.harness.display.dashboard import PAGE, write_dashboard
    from retrobench.harness.display.report import data, text
    from retrobench.harness.display.terminal.console import terminal

    lab, wanted = load_lab(lab_file, results), Filter(benchmarks, variants, targets, toolchains, settings)
    report = write_dashboard(lab)
    wanted.check([cell.key for cell in report.state.cells], lab.results)
    if form == "json":
        click.echo(data.as_json(report, wanted))
    elif form == "markdown":
        click.echo(document.as_markdown(text.parts(report, wanted), "##" if wanted else "#"))
    else:
        console = terminal()
        document.show(console, text.parts(report, wanted))
        console.print(f"\nThe dashboard is {lab.results / PAGE}", soft_wrap=True)
