"""Figures and verdicts, spelled the same way everywhere."""

from retrobench.harness.config.bench_file import Published
from retrobench.harness.results.row import Row


def figure(value: float | None) -> str:
    """Whole with commas from 100 up; three significant digits below."""
    if value is None:
        return ""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def answer(row: Row) -> str:
    if row.status != "ok":
        return row.status
    return "bit-exact" if row.bit_exact else "in tolerance"


def per_op(total: int | None, row: Row) -> float | None:
    return total / row.ops if total is not None and row.ops else None


def ratio(row: Row | None, other: Row | None) -> str:
    if row and other and row.ops_per_sec and other.ops_per_sec:
        return f"{figure(row.ops_per_sec / other.ops_per_sec)}x"
    return ""


def published_figures(published: Published, unit: str) -> str:
    parts = (
        published.ops_per_sec and f"{figure(published.ops_per_sec)} {unit}s a second",
        published.cycles_per_op and f"{figure(published.cycles_per_op)} cycles each",
        published.ratio and f"{published.ratio:g}x",
        published.accuracy and f"{published.accuracy:.1%} accuracy",
    )
    return ", ".join(part for part in parts if part)
