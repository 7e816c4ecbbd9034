"""The tables and messages that close a run."""

import shlex
import socket
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from retrobench.harness.analysis.filtering import params_order, values_of
from retrobench.harness.analysis.run_answers import with_new_answers
from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.lab import Lab
from retrobench.harness.display.formatting import figure, per_op, published_figures, published_in, ratio
from retrobench.harness.display.rows import baseline_among, grouped, peer
from retrobench.harness.execution.pipeline import lone_references
from retrobench.harness.results.row import SILENT, Row

HARMLESS = ("ok", "skipped")
NOT_A_PASS = ("reference", "unchecked")
LEAST_NEEDED = ("peak\nmemory", "cycles\nin all", "data\nbytes", "instr.\nan op")  # for a narrow terminal

TableColumns = dict[str, Callable[[Row], str]]  # by title


def show_closing(console: Console, lab: Lab, rows: Sequence[Row]) -> None:
    tried = [row for row in rows if row.status not in SILENT]
    for name, own in grouped(tried, lambda row: row.benchmark).items():
        _show_benchmark(console, lab.benchmark(name).config, own)
    console.print()
    remarks = sorted((row for row in rows if row.detail), key=lambda row: row.status not in HARMLESS)
    for alike in grouped(remarks, lambda row: (row.target, row.status, row.detail)).values():
        _show_detail(console, lab.results, alike)
    for row in lone_references(rows)[:1]:
        console.print(
            f"{row.key} is the reference, and no cell was compared with it, so its answer is unchecked. "
            "Run a second target or toolchain, or give bench.toml an expected file.",
            style="yellow",
            soft_wrap=True,
        )
    for name, params in dict.fromkeys((row.benchmark, row.params) for row in with_new_answers(lab, rows)):
        console.print(
            f"New answer: {name} ({params}): the reference target gave another answer than before. "
            "Check that the new one is right. `lab report` says when it changed.",
            style="bold red",
            soft_wrap=True,
        )
    states = Counter(map(_state, rows))
    counts = ", ".join(f"{count} {state}" for state, count in states.items())
    console.print(f"{counts}. The rows are in {lab.results}.", soft_wrap=True)


def _state(row: Row) -> str:
    if row.is_untimed:
        return "with no speed"
    return str(row.answer) if row.answer in NOT_A_PASS else row.status


def _show_benchmark(console: Console, config: BenchFile, rows: list[Row]) -> None:
    """One table for each target. The parameters that were swept are its first columns."""
    settings = [values_of(row.params) for row in rows]
    swept = [key for key in sorted(config.params) if len({each.get(key) for each in settings}) > 1]
    fixed = [f"{key}={shlex.quote(value)}" for key, value in settings[0].items() if key not in swept]
    console.print(f"\n{rows[0].benchmark}: {' '.join(fixed)}".removesuffix(": "), style="bold")
    on_host = [row for row in rows if row.timing == "measured" and row.machine == socket.gethostname()]
    for target, own in grouped(
        sorted(rows, key=lambda row: params_order(row.params)), lambda row: row.target
    ).items():
        timing = next((row.timing for row in own if row.timing), None)
        units = " or ".join(dict.fromkeys(row.unit for row in own if row.timing))
        kind = f"{timing}; an op is one {units}" if timing else "not timed"
        console.print(f"\n{target} ({own[0].machine}): {kind}", style="cyan")
        console.print(_table(console, own, swept, _figures(config, own, on_host)))
        if any(row.metrics and row.timing != "measured" for row in own):
            console.print(
                "Its self-reported figures are in the rows. Under an emulator they are no machine's speed."
            )
    published = published_in({row.unit for row in rows if row.unit}, config)
    if published:
        console.print("\npublished, not from this lab", style="cyan")
    for each in published:
        console.print(f"{each.label}: {published_figures(each)}", soft_wrap=True)


def _figures(config: BenchFile, rows: list[Row], on_host: list[Row]) -> TableColumns:
    baseline = baseline_among(rows, config.baseline)
    here, there = (grouped(each, lambda row: row.params) for each in (rows, on_host))

    def counted_cycles(row: Row) -> str:
        return figure(row.cycles) if row.samples == 1 and row.timing != "modelled" and row.ops != 1 else ""

    def modelled_instructions(row: Row) -> str:
        return figure(per_op(row.instructions, row)) if row.timing == "modelled" else ""

    def host_speed_up(row: Row) -> str:
        unlike = row.timing == "modelled" and row.detail  # it says what was left out of the count
        hosts = there.get(row.params, [])
        return "" if row in hosts or unlike else ratio(peer(hosts, row.variant, row), row)

    def metric(name: str) -> Callable[[Row], str]:
        return lambda row: values_of(row.metrics).get(name, "") if row.timing == "measured" else ""

    return {
        "ops a\nsecond": lambda row: figure(row.ops_per_sec),
        "cycles\nin all": counted_cycles,
        "cycles\nan op": lambda row: figure(per_op(row.cycles, row)),
        "instr.\nan op": modelled_instructions,
        "accu-\nracy": lambda row: "" if row.accuracy is None else f"{row.accuracy:.1%}",
        f"speed-up\nover\n{baseline}": lambda row: ratio(row, peer(here[row.params], baseline, row)),
        "host\nspeed-up": host_speed_up,
        "code\nbytes": lambda row: _size(row.code_bytes),
        "data\nbytes": lambda row: _size(row.data_bytes),
        "peak\nmemory": lambda row: _size(row.peak_memory_bytes),
        **{f"{name}\nself-reported": metric(name) for name in config.metrics},
    }


def _size(count: int | None) -> str:
    return "" if count is None else f"{count:,}"


def _table(console: Console, rows: list[Row], swept: list[str], figures: TableColumns) -> Table:
    """Leaves out the columns that no row fills, and the least needed ones where the terminal is narrow."""
    texts = {title: list(map(text_of, rows)) for title, text_of in figures.items()}
    for left_out in range(len(LEAST_NEEDED) + 1):
        shown = [title for title in texts if any(texts[title]) and title not in LEAST_NEEDED[:left_out]]
        table = Table(box=None, pad_edge=False, collapse_padding=True)
        for title in (*swept, "variant", "toolchain", "answer", *shown):
            table.add_column(title, justify="right" if title in shown else "left", overflow="fold")
        for number, row in enumerate(rows):
            setting = [values_of(row.params).get(key, "default") for key in swept]
            table.add_row(
                *setting, row.variant, row.built_by, _verdict(row), *(texts[each][number] for each in shown)
            )
        if (
            not console.is_terminal
            or console.measure(table, options=console.options.update_width(1000)).maximum <= console.width
        ):
            break
    return table


def _verdict(row: Row) -> Text:
    if row.status != "ok":
        return Text(row.status, "bold red")
    return Text(str(row.answer), "yellow" if row.answer in NOT_A_PASS else "green")


def _show_detail(console: Console, results: Path, rows: list[Row]) -> None:
    """Say it once, however many cells it applies to."""
    row = rows[0]
    toolchains = ", ".join(dict.fromkeys(each.toolchain for each in rows))
    subject = str(row.key) if len(rows) == 1 else f"{len(rows)} cells on {row.target} ({toolchains})"
    status = "" if row.status == "ok" else f", {row.status}"
    style = "dim" if row.status in HARMLESS else "red"
    console.print(f"{subject}{status}: {row.detail}", style=style, soft_wrap=True)
    if row.status != "ok" and row.artifacts:
        kept = "Both are in" if row.status == "mismatch" and row.reference_sha256 else "Its files are in"
        console.print(f"{kept} {results / row.artifacts}/.", soft_wrap=True)
