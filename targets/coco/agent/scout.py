"""Running a call on the simulator first, to learn what it will do to the machine."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.targets.coco.agent import runner
from retrobench.targets.coco.agent.firmware import SWI, Firmware
from retrobench.targets.coco.agent.memory import PAGE, pages_of
from retrobench.targets.coco.machine import Computer, Registers, Return, Script
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.simulation import basic, hardware, timers
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from retrobench.targets.coco.simulation.stand_ins import is_rom
from retrobench.targets.m6809.simulator import decoding, state

# For `bytes.translate`, on the cells' marks: 1 where the job or an interrupt may have written.
TOUCHED = bytes(bool(marks << 8 & (state.USED | state.EXPOSED)) for marks in range(256))
WRITTEN = 2  # in `Scouted.ports`


def cannot(cause: str) -> BuildFailed:
    return BuildFailed(f"The program was not sent: the agent cannot {cause}. Run it on the simulator.")


@dataclass(frozen=True)
class ChipState:
    """What one call leaves for the next."""

    registers: Sequence[int]  # as the simulator keeps them
    md: int

    @property
    def fast(self) -> bool:
        return bool(self.registers[timers.SAM] & timers.FAST)

    @property
    def all_ram(self) -> bool:
        return bool(self.registers[timers.SAM] & hardware.ALL_RAM)

    @property
    def native(self) -> bool:
        return bool(self.md & state.NATIVE_MODE)

    @property
    def control(self) -> tuple[int, int]:
        return self.registers[timers.PIA_CONTROL] & 0x3F, self.registers[timers.PIA_CONTROL + 1] & 0x3F

    def gime(self) -> list[runner.Poke]:
        """The MMU before the switches that turn it on, and the timer's high byte last, which starts it."""
        return [
            (0xFF00 + low, self.registers[low])
            for low in (*range(0xA0, 0xB0), 0x91, 0x90, 0x92, 0x93, 0x95, 0x94)
        ]

    def shows_usual_ram(self, slot: int) -> bool:
        """In this 8K of the processor's addresses, leaving the ROM aside."""
        if self.registers[timers.SAM] & hardware.PAGE_1 and not self.all_ram:
            return False
        task = self.registers[hardware.GIME_TASK] & 1
        mapped = self.registers[timers.GIME_INIT] & hardware.MMU_ON
        return not mapped or self.registers[hardware.MMU + 8 * task + slot] & 0x3F == 0x38 + slot


@dataclass(frozen=True)
class Scouted:
    returned: Return
    blind: str  # why the simulator could not follow it to its end, or nothing
    image: bytes  # all the RAM, before the call
    pages: set[int]  # physical ones that the job has used since it was loaded
    s: int  # at entry
    before: ChipState
    after: ChipState
    ports: Mapping[int, int]  # read (1) or WRITTEN
    fast_cycles: int
    clock_changes: int
    masks_irq: bool
    waits: bool  # it looks at the time, or stops until an interrupt
    uses_timer: bool  # BASIC's
    uses_6309: bool  # native mode or TFM, under which an interrupt has another cost
    swi: int = 0  # it ends with SWI (1), SWI2 or SWI3
    breakpoint: int | None = None  # the physical address where a SWI must be put to end it
    stops_in_polcat: bool = False
    may_change_clock: bool = False  # where the simulator could not follow it

    def wrote(self, *ports: int) -> bool:
        return any(self.ports.get(port, 0) & WRITTEN for port in ports)


