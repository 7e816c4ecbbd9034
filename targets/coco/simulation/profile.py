"""From the processor's tally to a profile that follows calls."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from retrobench.harness.model.job import Profile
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


def profile_of(program: CocoProgram, tally: Tally, machine: "SimulatedMachine") -> Sequence[Profile]:
    routines: dict[str, list[int]] = {}
    lines: dict[str, list[int]] = {}
    for (routine, at), (cycles, runs, _) in tally.spent.items():
        name = program.labels.get(routine) or describe(program.labels, routine)
        for row in (
            routines.setdefault(name, [0, 0]),
            lines.setdefault(program.lines.get(at, f"${at:04X}"), [0, 0]),
        ):
            row[0] += cycles
            row[1] += runs
    columns = ("cycles", "instructions")
    return [Profile("routine", columns, routines), Profile("line", columns, lines)]
