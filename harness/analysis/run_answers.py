"""Whether a run recorded a new answer from an `agree_with` target. A long history is seldom parsed for it."""

from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.config.lab import Lab
from retrobench.harness.results import read_results
from retrobench.harness.results.row import Row


def with_new_answers(lab: Lab, rows: Sequence[Row]) -> list[Row]:
    """Those of a run's recorded rows that are the first to be held to a new answer."""
    found = []
    for name in dict.fromkeys(row.benchmark for row in rows):
        held = [row for row in rows if row.benchmark == name and row.reference_sha256]
        if held and lab.benchmark(name).config.agree_with and not _as_before(lab.results, held):
            found += _by_the_history(lab, held)
    return found


def _as_before(results: Path, rows: Sequence[Row]) -> bool:
    """A glance at each cell's line before this run. Where it cannot be found, the history must tell."""
    data = (results / f"{rows[0].benchmark}.csv").read_bytes()
    end = max(data.find(f",{rows[0].run_id},".encode()), 0)
    for row in rows:
        start = data.rfind(f",{','.join(row.key)},".encode(), 0, end)
        line = data[start : data.find(b"\n", start)] if start >= 0 else b""
        if b",ok," not in line or row.reference_sha256.encode() not in line:
            return False
    return True


def _by_the_history(lab: Lab, rows: Sequence[Row]) -> list[Row]:
    from retrobench.harness.analysis.answers import new_answers  # these import pandas
    from retrobench.harness.analysis.scope import scope_of
    from retrobench.harness.analysis.series import analyse
    from retrobench.harness.results import frame

    history = analyse(frame.of(read_results(lab.results, rows[0].benchmark)))
    changes = new_answers(scope_of(lab, history), history)
    return [
        row
        for row in rows
        if any(history[0].text("run_id", each.row) == row.run_id for each in changes.get(row.key, ()))
    ]
