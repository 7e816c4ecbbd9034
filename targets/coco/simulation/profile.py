"""From the processor's tally to a profile that follows calls."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from operator import add
from typing import TYPE_CHECKING, Any

from retrobench.harness.model.profile import Calls, Profile, Site
from retrobench.targets.coco.program import CocoProgram, describe
from retrobench.targets.coco.simulation.debugging import instruction_at

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine
    from retrobench.targets.m6809.simulator.simulator import Simulator


class Tally:
    """`spent` and `calls` are as the processor keeps them."""

    def __init__(self) -> None:
        self.spent: dict[tuple[int, int], Sequence[int]] = {}
        self.calls: dict[tuple[int, int, int], Sequence[int]] = {}
        self.notes: Sequence[str] = ()

    def add(self, cpu: "Simulator") -> None:
        """Take over what the processor has tallied. It then stops tallying."""
        cpu.stop_following()
        _add(self.spent, cpu.spent)
        _add(self.calls, cpu.calls)
        cpu.spent, cpu.calls = {}, {}


def _add(totals: dict[Any, Sequence[int]], more: Mapping[Any, Sequence[int]]) -> None:
    for key, figures in more.items():
        totals[key] = list(map(add, totals[key], figures)) if key in totals else figures


def profile_of(program: CocoProgram, tally: Tally, machine: "SimulatedMachine") -> Profile:
    @cache
    def name(routine: int) -> str:
        return program.labels.get(routine) or describe(program.labels, routine)

    def site(routine: int, at: int) -> Site:
        file, line = program.instructions.get(at, ("", 0))
        source = program.lines.get(at, "").partition("  ")[2]
        return Site(at, name(routine), str(file), line, source, instruction_at(machine, at))

    costs = {site(*key): (cycles, runs) for key, (cycles, runs, _) in tally.spent.items()}
    totals = Counter({name(program.timed_entry): sum(cycles for cycles, _ in costs.values())})
    calls = []
    for (caller, at, callee), (count, cycles, instructions, outermost) in tally.calls.items():
        calls.append(Calls(site(caller, at), site(callee, callee), count, (cycles, instructions)))
        totals[name(callee)] += outermost
    return Profile(("cycles", "instructions"), costs, calls, totals=totals, notes=tally.notes)
