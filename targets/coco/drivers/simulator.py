"""The target `coco-sim`."""

from collections.abc import Iterator, Mapping, Sequence

from retrobench.harness.model.job import Address, Finding, Profile, Request
from retrobench.harness.model.settings import TargetSettings, Toolchain
from retrobench.targets.coco.contract import NTSC_HZ
from retrobench.targets.coco.drivers.base import CocoDriver
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.simulation import profile
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from retrobench.targets.m6809.simulator.tree import Step


class SimulatedDriver(CocoDriver[TargetSettings]):
    timing = "counted"
    parallel = True
    loads_anywhere = True

    def __init__(self, name: str, settings: TargetSettings) -> None:
        super().__init__(name, settings)
        self._machine = SimulatedMachine(settings.clock_mhz * 1e6 if settings.clock_mhz else NTSC_HZ)

    @property
    def machine(self) -> str:
        return "simulated MC6809"

    @property
    def opened(self) -> SimulatedMachine:
        return self._machine

    def check(self, toolchains: Sequence[Toolchain]) -> Iterator[Finding]:
        yield Finding("simulator", True, "built in")
        for toolchain in toolchains:
            reason = self.missing(toolchain)
            yield Finding(toolchain.name, not reason, reason or "ready")

    def close(self) -> None:
        self._machine.cpu.stop()

    def load(self, program: CocoProgram, memory: Mapping[Address, bytes]) -> Sequence[str]:
        notes = super().load(program, memory)
        self._machine.cpu.labels = program.labels
        return notes

    def profile(self, program: CocoProgram, request: Request) -> Sequence[Profile]:
        return profile.tables(program, self.tally(program, request), self._machine.cpu.routines)

    def tally(self, program: CocoProgram, request: Request) -> Mapping[Step, int]:
        """How often each instruction of the timed part runs."""
        self.set_up(program, request)
        self._machine.cpu.start_tally()
        self.timed(program, request)
        return self._machine.cpu.end_tally()
