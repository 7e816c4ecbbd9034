"""Telling that a program has come to rest."""

from typing import TYPE_CHECKING

from retrobench.targets.coco.simulation import basic

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

LONGEST_WINDOW = 256  # looks
TIGHT = 200  # cycles between calls of POLCAT, in a loop that does little else
SEED_PERIOD = 0x10000  # such calls, after which a 16-bit counter is back where it was
PATIENCE = 70_000  # such calls: more than a 16-bit countdown makes


class IdleWatch:
    """A program is idle once the machine is back in a state that it was in before.

    Each look is compared with one earlier look, which is replaced after 1, 2, 4, ... looks, as in Brent's
    way of finding a cycle. The windows start again from 1, so that a long run is not slow to notice its end.
    """

    def __init__(self, machine: "SimulatedMachine") -> None:
        self.cpu, self.hardware = machine.cpu, machine.hardware
        self.since = 0  # the count of instructions at the earlier look
        self._window = self._looks_left = 1
        self._registers: object = None  # these four as they were then
        self._memory: object = None
        self._phase, self._timer = (0, 0), b""

    def repeats(self) -> bool:
        cpu, hardware = self.cpu, self.hardware
        registers = cpu.state()
        if registers == self._registers and self._time_repeats() and self._memory == self._all_memory():
            return True
        self._looks_left -= 1
        if not self._looks_left:
            self._window = self._looks_left = self._window * 2 if self._window < LONGEST_WINDOW else 1
            self.since, self._registers, self._memory = cpu.instructions, registers, self._all_memory()
            self._phase, self._timer = hardware.phase(), cpu.dump(basic.TIMER, 2)
        return False

    def _all_memory(self) -> object:
        return self.cpu.changes(), self.hardware.settings(), self.hardware.typed

    def _time_repeats(self) -> bool:
        """Or it cannot matter."""
        cpu, hardware = self.cpu, self.hardware
        if hardware.keyboard_seen >= self.since and hardware.typed < hardware.key_count:
            return False
        if cpu.clock_seen >= self.since and cpu.dump(basic.TIMER, 2) != self._timer:
            return False
        looked = max(cpu.time_seen, cpu.clock_seen) >= self.since
        return hardware.phase() == self._phase or not (looked or hardware.interrupts_program())


class KeyWatch:
    """Looks each time that POLCAT finds no key. A wait need not be idle: it may be stirring a random seed."""

    def __init__(self, machine: "SimulatedMachine", may_guess: bool) -> None:
        self.cpu, self._idle, self._may_guess = machine.cpu, IdleWatch(machine), may_guess
        self._each_period = IdleWatch(machine)
        self.since = self._calls = self._last_cycles = 0

    def waits(self) -> bool:
        cpu = self.cpu
        if not self._calls or cpu.cycles - self._last_cycles > TIGHT:
            self.since, self._calls = cpu.instructions, 0
        self._calls, self._last_cycles = self._calls + 1, cpu.cycles
        if self._calls < LONGEST_WINDOW and self._idle.repeats():
            self.since = self._idle.since
            return True
        if self._calls % SEED_PERIOD == LONGEST_WINDOW and self._each_period.repeats():
            self.since = self._each_period.since
            return True
        return self._may_guess and self._calls > PATIENCE
