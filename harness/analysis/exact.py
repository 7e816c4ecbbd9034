"""Comparing exact counts, where one more cycle is a change."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Verdict = Literal["same", "faster", "slower", "inconclusive"]


class Count(NamedTuple):
    """One row's counts. What the row lacks is 0."""

    ops: int
    cycles: int
    instructions: int
    cycles_error: int


def judge(old: Count, new: Count) -> Verdict:
    """Cycles decide, and instructions where the cycles agree. Whole numbers keep it exact."""
    more = 0
    if old.cycles and new.cycles:
        more = new.cycles * old.ops - old.cycles * new.ops
        if abs(more) <= max(new.cycles_error * old.ops, old.cycles_error * new.ops):
            more = 0
    if not more and old.instructions and new.instructions:
        more = new.instructions * old.ops - old.instructions * new.ops
    return "slower" if more > 0 else "faster" if more < 0 else "same"


def changes(counts: Sequence[Count]) -> list[tuple[int, int]]:
    """Each change as (old, new). `old` is where the level began, so nothing creeps in under an allowance."""
    found, level = [], 0
    for index, count in enumerate(counts):
        if count != counts[level] and judge(counts[level], count) != "same":
            found.append((level, index))
            level = index
    return found
