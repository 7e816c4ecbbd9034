"""Running a cell at one commit, and judging that commit good or bad."""

import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from retrobench.harness.analysis import own_history
from retrobench.harness.analysis.answers import have_the_same_values
from retrobench.harness.analysis.comparison import Side, compare
from retrobench.harness.analysis.series import Measure, analyse
from retrobench.harness.analysis.state import UNCOMPARED
from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.config.toml import read_toml
from retrobench.harness.errors import Unreachable, UsageError
from retrobench.harness.execution.plan import Cell
from retrobench.harness.execution.scratch_tree import ScratchTree
from retrobench.harness.results import load_results, read_results
from retrobench.harness.results.row import SILENT, Row
from retrobench.harness.system import process
from retrobench.harness.system.git import short

Judgement = Literal["good", "bad", "cannot be judged"]

RUNS = 3  # of a noisy cell at each commit: the fewest whose median ignores one disturbed run
PYTHON = (sys.executable, "-P")  # -P: never import from the current folder, which may be an old commit


class Untestable(UsageError):
    """The cell cannot even be tried at this commit."""


@dataclass(frozen=True)
class Search:
    copy: ScratchTree  # its scratch folder also holds a results folder for each commit
    benchmark: Path
    arguments: list[str]  # for `lab run`
    cwd: Path
    failure: str | None = None  # the bad commit's status, in a search for a wrong answer
    measure: Measure = "seconds"
    good: Side | None = None  # the runs at the good end, in a search for lost speed
    limit: float = 0  # a cost above this is bad, in a search for lost speed
    outputs: dict[str, Judgement] = field(default_factory=dict)  # those of the two ends, by hash

    def run(self, commit: str) -> Side:
        """Run the cell once more at this commit, and return all its runs there."""
        rows = self.rows_from(commit, self.arguments, self.copy.scratch / commit)
        if len(rows) > 1:
            raise Untestable(f"The cell is {len(rows)} cells at {short(commit)}.")
        if rows[-1].status in SILENT:
            raise Unreachable(f"{rows[-1].target}: {rows[-1].detail}")
        return self.runs_at(commit)

    def check_out(self, commit: str) -> Path:
        """Returns the benchmark's bench.toml at this commit."""
        self.copy.check_out(commit)
        bench_file = self.benchmark / "bench.toml"
        if not self.copy.place_of(bench_file).exists():
            raise Untestable(f"{short(commit)} has no {bench_file.relative_to(self.copy.top)}.")
        return self.copy.place_of(bench_file)

    def rows_from(self, commit: str, arguments: Sequence[str], folder: Path) -> list[Row]:
        """The rows that one `lab run` at this commit adds to the folder. There is at least one."""
        self.check_out(commit)
        env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        main = own_history.TODAYS_MAIN
        if BUNDLED.parent == self.copy.top:  # the harness is part of this history, and may be the culprit
            main, env["PYTHONPATH"] = own_history.install(self.copy.tree, self.copy.scratch / "site")
        start = f"import pkgutil; pkgutil.resolve_name({main!r})()"
        argv = [
            *PYTHON,
            "-c",
            start,
            "run",
            *arguments,
            f"--lab={self.copy.lab_file()}",
            f"--results={folder}",
        ]
        known = len(read_results(folder))
        done = process.run_patiently(argv, cwd=self.cwd, env=env, stderr=subprocess.PIPE)
        rows = read_results(folder)[known:]
        if not rows:
            said = done.stderr.decode(errors="replace").strip()
            raise Untestable(f"The cell does not run at {short(commit)}: {said}")
        return rows

    def runs_at(self, commit: str) -> Side:
        series = analyse(load_results(self.copy.scratch / commit))[0]
        return Side(series, series.rows.tolist())

    def judge(self, commit: str) -> Judgement:
        try:
            side = self.run(commit)
            while (
                not self.failure and side.text("status") == "ok" and not side.exact and len(side.rows) < RUNS
            ):
                side = self.run(commit)
        except Untestable:
            return "cannot be judged"
        status = side.text("status")
        if self.failure == "build-failed":
            return "bad" if status == "build-failed" else "good"
        if self.failure == "mismatch" and side.row.answer in UNCOMPARED:
            return self.outputs.get(side.text("output_sha256"), "cannot be judged")
        if self.failure and status != "build-failed":
            return "good" if status == "ok" else "bad"
        if status != "ok" or not self.good or not side.cost(self.measure) > 0:
            return "cannot be judged"
        change = compare(self.good, side)
        if change.new_unit or change.new_emulator:
            return "cannot be judged"
        return "bad" if side.cost(self.measure) > self.limit else "good"


@dataclass(frozen=True)
class AnswerSearch:
    """It asks each commit's own reference, since the cell may have had another name or parameters there."""

    search: Search
    cell: Cell
    settings: list[str]

    def row_at(self, commit: str) -> Row | None:
        """One that was held to that commit's right answer."""
        try:
            bench = read_toml(self.search.check_out(commit))
        except UsageError:
            return None
        known = [each for each in self.settings if each.partition("=")[0] in bench.get("params", {})]
        cell, folder = self.cell, self.search.copy.scratch / "answers"
        target = str(bench.get("agree_with", cell.target))
        whole = [cell.benchmark.name, "-t", target, *(f"--set={each}" for each in known)]
        own = [cell.benchmark.name, *names_of(cell), *(f"--set={each}" for each in known)]
        for arguments in (own, whole):
            with suppress(Untestable):
                for row in self.search.rows_from(commit, arguments, folder):
                    if row.status == "unreachable":
                        raise Unreachable(f"{row.target}: {row.detail}")
                    if row.reference_sha256:
                        return row
        return None

    def judge(self, good: Row, commit: str) -> Judgement:
        return against(good, self.row_at(commit))


def against(good: Row, row: Row | None) -> Judgement:
    """Another value of a parameter is another question."""
    if row is None:
        return "cannot be judged"
    if row.reference_sha256 == good.reference_sha256:
        return "good"
    return "bad" if have_the_same_values(good.params, row.params) else "cannot be judged"


def names_of(cell: Cell) -> list[str]:
    return ["-v", cell.variant, "-t", cell.target, "-c", cell.toolchain]
