"""The processor, as Python sees it."""

from collections.abc import Mapping

from retrobench.targets.m6809.opcodes import REGISTER_CODES_6309
from retrobench.targets.m6809.simulator.decoding import NATIVE, ROWS, decoded
from retrobench.targets.m6809.simulator.flow import begin_frame, flush, leave, returned
from retrobench.targets.m6809.simulator.instructions import get_any, put_any, return_from_interrupt
from retrobench.targets.m6809.simulator.interpreter import run_until
from retrobench.targets.m6809.simulator.memory import cell_of, pull, push, store
from retrobench.targets.m6809.simulator.state import (
    CLOCK,
    DEVICE,
    EXPOSED,
    RUNNING,
    UNKNOWN,
    UNSET,
    USED,
    Cpu,
    D,
    S,
    W,
    get_cc,
    put_cc,
    put_md,
)  # fmt: skip


class Simulator(Cpu):
    """A 6809 or a 6309 with 64K of RAM, until a computer maps something else.

    cpu = Simulator()
    cpu.load(0x3000, bytes([0x3D]))  # MUL
    cpu["pc"], cpu["a"], cpu["b"] = 0x3000, 6, 7
    cpu.step()
    assert (cpu["d"], cpu.cycles) == (42, 11)
    """

    def __init__(self, hitachi: bool = False) -> None:
        super().__init__()
        self._decode(hitachi)

    def _decode(self, hitachi: bool) -> None:
        self.hitachi = hitachi
        table = decoded(hitachi)
        for row in range(ROWS):
            self.modes[row], self.actions[row] = table.modes[row], table.actions[row]
            self.kinds[row], self.registers[row] = table.kinds[row], table.registers[row]
        for row in range(2 * NATIVE):
            self.costs[row] = table.cycles[row]
        for row in range(0x100):
            self.forms[row], self.bases[row] = table.forms[row], table.bases[row]
            self.amounts[row] = table.amounts[row]

    def __getitem__(self, name: str) -> int:
        if name == "md":
            return self.md
        if name == "q":
            return self.r[D] << 16 | self.r[W]
        return get_any(self, REGISTER_CODES_6309[name])

    def __setitem__(self, name: str, value: int) -> None:
        if name == "md":
            put_md(self, value & 0xFF)
        elif name == "q":
            self.r[D], self.r[W] = value >> 16 & 0xFFFF, value & 0xFFFF
        else:
            register: int = REGISTER_CODES_6309[name]
            put_any(self, register, value & (0xFF if register & 8 else 0xFFFF))

    def state(self) -> tuple[object, ...]:
        """Every register."""
        return self.pc, [self.r[each] for each in range(8)], get_cc(self), self.dp, self.md, self.waiting

    # Running

    def start(self, address: int, s: int, return_address: int, cc: int) -> None:
        """Get ready to run a subroutine, with the other registers 0. MD stays as it is."""
        for register in range(8):
            self.r[register] = 0
        put_cc(self, cc)
        self.dp = self.depth = self.waiting = self.exposed_depth = self.masks_seen = self.actions_seen = 0
        self.at = self.pc = address & 0xFFFF
        self.r[S] = s & 0xFFFF
        push(self, S, 16, return_address & 0xFFFF)
        begin_frame(self, return_address)

    def run(self, limit: int) -> int:
        """Until `cycles` reaches `limit`, which gives RUNNING, or until it stops, which gives the reason."""
        self.stop = RUNNING
        self.pc &= 0xFFFF
        run_until(self, limit)
        return self.stop

    def step(self) -> int:
        """One instruction, interrupt or wait."""
        return self.run(self.cycles + 1)

    def skip_routine(self, from_interrupt: bool) -> None:
        """Return from a routine that the computer has done for itself, in no time."""
        cycles = self.cycles
        if from_interrupt:
            return_from_interrupt(self)
            self.cycles = cycles
        else:
            self.pc = pull(self, S, 16)
            returned(self)

    # Memory, as the program now sees it. None of these touches a device or is noticed.

    def load(self, address: int, data: bytes) -> None:
        for offset in range(len(data)):
            index = cell_of(self, address + offset)
            value: int = data[offset] & 0xFF
            store(self, index, self.cells[index] & ~(0xFF | UNSET | UNKNOWN | EXPOSED) | USED | value)

    def dump(self, address: int, length: int) -> bytes:
        data = bytearray(length)
        for offset in range(length):
            cell: int = self.cells[cell_of(self, address + offset)]
            data[offset] = (cell ^ self.noise if cell & (UNKNOWN | EXPOSED) else cell) & 0xFF
        return bytes(data)

    def marks(self, address: int, length: int) -> int:
        """Those that any of the cells has."""
        found = 0
        for offset in range(length):
            found |= self.cells[cell_of(self, address + offset)]
        return found & 0xFF00

    def mark(self, address: int, length: int, marks: int) -> None:
        for offset in range(length):
            index = cell_of(self, address + offset)
            store(self, index, self.cells[index] | marks)

    def cells_at(self, address: int, length: int) -> list[int]:
        """Values with their marks."""
        return [self.cells[cell_of(self, address + offset)] for offset in range(length)]

    def restore_cells(self, address: int, cells: list[int]) -> None:
        for offset in range(len(cells)):
            store(self, cell_of(self, address + offset), cells[offset])

    def cell(self, address: int) -> int:
        """Where an address is in physical memory."""
        return cell_of(self, address)

    # Physical memory

    def physical(self, start: int, length: int, shift: int = 0) -> bytes:
        """The values of these cells or, with a shift of 8, their marks. It wraps at the end."""
        data = bytearray(length)
        for offset in range(length):
            data[offset] = self.cells[(max(start, 0) + offset) % self.size] >> shift & 0xFF
        return bytes(data)

    def changes(self) -> bytes:
        """The pages that have been written since the checkpoint, leaving out clocks."""
        data, page_data = bytearray(), bytearray(0x100)
        for page in range(self.size >> 8):
            if self.dirty[page]:
                for offset in range(0x100):
                    cell: int = self.cells[page << 8 | offset]
                    page_data[offset] = 0 if cell & (CLOCK | DEVICE) else cell & 0xFF
                data += page_data
        return bytes(data)

    def written(self, start: int, stop: int) -> bool:
        """Has any page between these addresses been written since the checkpoint?"""
        found = 0
        for page in range(start >> 8, stop >> 8):
            found |= self.dirty[cell_of(self, page << 8) >> 8]
        return found != 0

    def checkpoint(self) -> None:
        for page in range(self.size >> 8):
            if self.dirty[page]:
                self.dirty[page] = 0
                for index in range(page << 8, page + 1 << 8):
                    self.saved[index] = self.cells[index]

    def undo(self) -> None:
        """Put memory back as it was at the checkpoint."""
        for page in range(self.size >> 8):
            if self.dirty[page]:
                self.dirty[page] = 0
                for index in range(page << 8, page + 1 << 8):
                    self.cells[index] = self.saved[index]

    # What was seen

    def assume_pages(self, pages: Mapping[int, int]) -> None:
        """By instruction, what DP should be."""
        for at in range(0x10000):
            self.direct_pages[at] = 0
        for address, page in pages.items():
            self.direct_pages[address & 0xFFFF] = page + 1

    def take_notices(self) -> list[tuple[int, int, int]]:
        notices, self.notices = self.notices, []
        for each in notices:
            self.noticed[each[1] & 0xFFFF] = 0
        return notices

    def call_stack(self) -> list[tuple[int, int]]:
        """Each routine in progress and the instruction that called it, innermost first."""
        return [(self.frame_routine[depth], self.frame_site[depth]) for depth in range(self.depth, -1, -1)]

    def last_ran(self, address: int) -> int:
        """The count of instructions after the one here was last run."""
        return self.last_run[2 * (address & 0xFFFF) + 1]

    def last_before(self, instructions: int) -> tuple[int, int, int]:
        """The last to run of those that have not run since this count: its address, and both counts."""
        best = latest = 0
        for at in range(0x10000):
            if latest < self.last_run[2 * at + 1] <= instructions:
                best, latest = at, self.last_run[2 * at + 1]
        return best, self.last_run[2 * best] if latest else 0, latest

    def stop_following(self) -> None:
        """Complete `spent` and `calls`."""
        while self.depth:
            leave(self)
        for at in range(0x10000):
            flush(self, at)
        self.following = False
