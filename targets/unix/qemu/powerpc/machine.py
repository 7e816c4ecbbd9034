"""The processor, its memory and its clock."""

from typing import Any

from .blocks import Blocks
from .memory import AddressSpace


class PowerMachine:
    def __init__(self, core: Any, hertz: int, pace: int = 1) -> None:
        self.core = core  # compiled from core/machine.py
        self.memory = AddressSpace()
        core.set_memory(self.memory.bytes, self.memory.pages, self.memory.touched)
        self.state: memoryview = core.registers()
        self.r = self.state.cast("I")
        self.blocks = Blocks(core, self.memory)
        self.hertz, self._pace = max(1, hertz // pace), pace  # to a program on a slow processor, clocks race
        self.clock_uses = 0  # while timed
        self.slept = self.slept_while_timed = 0  # nanoseconds

    def note_change(self, start: int, size: int) -> None:
        """These pages have gone, or have other rights."""
        self.blocks.recheck(start, size)
        self.core.empty_data_cache()

    def sleep(self, nanoseconds: int) -> None:
        self.slept += nanoseconds
        if self.core.is_timing():
            self.slept_while_timed += nanoseconds

    def cycles(self) -> int:
        return int(self.core.clock())

    def time_base_cycles(self) -> int:
        self.clock_uses += bool(self.core.is_timing())
        return self.cycles() * self._pace

    def cpu_nanoseconds(self) -> int:
        """The program's clock follows its own cycles, so it reads the same in every run."""
        self.clock_uses += bool(self.core.is_timing())
        return self.cycles() * 10**9 // self.hertz

    def nanoseconds(self) -> int:
        return self.cpu_nanoseconds() + self.slept
