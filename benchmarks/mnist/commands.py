"""`lab mnist`."""

import os
import shlex
from pathlib import Path

import click

from retrobench.harness.cli import options

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist"


@click.group()
def commands() -> None:
    """The digit reader's own commands."""


@commands.command(short_help="Train and quantise the network, and check it on a target.")
@click.argument("folder", required=False, type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    default="mnist-weights.npz",
    show_default=True,
    help="The weights file to write.",
)
@click.option(
    "--epochs", type=click.IntRange(1, 1000), default=15, show_default=True, help="Passes over the set."
)
@click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="For the start and the order."
)
@click.option("--mirror", default=MIRROR, metavar="URL", show_default=True, help="Where to download from.")
@click.option(
    "-t",
    "--target",
    "targets",
    multiple=True,
    default=["host"],
    show_default=True,
    metavar="TARGET",
    help="Where to check the result; may be repeated.",
)
@options.lab_option
@options.results_option
@click.pass_context
def train(
    ctx: click.Context,
    folder: Path | None,
    output: Path,
    epochs: int,
    seed: int,
    mirror: str,
    targets: tuple[str, ...],
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Train on the four MNIST files in FOLDER, or without FOLDER download them (11 MB, once).

    It then compares the accuracy in floating point, in simulated integers and on each target.

    \b
    Example:
      lab mnist train ~/mnist -o mine.npz -t host -t qemu-604e
    """
    # Before numpy loads. On matrices this small, more threads only wait for each other, and change the bits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from retrobench import UsageError
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.console import terminal
    from retrobench.harness.execution.pipeline import execute, exit_status
    from retrobench.harness.execution.plan import Selection, plan

    from . import dataset, download, network, show

    lab, console = load_lab(lab_file, results), terminal()
    plan(lab, Selection(["mnist"], targets))  # a mistake should show before the wait, not after it
    if not output.parent.is_dir():
        raise UsageError(f"{output}: there is no folder {output.parent}. Make it, or choose another place.")
    folder = folder or download.full_set(mirror)
    test = dataset.load(folder, "t10k")
    trained = show.training_progress(console, dataset.load(folder, "train"), test, epochs, seed)
    network.save(trained, output)
    console.print(f"Wrote {output}. Use it with: lab run mnist --set weights={shlex.quote(str(output))}")

    settings = [f"data={folder.absolute()}", f"weights={output.absolute()}", f"images={len(test)}"]
    cells = plan(lab, Selection(["mnist"], targets, ["integer-tuned"], settings=settings))
    with console.status(f"Running on {', '.join(targets)}"):
        rows = execute(lab, cells)
    show.accuracies(console, trained, test, rows)
    ctx.exit(exit_status(rows))
