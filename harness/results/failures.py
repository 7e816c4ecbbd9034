"""Which failures still stand.

Only their clocks can order the rows that two clones recorded apart, and a clock can be wrong. So each row
names the failures that stood in its own clone, and an answer replaces only those.
"""

from collections.abc import Sequence
from typing import NamedTuple

from retrobench.harness.results.row import SILENT


class Attempt(NamedTuple):
    """The columns of a row that decide it."""

    sequence: int | None
    run_id: str
    status: str
    known_failures: str

    @property
    def name(self) -> str:
        return f"{self.run_id}/{self.sequence}"


def sequence_of(name: str) -> int:
    return int(name.rpartition("/")[2])


def standing_after(attempt: Attempt, standing: Sequence[str]) -> list[str]:
    """One cell's, by name. An answer from before `known_failures` was recorded replaces them all."""
    if attempt.status in SILENT:
        return list(standing)
    known = attempt.known_failures.split()
    left = [name for name in standing if known and name not in known]
    return left if attempt.status == "ok" else [*left, attempt.name]
