"""What `lab tune` prints. Progress goes to standard error, and the result to standard output."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from retrobench.harness.analysis.tune import Standing, Tuned
from retrobench.harness.display.formatting import counted
from retrobench.harness.execution.plan import Cell

REJECTED = {
    "mismatch": "gave a wrong answer",
    "crashed": "crashed",
    "timeout": "ran too long",
    "build-failed": "did not build",
}


@contextmanager
def following(cell: Cell, budget: int) -> Iterator[Callable[[Standing], None]]:
    """A line for each new leader, and in a terminal a bar as well."""
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    columns = (BarColumn(20), MofNCompleteColumn(), TextColumn("builds"), TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, disable=not sys.stderr.isatty()) as progress:
        console.print(f"Tuning {cell}, in at most {budget:,} builds.")
        bar = progress.add_task("", total=budget)
        last = Standing(0, [], 1)

        def report(standing: Standing) -> None:
            nonlocal last
            progress.update(bar, completed=standing.builds)
            if standing.flags != last.flags:
                added = " ".join(flag for flag in standing.flags if flag not in last.flags)
                dropped = " ".join(flag for flag in last.flags if flag not in standing.flags)
                change = f" with {added}" * bool(added) + f" without {dropped}" * bool(dropped)
                console.print(f"{standing.builds:>4} builds: {standing.speedup:.3f}x{change}")
            last = standing

        yield report


def show_tuned(cell: Cell, tuned: Tuned) -> None:
    if tuned.flags:
        sure = ""
        if tuned.interval:
            sure = f" ({tuned.interval[0]:.2f} to {tuned.interval[1]:.2f}, with 95% confidence)"
        click.echo(f"{cell} runs {tuned.speedup:.3f} times as fast{sure}, by {tuned.measure}.")
        click.echo(f"Its answer is {'the reference' if tuned.answer == 'reference' else tuned.answer}.")
    else:
        click.echo(f"No flags made {cell} surely faster, by {tuned.measure}. Keep those that it has.")
    usual = " ".join(tuned.usual_flags)
    if tuned.usual_speedup:
        click.echo(f"For comparison, {usual} gives {tuned.usual_speedup:.3f}.")
    rejected = [f"{count:,} {REJECTED[status]}" for status, count in tuned.rejected.items()]
    click.echo(
        f"It took {counted(tuned.builds, 'build')}{', of which ' * bool(rejected)}{', '.join(rejected)}."
    )
    if cell.recipe.flags:
        click.echo(f"The variant's own flags come later, and so win: {' '.join(cell.recipe.flags)}")
    if tuned.flags:
        name = cell.toolchain
        name = name if name.replace("-", "_").isidentifier() and name.isascii() else _toml(name)
        click.echo(f"\n# For lab.toml. Every benchmark built with {name} will get these flags.")
        click.echo(f"[toolchains.{name}]\nflags = {_toml([*cell.tools.flags, *tuned.flags])}")


def show_json(cell: Cell, tuned: Tuned) -> None:
    click.echo(json.dumps(asdict(tuned) | cell.key._asdict(), indent=2))


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)
