"""What `lab mnist train` shows."""

from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from retrobench.harness.display.formatting import answer
from retrobench.harness.results.row import Row

from . import training
from .dataset import Digits
from .network import Network
from .quantised import quantise


def training_progress(console: Console, digits: Digits, test: Digits, epochs: int, seed: int) -> Network:
    """Train under a progress bar, with the accuracy after each epoch."""
    batches = training.batches_per_epoch(digits)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:
        bar = progress.add_task(f"Training on {len(digits):,} images", total=epochs * batches)
        for step, trained in enumerate(training.train(digits, epochs, seed), 1):
            progress.advance(bar)
            if step % batches == 0:
                accuracy = test.accuracy(trained.scores(test.pixels))
                console.print(f"epoch {step // batches:2}/{epochs}: test accuracy {accuracy:.2%}")
    return trained


def accuracies(console: Console, trained: Network, test: Digits, rows: list[Row]) -> None:
    table = Table("arithmetic", "where", "accuracy", "against numpy", box=None, pad_edge=False)
    for name, model in (("float32", trained), ("integer, simulated", quantise(trained))):
        table.add_row(name, "numpy", f"{test.accuracy(model.scores(test.pixels)):.2%}")
    for row in rows:
        accuracy = "" if row.accuracy is None else f"{row.accuracy:.2%}"
        table.add_row("integer, on target", f"{row.target} ({row.toolchain})", accuracy, answer(row))
    console.print(f"\nOn {len(test):,} test images:", table)
    for row in rows:
        if row.status != "ok":
            console.print(f"{row.target} ({row.toolchain}): {row.detail}")
