"""From the processor's tally to a profile that follows calls."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from retrobench.harness.model.profile import Profile, Site
from retrobench.targets.coco.program import CocoProgram, describe

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine
    from retrobench.targets.m6809.simulator.simulator import Simulator


class Tally:
    def __init__(self) -> None:
        self.spent: dict[tuple[int, int], Sequence[int]] = {}  # routine, instruction: cycles, runs, taken
        self.calls: dict[
            tuple[int, int, int], Sequence[int]
        ] = {}  # caller, site, callee: count, cycles, runs
        self.notes: Sequence[str] = ()

    def add(self, cpu: "Simulator") -> None:
        """Take over what the processor has tallied. It then stops tallying."""
        cpu.stop_following()
        _add(self.spent, cpu.spent)
        _add(self.calls, cpu.calls)
        cpu.spent, cpu.calls = {}, {}


def _add(totals: dict[Any, Sequence[int]], more: Mapping[Any, Sequence[int]]) -> None:
    for key, (first, second, third) in more.items():
        old = totals.get(key, (0, 0, 0))
        totals[key] = old[0] + first, old[1] + second, old[2] + third


def profile_of(program: CocoProgram, tally: Tally, machine: "SimulatedMachine") -> Profile:
    costs = {}
    for (routine, at), (cycles, runs, _taken) in tally.spent.items():
        place, _, source = program.lines.get(at, "").partition("  ")
        file, _, line = place.rpartition(":")
        name = program.labels.get(routine) or describe(program.labels, routine)
        costs[Site(at, name, file, int(line or 0), source)] = cycles, runs
    return Profile(("cycles", "instructions"), costs)
