"""`lab time`."""

from pathlib import Path

import click

from retrobench.harness.cli.options import lab_option, results_option


@click.command(short_help="Count the cycles of a 6809 program on a CoCo target.")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-t", "--target", default="coco-sim", show_default=True, help="Any CoCo target.")
@click.option(
    "-c", "--toolchain", default="", help="The assembler for a source file. [default: the target's first]"
)
@click.option(
    "--peek",
    multiple=True,
    metavar="ADDR:LEN",
    help="Read memory afterwards: hex or a label, and a decimal length.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
@click.option(
    "--screen", type=click.Path(dir_okay=False, path_type=Path), help="Save the text screen as a PNG."
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=180,
    show_default=True,
    metavar="SECONDS",
    help="Of a real CoCo's time: the default allows 160 million cycles.",
)
@lab_option
@results_option
def time(
    file: Path,
    target: str,
    toolchain: str,
    peek: tuple[str, ...],
    as_json: bool,
    screen: Path | None,
    timeout: float,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Run a DECB binary or an assembly source, and count from its first instruction to its RTS inclusive.

    \b
    Example:
      lab time sieve.bin -t coco-sim --peek 3F00:16 --json
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.targets.coco.commands.timing import as_json_text, as_text, time_file

    timed = time_file(load_lab(lab_file, results), target, toolchain, file, peek, screen, timeout)
    click.echo(as_json_text(timed) if as_json else as_text(timed))
    for note in timed.notes:
        click.echo(note, err=True)
    if timed.cycles is None:
        raise click.exceptions.Exit(1)
