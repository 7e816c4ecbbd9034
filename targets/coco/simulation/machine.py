"""The simulator as a CoCo that runs jobs."""

from dataclasses import asdict, fields

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.targets.coco.contract import NTSC_HZ, RAM, SCREEN, STACK
from retrobench.targets.coco.machine import Registers, Return
from retrobench.targets.coco.program import describe
from retrobench.targets.coco.simulation.contract_checker import ROM, ContractChecker
from retrobench.targets.m6809.simulator.decoder import Illegal
from retrobench.targets.m6809.simulator.operands import Instruction
from retrobench.targets.m6809.simulator.semantics import call
from retrobench.targets.m6809.simulator.simulator import HOT, Endless

RETURN = 0xFFF0  # the job's return address: no code can stand there
VECTORS = range(0xFFF2, 0x10000)
NO_ROM = 0xCD  # fills the ROM: an illegal opcode, and as a vector an address in the ROM
BLANK = 0x60


class _Processor(ContractChecker):
    """It also remembers enough to say how a program got lost, and which addresses are routines."""

    def __init__(self, hot: float) -> None:
        super().__init__(hot)
        self.came_from: int | None = None
        self.routines: set[int] = set()

    def step(self) -> Instruction:
        at = self.pc
        if at not in self.loaded and self.memory.bytes[at : at + 2] == [0, 0]:
            raise Illegal("nothing was loaded there")
        op = super().step()
        self.came_from = at
        if op.meaning is call:
            self.routines.add(self.pc)
        return op

    def translated_code_ran(self) -> None:
        super().translated_code_ran()
        self.came_from = None


class SimulatedMachine:
    def __init__(self, clock_hz: float = NTSC_HZ, hot: float = HOT) -> None:
        self.clock_hz = clock_hz
        self._hot = hot
        self.clear()

    def clear(self) -> None:
        self.cpu = _Processor(self._hot)
        self.cpu.load(SCREEN.start, bytes([BLANK]) * len(SCREEN))
        self.cpu.load(ROM.start, (bytes([NO_ROM]) * len(ROM)).ljust(0x10000 - ROM.start, b"\xff"))
        self.cpu.load(VECTORS.start, bytes([NO_ROM]) * len(VECTORS))

    def write(self, address: int, data: bytes) -> None:
        self.cpu.load(address, data)
        self.cpu.loaded.update(enumerate(data, address))

    def read(self, address: int, length: int) -> bytes:
        return self.cpu.dump(address, length)

    def call(self, address: int, registers: Registers, timeout: float) -> Return:
        cpu, stack = self.cpu, self._stack()
        cpu.begin(stack)
        for name, value in asdict(registers).items():
            setattr(cpu, name, value)
        cpu.s, cpu.pc, cpu.came_from = stack.stop - 2, address, None
        cpu.cycles = cpu.instructions = 0
        cpu.write_word(cpu.s, RETURN)
        cpu.translated_code_ran()
        cpu.routines.add(address)
        self._run(timeout)
        if cpu.s != stack.stop:
            cpu.breaches.setdefault("stack", f"it returns with S at ${cpu.s:04X}, not ${stack.stop:04X}")
        after = Registers(**{each.name: int(getattr(cpu, each.name)) for each in fields(Registers)})
        breaches = [f"A real CoCo could not give this count: {each}." for each in cpu.breaches.values()]
        return Return(after, cpu.cycles, instructions=cpu.instructions, breaches=breaches)

    def _stack(self) -> range:
        """The contract's or, for a program that is loaded over it, the highest free stretch."""
        size = len(STACK)
        others = (range(top - size, top) for top in range(RAM.stop, SCREEN.stop + size, -size))
        return next((each for each in (STACK, *others) if self.cpu.loaded.keys().isdisjoint(each)), STACK)

    def _run(self, timeout: float) -> None:
        cpu, limit = self.cpu, timeout * self.clock_hz
        try:
            cpu.run(RETURN, limit)
        except Illegal as error:
            raise Crashed(self._why_lost(str(error))) from None
        except Endless:
            raise TimedOut(
                f"The program would never return: it goes round for ever at {describe(cpu.labels, cpu.pc)}. "
                "Check that loop's way out, and that the program ends in RTS."
            ) from None
        if cpu.cycles > limit or cpu.pc != RETURN:
            where = "" if cpu.pc == RETURN else f" at {describe(cpu.labels, cpu.pc)}"
            raise TimedOut(
                f"The program was still running{where} after {timeout:g} s of a CoCo's time. "
                "Look for an endless loop there, or allow more with --timeout."
            )

    def _why_lost(self, cause: str) -> str:
        cpu = self.cpu
        last = (
            ""
            if cpu.came_from is None
            else f" after the instruction at {describe(cpu.labels, cpu.came_from)}"
        )
        if cpu.pc in ROM and cpu.pc not in cpu.loaded and cpu.memory[cpu.pc] == NO_ROM:
            way = f"at ${cpu.pc:04X}"
            if cpu.came_from in cpu.rom_reads:
                way = f"through [${cpu.rom_reads[cpu.came_from]:04X}]"
            elif cpu.pc == NO_ROM * 0x101:
                way = "through an interrupt vector"
            return (
                f"The program enters BASIC's ROM {way}{last}, and no ROM is loaded. "
                "A job must do without ROM calls: to print, write to the screen at $0400."
            )
        return (
            f"The program stopped at {describe(cpu.labels, cpu.pc)}{last}: {cause}. "
            "Look for a missing RTS, an unbalanced stack, a jump into data or a 6309 instruction."
        )
