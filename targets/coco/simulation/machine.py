"""The simulator as a CoCo: Disk BASIC's state, loading, and calls."""

import math
from collections.abc import Mapping

from retrobench.harness.errors import UsageError
from retrobench.targets.coco.calls import NO_SCRIPT
from retrobench.targets.coco.contract import AGENT, ALL_RAM, NTSC_HZ, RAM, STACK
from retrobench.targets.coco.machine import Computer, Registers, Return, Script
from retrobench.targets.coco.program import CocoProgram, describe, span
from retrobench.targets.coco.simulation import basic
from retrobench.targets.coco.simulation.engine import Engine, engine
from retrobench.targets.coco.simulation.hardware import IO_PAGE
from retrobench.targets.coco.simulation.running import RETURN, Running
from retrobench.targets.m6809.simulator.state import EXPOSED, READ_ONLY, UNKNOWN, USED

# Between them these flip every bit, and each turns the ROM's filler into another illegal opcode.
NOISES = (0xDA, 0x2D)
FIELD_CONTROL, FIELD_OFF = 0xFF03, 0x34


class SimulatedMachine:
    """`cpu` and `hardware` are there to be looked at: after a call they tell what the program touched."""

    is_scout = False  # then it stands in for no more of the ROM than the agent can

    def __init__(
        self, computer: Computer | None = None, clock_hz: float | None = None, parts: Engine | None = None
    ) -> None:
        self.computer = computer or Computer()
        self.clock_hz = clock_hz or NTSC_HZ * (2 if self.computer.fast else 1)
        self.ticks_a_second = self.clock_hz * (2 if self.computer.fast else 4)
        parts = parts or engine()
        self.cpu, self.hardware = parts.simulator(self.computer.cpu == "6309"), parts.hardware()
        self.cpu.devices, self.hardware.cpu = self.hardware, self.cpu
        self.closed = False
        self.program: CocoProgram | None = None
        self.clear()

    def close(self) -> None:
        """Also from another thread, which ends a call."""
        self.closed = True

    def __del__(self) -> None:
        if hasattr(self, "hardware"):
            self.cpu.devices = type(self.hardware)()  # undo the cycle, so that the memory goes at once

    @property
    def labels(self) -> Mapping[int, str]:
        return self.program.labels if self.program else {}

    def describe(self, address: int) -> str:
        return describe(self.labels, address)

    def clear(self, program: CocoProgram | None = None) -> None:
        """`program` is about to be loaded. It gives names to addresses."""
        if program is not self.program:
            self.cpu.assume_pages(program.direct_pages if program else {})
        self.program = program
        self.guesses: dict[str, None] = {}  # uses of values that a real CoCo need not have
        self.stack = range(0) if program and program.has_heap else STACK  # if empty, BASIC's is chosen later
        self.cpu["md"] = 0
        self.hardware.switch_on(self.computer.model, self.computer.ram_kb << 10, self.computer.fast)
        self._load(basic.tables(self.computer.model) | basic.variables(self.computer.model))
        if program and program.all_ram:
            self.hardware.free_upper_ram(ALL_RAM.stop)
            self._load(
                {at: data for at, data in basic.tables(self.computer.model).items() if at >= ALL_RAM.stop}
            )
        self.cpu.checkpoint()  # now, so that a call has only the program's pages to save

    def _load(self, segments: Mapping[int, bytes]) -> None:
        for address, data in segments.items():
            self.cpu.load(address, data)

    def write(self, address: int, data: bytes) -> None:
        """As LOADM does. A program that loads over the ROM gets the all-RAM map, with BASIC copied there."""
        places = range(address, address + len(data))
        if (
            places.stop > RAM.stop
            and address < IO_PAGE
            and self.cpu.marks(max(address, RAM.stop), 1) & READ_ONLY
        ):
            self.hardware.copy_rom()
            self._load(basic.tables(self.computer.model))
        self.cpu.load(address, data)
        for place in range(max(address, IO_PAGE), min(places.stop, 0xFFE0)):
            self.hardware.poke(place, data[place - address])
        if address < basic.TIMER + 2 and places.stop > basic.IRQ_JUMP:
            jumps = self.cpu.dump(basic.IRQ_JUMP, 1)[0] in (basic.JMP, basic.LBRA)
            if not jumps or (address < basic.TIMER < places.stop):  # BASIC's interrupt would wreck it
                self.hardware.poke(FIELD_CONTROL, FIELD_OFF)
        if data and self.stack is STACK and address < STACK.stop and places.stop > AGENT.start:
            self.stack = range(0)  # to be chosen when everything is loaded

    def read(self, address: int, length: int) -> bytes:
        if self.cpu.marks(address, length) & (UNKNOWN | EXPOSED):
            where = span(range(address, address + length))
            self.guesses[
                f"The output at {where} includes bytes that the program has not set, or left below S."
            ] = None
        return self.cpu.dump(address, length)

    def call(self, address: int, registers: Registers, timeout: float, script: Script = NO_SCRIPT) -> Return:
        """A program that draws over the job contract's stack is started again on BASIC's."""
        if not timeout > 0 or math.isinf(timeout):
            raise UsageError(f"The time-out is {timeout}. Give a number of seconds.")
        if len(script.stack) > len(STACK) // 2:
            raise UsageError(f"The stack takes {len(STACK) // 2} bytes of arguments. Put more in memory.")
        self.checkpoint()
        self._first_instruction = self.cpu.instructions
        while True:
            self.start(address, script.stack)
            for name, value in (*vars(registers).items(), *script.registers.items()):
                self.cpu[name] = value
            returned = Running(self, script, timeout).finish()
            if returned and not self._lacked_stack(returned):
                return returned
            stack = self._basic_stack()
            self.undo()
            self.stack = stack

    def has_run(self, address: int) -> bool:
        return self.cpu.last_ran(address) > self._first_instruction

    def checkpoint(self) -> None:
        self.stack = self.stack or self._basic_stack()
        self.cpu.checkpoint()
        self.hardware.checkpoint()
        self._md = self.cpu.md

    def undo(self) -> None:
        """Back to the checkpoint."""
        self.cpu.undo()
        self.hardware.undo()
        self.cpu["md"] = self._md

    def start(self, address: int, arguments: bytes = b"") -> None:
        top = self.stack.stop - len(arguments)
        self.cpu.load(top, arguments)
        self.cpu.start(address, top, RETURN, Registers.cc)

    def stack_is_overrun(self) -> bool:
        """Has the program written both below the contract's stack and into the far end of it?"""
        written = self.cpu.written
        return (
            self.stack is STACK
            and written(STACK.start, STACK.start + 0x100)
            and written(AGENT.start, AGENT.stop)
        )

    def _lacked_stack(self, returned: Return) -> bool:
        """A C function's large array takes S over BASIC's variables, or below 0, in one step."""
        if self.stack is not STACK or not (self.program and self.program.is_c):
            return False
        return bool(returned.spoiled) or (returned.stop == "crash" and self.cpu["s"] not in STACK)

    def _basic_stack(self) -> range:
        """At the top of memory or, as after a CLEAR, below what the program keeps there."""
        reserved = self.program.reserved if self.program else ()
        for top in range(basic.STACK_TOP, 0x0800, -0x100):
            place = range(top - len(STACK), top)
            taken = any(each.start < place.stop and each.stop > place.start for each in reserved)
            if not taken and not self.cpu.marks(place.start, len(place)) & USED:
                return place
        return range(0x0200, 0x0400)  # BASIC's buffers
