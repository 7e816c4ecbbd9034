"""The article's table of costs by width, with counted cycles beside its prices."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table

from retrobench.harness.execution.plan import Cell
from retrobench.harness.results.row import Row

from .settings import Settings, check

VARIANTS = ("plain", "tuned")

# From the article.
BUDGET = 180  # seconds
MULTIPLY_CYCLES = 133
MUL_CYCLES = 11
CLOCK_HZ = 894_886
CHARACTER_MULTIPLIES = 12_859_560


def parameters(settings: Settings) -> int:
    return settings.tokens * (3 * settings.width + 1)


def multiplies(settings: Settings) -> int:
    """A step uses each weight three times: to score, to share out the blame, and to update it."""
    return 3 * settings.tokens * settings.width * settings.steps


def price(count: int, cycles_each: int) -> str:
    return f"{count * cycles_each / CLOCK_HZ:,.0f} s"


def show(console: Console, cells: Sequence[Cell], rows: Sequence[Row]) -> None:
    table = Table(box=None, pad_edge=False, padding=(0, 1, 0, 0))
    headings = ["width", "parameters", "multiplies", "published\nprice"]
    headings += [heading for variant in VARIANTS for heading in (f"{variant}:\ncycles", "time")]
    for heading in headings:
        table.add_column(heading, justify="right")
    runs = {(cell.params, cell.variant): row for cell, row in zip(cells, rows, strict=True)}
    for params in sorted({cell.params for cell in cells}, key=lambda each: each.text):
        settings = check(params.values)
        count = multiplies(settings)
        facts = [
            str(settings.width),
            f"{parameters(settings):,}",
            f"{count:,}",
            price(count, MULTIPLY_CYCLES),
        ]
        table.add_row(*facts, *(text for variant in VARIANTS for text in _cost(runs[params, variant])))
    console.print(table)
    console.print(
        f"\nThe published price is for the multiplies alone, at {MULTIPLY_CYCLES} cycles each. "
        f"The cycles are the whole training's, {rows[0].timing} on {rows[0].target}. "
        f"* marks a time over the article's budget of {BUDGET} s.\n"
        f"The character model that the author rejected needs {CHARACTER_MULTIPLIES:,} multiplies "
        f"(published): {price(CHARACTER_MULTIPLIES, MUL_CYCLES)} at a bare MUL's {MUL_CYCLES} cycles, and "
        f"{price(CHARACTER_MULTIPLIES, MULTIPLY_CYCLES)} at {MULTIPLY_CYCLES}."
    )


def _cost(row: Row) -> tuple[str, str]:
    if row.status != "ok" or row.cycles is None or row.seconds is None:
        return row.status, ""
    return f"{row.cycles:,}", f"{row.seconds:,.1f} s" + ("*" if row.seconds > BUDGET else " ")
