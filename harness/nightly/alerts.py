"""What a night has to tell, given what earlier nights have told."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from retrobench.harness.analysis import exact
from retrobench.harness.analysis.noisy import smallest
from retrobench.harness.analysis.series import SILENT, Series, SpeedChange
from retrobench.harness.display.formatting import bisect_hint, describe, describe_edit
from retrobench.harness.model.cell import CellKey
from retrobench.harness.results.row import Row
from retrobench.harness.system.files import replace_file
from retrobench.harness.system.git import short


class Reported(BaseModel):
    """Kept in the results folder from one night to the next."""

    judged: dict[str, int] = {}  # how many of each series' points
    silent: set[str] = set()  # targets, or their toolchains, that were reported as off

    @classmethod
    def load(cls, file: Path) -> Self:
        try:
            return cls.model_validate_json(file.read_bytes())
        except (FileNotFoundError, ValidationError):
            return cls()  # at worst, something is told twice

    def save(self, file: Path) -> None:
        replace_file(file, self.model_dump_json().encode())


def failures(rows: Sequence[Row], results: Path) -> Iterator[str]:
    """Wrong answers and failed cells are told every night."""
    for row in rows:
        if row.status not in ("ok", *SILENT):
            what = "WRONG ANSWER" if row.status == "mismatch" else row.status.upper()
            kept = f"\nThe files are in {results / row.artifacts}/." if row.artifacts else ""
            yield f"{what}: {row.key}: {row.detail}{kept}\n{bisect_hint(row.key)}"


def newly_silent(rows: Sequence[Row], history: dict[CellKey, Series], memory: Reported) -> list[str]:
    """A machine that is off is told once, and so is one that used to run and is now skipped."""
    silent: dict[str, Row] = {}
    for row in rows:
        series = history.get(row.key)
        used_to_run = series is not None and series.last_answer is not None
        if row.status == "unreachable":
            silent.setdefault(row.target, row)
        elif row.status == "skipped" and used_to_run:
            silent.setdefault(f"{row.target} ({row.toolchain})", row)
    told, memory.silent = memory.silent, set(silent)
    return [
        f"{row.status.upper()}: {name}: {row.detail.removeprefix(f'{row.target}: ')}\n"
        "This is not repeated while it lasts."
        for name, row in silent.items()
        if name not in told
    ]


def regression(series: Series, tonight: set[str], memory: Reported) -> str | None:
    """Is it slower than the last night left it? A change that came and went in between is no news."""
    name = shlex.join(series.key)
    earlier = sum(series.text("run_id", row) not in tonight for row in series.points)
    unjudged = set(series.points[min(memory.judged.get(name, earlier), earlier) :].tolist())
    memory.judged[name] = len(series.points)
    steps = [step for step in series.steps if step.found in unjudged]
    if not steps or (step := _net(series, steps)).verdict != "slower":
        return None
    lines = [f"SLOWER: {series.key}: {describe(series, step)}"]
    lines += [describe_edit(edit) for edit in series.edits if step.previous < edit.row <= step.found]
    good, bad = (series.text("commit", row).removesuffix("-dirty") for row in (step.previous, step.found))
    if good and bad != good:
        lines.append(bisect_hint(series.key, "--good", short(good), "--bad", short(bad)))
    return "\n".join(lines)


def _net(series: Series, steps: list[SpeedChange]) -> SpeedChange:
    first, last = steps[0], steps[-1]
    if first is last:
        return first
    if series.exact:
        verdict = exact.judge(series.columns.count(first.previous), series.columns.count(last.row))
    else:
        verdict = "slower" if last.after > first.before * (1 + smallest(same_binary=True)) else "same"
    return SpeedChange(first.previous, last.row, last.found, first.before, last.after, verdict)
