"""`lab time`."""

from pathlib import Path
from typing import Any

import click

from retrobench.harness.cli.options import lab_option, results_option

EXISTING = click.Path(exists=True, dir_okay=False, path_type=Path)
WRITTEN = click.Path(dir_okay=False, path_type=Path)


@click.command(short_help="Count the cycles of a 6809 or 6309 program on a CoCo target.")
@click.argument("file", type=EXISTING)
@click.option("-t", "--target", default="coco-sim", show_default=True, help="Any CoCo target.")
@click.option(
    "-c", "--toolchain", default="", help="What builds a source file. [default: the target's first]"
)
@click.option("-D", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a symbol for the source.")
@click.option("-I", "include_dirs", multiple=True, metavar="DIR", help="Also look here for included files.")
@click.option("--symbols", type=EXISTING, help="A map, listing or symbol dump with a binary's labels.")
@click.option(
    "--call",
    "calls",
    multiple=True,
    metavar="LABEL",
    help="Start here. Repeat it to call other routines first: the last one is timed.",
)
@click.option("--until", metavar="LABEL|ADDR", help="Stop before the instruction here.")
@click.option(
    "--keys", default="", metavar="TEXT", help=r"Type this when the program looks for keys. \n is ENTER."
)
@click.option(
    "--peek",
    multiple=True,
    metavar="PLACE:LEN",
    help="Read memory afterwards: a label or hex, and a decimal length.",
)
@click.option("--watch", multiple=True, metavar="PLACE:LEN", help="Report each write to this memory.")
@click.option("--trace", type=WRITTEN, help="Write a line for each instruction.")
@click.option("--screen", type=WRITTEN, help="Save the screen as a PNG.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=180,
    show_default=True,
    metavar="SECONDS",
    help="Of a real CoCo's time: the default allows 160 million cycles at 0.89 MHz.",
)
@lab_option
@results_option
def time(as_json: bool, lab_file: Path | None, results: Path | None, **options: Any) -> None:
    """Run a DECB binary or a source, and count until it returns, meets SWI, idles or waits for a key.

    \b
    Example:
      lab time sieve.bin -t coco-sim --peek 3F00:16 --json
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.targets.coco.commands.timing import TimeOptions, as_json_text, as_text, time_file

    timed, error = time_file(load_lab(lab_file, results), TimeOptions(**options))
    click.echo(as_json_text(timed) if as_json else as_text(timed))
    for note in timed.notes:
        click.echo(note, err=True)
    if error:
        raise error
    if timed.cycles is None or timed.stop in ("crash", "timeout"):
        raise click.exceptions.Exit(1)
