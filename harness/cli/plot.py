"""`lab plot`."""

from pathlib import Path

import click

from retrobench.harness.cli import options
from retrobench.harness.cli.report import set_filter_option


@click.command("plot", short_help="Write a benchmark's charts as an SVG file.")
@click.argument("benchmark")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The file to write, or - for standard output. [default: BENCHMARK.svg]",
)
@click.option(
    "--chart",
    type=click.Choice(("sweep", "speed", "size", "compilers", "history")),
    help="Which to draw. [default: sweep if there has been one, else speed]",
)
@options.targets_option
@options.variants_option
@options.toolchains_option
@set_filter_option
@options.lab_option
@options.results_option
@click.pass_context
def command(
    ctx: click.Context,
    benchmark: str,
    output: Path | None,
    chart: str | None,
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Draw BENCHMARK's latest results as the dashboard does, in an SVG file. Nothing is run.

    \b
    Example:
      lab run names -t coco-sim --set width=1,2,3
      lab plot names -t coco-sim -o widths.svg
    """
    from retrobench.harness.analysis.filtering import Filter
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.dashboard.plot import draw
    from retrobench.harness.display.report.model import build
    from retrobench.harness.errors import UsageError
    from retrobench.harness.results import load_results

    lab, name = load_lab(lab_file, results), Path(benchmark).name
    output = output or Path(f"{name}.svg")
    if str(output) != "-" and output.suffix.lower() != ".svg":
        ctx.fail(f"lab plot writes only SVG. Use: -o {output.with_suffix('.svg')}")
    report = build(lab, load_results(lab.results))
    sections = {section.name: section for section in report.sections}
    if name not in sections and (name in lab.benchmark_folders or not sections):
        raise UsageError(f"{name} has no results in {lab.results}. Make some with: lab run {name}")
    wanted = Filter([name], variants, targets, toolchains, settings)
    wanted.check([cell.key for cell in report.state.cells], lab.results)
    svg, titles = draw(sections[name], wanted, chart)
    with click.open_file(str(output), "wb") as file:
        file.write(svg.encode())
    if str(output) != "-":
        click.echo("\n".join([f"Wrote {output}:", *(f"  {title}" for title in titles)]))