class Scout:
    """It is given every byte that the machine is, so its memory is also the store for pages not yet sent."""

    def __init__(self, computer: Computer, has_basic: bool) -> None:
        self.simulator = SimulatedMachine(computer)
        self.simulator.is_scout = True
        self._has_basic = has_basic
        self.clear(None)

    def clear(self, program: CocoProgram | None) -> None:
        self.simulator.clear(program)
        self.fresh = self._image()
        self._fresh_marks = self._marks()
        self._written: set[int] = set()
        self._blind: Scouted | None = None

    @property
    def is_blind(self) -> bool:
        """Then its memory is no longer the machine's, until the next job is loaded."""
        return self._blind is not None

    def write(self, address: int, data: bytes) -> None:
        self.simulator.write(address, data)
        for start, offsets in self.physical(address, len(data)):
            if start is not None:
                self._written.update(pages_of(start, len(offsets)))

    def physical(self, address: int, length: int) -> Iterator[tuple[int | None, range]]:
        """Stretches of these bytes, as the job now has them mapped: where in RAM, if at all, and which."""
        cell, ram, first = self.simulator.cpu.cell, self.simulator.hardware.ram, 0
        for offset in (*range(PAGE - address % PAGE, length, PAGE), length):
            start = cell(address + first)
            following = start + offset - first
            if offset > first and (
                offset == length or following == ram or cell(address + offset) != following
            ):
                yield start if start < ram else None, range(first, offset)
                first = offset

    def run(self, address: int, registers: Registers, timeout: float, script: Script) -> Scouted:
        """Raises if the job fails in a way that it would on the machine too."""
        simulator, cpu = self.simulator, self.simulator.cpu
        image, before, first = self._image(), self._chips(), cpu.instructions
        if self._blind:
            return replace(self._blind, image=image, pages=self._pages(), before=self._blind.after)
        returned = simulator.call(address, registers, timeout, script)
        blind = self._why_blind(returned)
        breakpoint = None
        if returned.stop in ("until", "idle", "key"):
            returned, breakpoint = self._stop_by_swi(returned, address, registers, timeout, script)
        ticks = simulator.hardware.now()  # four to a cycle, or two at the fast clock
        scouted = Scouted(
            returned=returned,
            blind=blind,
            image=image,
            pages=self._pages(),
            s=simulator.stack.stop - len(script.stack) - 2,
            before=before,
            after=self._chips(),
            ports=simulator.hardware.accessed(),
            fast_cycles=max(2 * (returned.cycles or 0) - ticks // 2, 0),
            clock_changes=simulator.hardware.clock_changes,
            masks_irq=bool(cpu.masks_seen & state.IRQ),
            waits=max(cpu.time_seen, cpu.clock_seen) >= first or self._ran(decoding.SYNC, decoding.CWAI),
            uses_timer=cpu.clock_seen >= first,
            uses_6309=before.native or self._ran(decoding.LDMD, decoding.TFM),
            swi=self._closing_swi(returned),
            breakpoint=breakpoint,
            stops_in_polcat=returned.stop == "key" and breakpoint is None,
        )
        if blind:
            scouted = self._blind = replace(scouted, after=before, may_change_clock=self._names_clock(before))
        return scouted

    def phase(self, code: Firmware, fast: bool) -> int:
        """What the runner's routine `phase` gives where every call starts at the contract's point."""
        other = SimulatedMachine(self.simulator.computer._replace(fast=fast))
        other.cpu.load(code.image.segments[0].address, code.code)
        other.stack = range(0x0200, 0x0400)
        found = other.call(code.symbols["phase"], Registers(), timeout=1).registers
        return found.a << 8 | found.b

    def _names_clock(self, chips: ChipState) -> bool:
        """Does the program hold the address of a port that would change it?"""
        ports = [0xFFD8 if chips.fast else 0xFFD9]
        if self.simulator.computer.model < 3:
            ports.append(0xFFD7)
        code = self.simulator.program.memory() if self.simulator.program else b""
        return any(port.to_bytes(2) in code for port in ports)

    def _why_blind(self, returned: Return) -> str:
        simulator = self.simulator
        not_sent = f"{returned.ending} The simulator found this, so the program was not sent."
        if returned.stop == "timeout":
            raise TimedOut(not_sent)
        if returned.stop != "crash":
            return ""
        if simulator.cpu.stop == state.REFUSED and simulator.hardware.refused < 0xFF90:
            return f"it uses a device at ${simulator.hardware.refused:04X}"
        if self._has_basic and is_rom(simulator, simulator.cpu.pc) and simulator.cpu.pc != basic.CHROUT:
            return f"it calls the ROM at ${simulator.cpu.pc:04X}"
        raise Crashed(not_sent, log=returned.report)

    def _stop_by_swi(
        self, stopped: Return, address: int, registers: Registers, timeout: float, script: Script
    ) -> tuple[Return, int | None]:
        """Find where a SWI ends the job at the same moment, by trying it. None leaves that to POLCAT."""
        simulator, cpu = self.simulator, self.simulator.cpu
        up_to_there = replace(script, most_cycles=stopped.cycles)
        there = stopped
        if stopped.stop != "until":  # the count ends where the loop was entered
            simulator.undo()
            there = simulator.call(address, registers, timeout, up_to_there)
        pc, cell = cpu.pc, cpu.cell(cpu.pc)
        simulator.undo()
        if cell == cpu.cell(pc) and cell < simulator.hardware.ram:
            original = cpu.cells_at(pc, 1)
            cpu.load(pc, bytes([SWI]))
            tried = simulator.call(address, registers, timeout, replace(script, until=None))
            same = (tried.stop, tried.cycles, tried.registers) == ("swi", there.cycles, there.registers)
            if not same:
                simulator.undo()
            cpu.restore_cells(pc, original)
            if same:
                return replace(tried, stop=stopped.stop, ending=stopped.ending), cell
        if stopped.stop != "key" or "POLCAT" not in stopped.rom_calls:
            raise cannot(
                f"stop it at {simulator.describe(pc)}, since a SWI put there would change what it does"
            )
        there = simulator.call(address, registers, timeout, up_to_there)
        return replace(
            there, stop="key", ending=stopped.ending, rom_calls={"POLCAT": 0, **there.rom_calls}
        ), None

    def _closing_swi(self, returned: Return) -> int:
        if returned.stop == "swi":
            return {0x10: 2, 0x11: 3}.get(self.simulator.cpu.dump(self.simulator.cpu.pc, 1)[0], 1)
        return int(returned.stop in ("until", "idle", "key"))

    def _ran(self, *actions: int) -> bool:
        return any(self.simulator.cpu.actions_seen >> action & 1 for action in actions)

    def _chips(self) -> ChipState:
        return ChipState(self.simulator.hardware.settings(), self.simulator.cpu.md)

    def _image(self) -> bytes:
        return self.simulator.cpu.physical(0, self.simulator.hardware.ram)

    def _marks(self) -> bytes:
        return self.simulator.cpu.physical(0, self.simulator.hardware.ram, 8).translate(TOUCHED)

    def _pages(self) -> set[int]:
        now, fresh = self._marks(), self._fresh_marks
        starts = range(0, len(now), PAGE)
        return self._written | {
            start // PAGE for start in starts if now[start : start + PAGE] != fresh[start : start + PAGE]
        }
