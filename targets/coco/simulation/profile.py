"""From how often each instruction ran to the tables of `lab profile`."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence

from retrobench.harness.model.job import Profile
from retrobench.targets.coco.program import CocoProgram, describe
from retrobench.targets.m6809.simulator.tree import Step


def tables(program: CocoProgram, tally: Mapping[Step, int], routines: Iterable[int]) -> Sequence[Profile]:
    """A routine reaches from an address that was called up to the next. Each table sums to the whole run."""
    starts = sorted({min(step.address for step in tally), *routines})
    names = [program.labels.get(start) or describe(program.labels, start) for start in starts]

    def routine(step: Step) -> str:
        return names[bisect_right(starts, step.address) - 1]

    def line(step: Step) -> str:
        return program.lines.get(step.address) or f"${step.address:04X}  {step.opcode.mnemonic}"

    return [_table("routine", routine, tally), _table("line", line, tally)]


def _table(place: str, name: Callable[[Step], str], tally: Mapping[Step, int]) -> Profile:
    counts: dict[str, list[int]] = {}
    for step, times in tally.items():
        row = counts.setdefault(name(step), [0, 0])
        row[0] += step.cycles * times
        row[1] += times
    return Profile(place, ("cycles", "instructions"), counts)
