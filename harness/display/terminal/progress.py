"""A run's progress: a live display in a terminal, else one plain line for each cell."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

from retrobench.harness.display.formatting import figure
from retrobench.harness.execution.pipeline import Watcher
from retrobench.harness.execution.plan import Cell
from retrobench.harness.results.row import Row


@contextmanager
def watching(console: Console, cells: list[Cell]) -> Iterator[Watcher]:
    if not console.is_terminal:
        yield _Lines(console, cells)
        return
    columns = (
        BarColumn(20),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
    )
    with Progress(*columns, console=console, transient=True, refresh_per_second=4) as progress:
        yield _Bars(progress, [cell for cell in cells if not cell.obstacle])


class _Lines(Watcher):
    def __init__(self, console: Console, cells: list[Cell]) -> None:
        self.console = console
        jobs = {(cell.benchmark, cell.params) for cell in cells}
        self.swept = len(jobs) > len({cell.benchmark for cell in cells})

    def finished(self, cell: Cell, row: Row) -> None:
        if row.status != "skipped":
            speed = f", {figure(row.ops_per_sec)} {row.unit}s/s, {row.timing}" if row.ops_per_sec else ""
            params = f" with {row.params}" if self.swept else ""
            self.console.print(f"{row.key}{params}: {row.answer or row.status}{speed}", soft_wrap=True)


class _Bars(Watcher):
    """One bar for each target."""

    def __init__(self, progress: Progress, cells: list[Cell]) -> None:
        self.progress = progress
        targets = [cell.target for cell in cells]
        self.bars: dict[str, TaskID] = {
            name: progress.add_task(f"{name}: waiting", total=targets.count(name), start=False)
            for name in dict.fromkeys(targets)
        }

    def working(self, cell: Cell, stage: str) -> None:
        self.progress.start_task(self.bars[cell.target])
        text = f"{cell.target}: {cell.benchmark.name}/{cell.variant} ({cell.toolchain}), {stage}"
        self.progress.update(self.bars[cell.target], description=text)

    def finished(self, cell: Cell, row: Row) -> None:
        if not cell.obstacle:
            self.progress.update(self.bars[cell.target], advance=1, description=cell.target)
