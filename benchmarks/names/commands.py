"""`lab names ...`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from retrobench import UsageError
from retrobench.harness.cli import options

if TYPE_CHECKING:
    from .settings import Settings

NAME = Path(__file__).parent.name
FILE = click.Path(dir_okay=False, path_type=Path)

one_set_option = click.option(
    "--set", "sets", multiple=True, metavar="KEY=VALUE", help="Set a parameter, as for `lab run names`."
)


@click.group()
def commands() -> None:
    """The language model from "Where the numbers live". `lab run names` runs it as a benchmark."""


@commands.command(short_help="Count the cycles at each width, beside the published prices.")
@click.option("-t", "--target", default="coco-sim", show_default=True, help="The CoCo that counts.")
@options.set_option
@options.lab_option
@options.results_option
@click.pass_context
def costs(
    ctx: click.Context, target: str, settings: tuple[str, ...], lab_file: Path | None, results: Path | None
) -> None:
    """Count the training's cycles at each width, beside the article's prices.

    \b
    Example:
      lab names costs --set width=1,3
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.config.params import parse_sets
    from retrobench.harness.display.terminal.console import terminal
    from retrobench.harness.display.terminal.progress import watching
    from retrobench.harness.execution.pipeline import execute, exit_status
    from retrobench.harness.execution.plan import Selection, plan

    from .costs import VARIANTS, show
    from .settings import MAX_WIDTH

    lab, console, wanted = load_lab(lab_file, results), terminal(), parse_sets(settings)
    if "task" in wanted or any(len(values) > 1 for key, values in wanted.items() if key != "width"):
        raise UsageError("The table is of training, by width. Leave out task, and give the others one value.")
    if "width" not in wanted:
        settings += tuple(f"width={width}" for width in range(1, MAX_WIDTH + 1))
    toolchain = lab.toolchains(target)[0].name
    cells = plan(lab, Selection([NAME], [target], VARIANTS, [toolchain], settings, cwd=str(Path.cwd())))
    with watching(console, cells) as watcher:
        rows = execute(lab, cells, watcher=watcher)
    console.print()
    show(console, cells, rows)
    for detail in dict.fromkeys(row.detail for row in rows if row.status != "ok"):
        console.print(detail)
    ctx.exit(exit_status(rows))


@commands.command(short_help="Show a trained model's names, draws and embeddings.")
@click.option("-o", "--output", type=FILE, help="The PNG. [default: embeddings.png in the results folder]")
@one_set_option
@options.lab_option
@options.results_option
def show(output: Path | None, sets: tuple[str, ...], lab_file: Path | None, results: Path | None) -> None:
    """Train the reference; print its names and their draws, and picture its embeddings.

    \b
    Example:
      lab names show --set temperature=2 -o embeddings.png
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.console import terminal

    from .picture import draw
    from .reference import trained
    from .show import show

    settings, console = _settings(sets), terminal()
    model = trained(settings)
    show(console, settings, model)
    output = output or load_lab(lab_file, results).results / "embeddings.png"
    output.parent.mkdir(parents=True, exist_ok=True)
    draw(settings.corpus, model).save(output, "PNG")
    console.print(f"\nThe embeddings are pictured in {output}", soft_wrap=True)


@commands.command(short_help="Write a demo for a CoCo on its own.")
@click.option("-o", "--output", type=FILE, default="NAMES.BIN", show_default=True, help="A .BIN, or a .DSK.")
@one_set_option
def demo(output: Path, sets: tuple[str, ...]) -> None:
    """Write a CoCo program that trains, waits for a key and prints the names.

    \b
    Example:
      lab names demo -o NAMES.BIN
    """
    from .demo import build, save

    save(build(_settings(sets)), output)
    click.echo(f'Wrote {output}. On a 32K CoCo, with the program on a disk as NAMES.BIN: LOADM"NAMES":EXEC')


def _settings(sets: tuple[str, ...]) -> "Settings":
    from retrobench.harness.config.benchmark import load_benchmark
    from retrobench.harness.config.params import parse_sets, sweep
    from retrobench.harness.model.spelling import pick

    from .settings import check

    benchmark, wanted = load_benchmark(Path(__file__).parent), parse_sets(sets)
    for key in wanted:
        pick("parameter", key, benchmark.config.params)
    first, *others = sweep(benchmark, wanted, Path.cwd(), Path.cwd())
    if others:
        raise UsageError("This command makes one model. Give each parameter one value.")
    return check(first.values)
