"""The tables and messages that close a run."""

import socket
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.formatting import answer, figure, per_op, published_figures, ratio
from retrobench.harness.display.rows import baseline_among, grouped, peer
from retrobench.harness.results.row import Row

HARMLESS = ("ok", "skipped")
UNTRIED = ("skipped", "unreachable")


def show_closing(console: Console, lab: Lab, rows: Sequence[Row]) -> None:
    tried = [row for row in rows if row.status not in UNTRIED]
    for name, own in grouped(tried, lambda row: row.benchmark).items():
        _show_benchmark(console, lab.benchmark(name).config, own)
    console.print()
    remarks = sorted((row for row in rows if row.detail), key=lambda row: row.status not in HARMLESS)
    for alike in grouped(remarks, lambda row: (row.target, row.status, row.detail)).values():
        _show_detail(console, lab.results, alike)
    counts = ", ".join(f"{count} {status}" for status, count in Counter(row.status for row in rows).items())
    console.print(f"{counts}. The rows are in {lab.results}.", soft_wrap=True)


def _show_benchmark(console: Console, config: BenchFile, rows: list[Row]) -> None:
    for params, alike in grouped(rows, lambda row: row.params).items():
        console.print(f"\n{alike[0].benchmark}: {params}".removesuffix(": default"), style="bold")
        on_host = [row for row in alike if row.timing == "measured" and row.machine == socket.gethostname()]
        for target, own in grouped(alike, lambda row: row.target).items():
            timed = next((row for row in own if row.timing), None)
            timing = f"{timed.timing}; an op is one {timed.unit}" if timed else "not timed"
            console.print(f"\n{target} ({own[0].machine}): {timing}", style="cyan")
            console.print(_table(own, _columns(config, own, on_host)))
    units = {row.unit for row in rows}
    published = [each for each in config.published if (each.unit or config.unit) in units]
    if published:
        console.print("\npublished, not from this lab", style="cyan")
    for each in published:
        console.print(f"{each.label}: {published_figures(each, each.unit or config.unit)}", soft_wrap=True)


def _columns(config: BenchFile, rows: list[Row], on_host: list[Row]) -> dict[str, Callable[[Row], str]]:
    baseline = baseline_among(rows, config.baseline)

    def counted_cycles(row: Row) -> str:
        return figure(row.cycles) if row.samples == 1 and row.timing != "modelled" and row.ops != 1 else ""

    def modelled_instructions(row: Row) -> str:
        return figure(per_op(row.instructions, row)) if row.timing == "modelled" else ""

    def host_speed_up(row: Row) -> str:
        unlike = row.timing == "modelled" and row.detail  # it says what was left out of the count
        return "" if row in on_host or unlike else ratio(peer(on_host, row.variant, row), row)

    return {
        "ops a\nsecond": lambda row: figure(row.ops_per_sec),
        "cycles\nin all": counted_cycles,
        "cycles\nan op": lambda row: figure(per_op(row.cycles, row)),
        "instr.\nan op": modelled_instructions,
        "accu-\nracy": lambda row: "" if row.accuracy is None else f"{row.accuracy:.1%}",
        f"speed-up\nover {baseline}": lambda row: ratio(row, peer(rows, baseline, row)),
        "host\nspeed-up": host_speed_up,
    }


def _table(rows: list[Row], columns: dict[str, Callable[[Row], str]]) -> Table:
    """Leaves out the columns that no row fills."""
    filled = {title: cell for title, cell in columns.items() if any(map(cell, rows))}
    table = Table(box=None, pad_edge=False, collapse_padding=True)
    for title in ("variant", "toolchain", "answer", *filled):
        table.add_column(title, justify="right" if title in filled else "left", overflow="fold")
    for row in rows:
        verdict = Text(answer(row), "green" if row.status == "ok" else "bold red")
        table.add_row(row.variant, row.toolchain, verdict, *(cell(row) for cell in filled.values()))
    return table


def _show_detail(console: Console, results: Path, rows: list[Row]) -> None:
    """Say it once, however many cells it applies to."""
    row = rows[0]
    toolchains = ", ".join(dict.fromkeys(each.toolchain for each in rows))
    subject = str(row.key) if len(rows) == 1 else f"{len(rows)} cells on {row.target} ({toolchains})"
    status = "" if row.status == "ok" else f", {row.status}"
    style = "dim" if row.status in HARMLESS else "red"
    console.print(f"{subject}{status}: {row.detail}", style=style, soft_wrap=True)
    if row.status != "ok" and row.artifacts:
        kept = "Both are in" if row.status == "mismatch" else "The log and any output are in"
        console.print(f"{kept} {results / row.artifacts}/.", soft_wrap=True)
