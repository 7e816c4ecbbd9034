"""A CoCo's memory map and I/O page, with the SAM and the GIME. This is compiled with the processor."""

from array import array

from retrobench.targets.coco.simulation import basic
from retrobench.targets.coco.simulation.pias import Pias
from retrobench.targets.coco.simulation.timers import (
    FAST,
    GIME_FIRQ,
    GIME_INIT,
    GIME_IRQ,
    GIME_TIMER,
    PIA_CONTROL,
    PIA_FLAG,
    SAM,
)  # fmt: skip
from retrobench.targets.m6809.simulator.memory import cell_of, store
from retrobench.targets.m6809.simulator.state import (
    CLOCK,
    DEVICE,
    EXPOSED,
    FIRST_FREE_NOTICE,
    IRQ,
    IRQ_VECTOR,
    READ_ONLY,
    REFUSED,
    UNKNOWN,
    UNSET,
    halt,
    notice,
)  # fmt: skip

READ_WRITE_ONLY, WROTE_NO_DEVICE, UNEVEN_CLOCK, NO_VIDEO, BASIC_GONE = range(FIRST_FREE_NOTICE, 11)
ROM_SIZE = 0x8000
IO_PAGE = 0xFF00
# Places in `chips`: the GIME's registers are at the low bytes of their addresses.
GIME_TASK, MMU, PALETTE = 0x91, 0xA0, 0xB0
MMU_ON, PINNED = 0x40, 0x08  # bits of GIME_INIT
ALL_RAM, PAGE_1, HALF_FAST = 0x8000, 0x0400, 0x0800  # bits of SAM


class Hardware(Pias):
    """Physical memory is the RAM, then 32K of ROM, then the I/O page."""

    def __init__(self) -> None:
        super().__init__()
        self.ram = 0x10000
        self.accesses = array("B", [0] * 0x100)  # in the I/O page: 1 if read, 2 if written
        self.clock_changes = 0  # in this call
        self.refused = 0  # the address that stopped the run

    def switch_on(self, model: int, ram: int, fast: bool) -> None:
        """As Disk BASIC leaves the chips, with nothing known about the memory."""
        self.model, self.ram = model, ram
        self.cpu.size = ram + ROM_SIZE + 0x100
        for place in range(len(basic.CHIPS)):
            self.chips[place] = basic.CHIPS[place]
        self.chips[SAM] |= (ALL_RAM if model == 3 else 0) | (FAST if fast else 0)
        self._fill(0, ram, UNSET | UNKNOWN)
        self._fill(ram, ROM_SIZE, READ_ONLY | UNKNOWN | basic.FILLER)
        self._fill(ram + ROM_SIZE, 0x100, DEVICE)
        self._map()
        if model == 3:
            self.copy_rom()
        self._fill(cell_of(self.cpu, basic.ZEROED), 0x8000 - basic.ZEROED, UNSET)
        self._fill(cell_of(self.cpu, basic.TIMER), 2, CLOCK)

    def copy_rom(self) -> None:
        """Run BASIC from RAM."""
        self._fill(self.ram - ROM_SIZE, ROM_SIZE - 0x100, UNKNOWN | basic.FILLER)
        self.chips[SAM] |= ALL_RAM
        self._map()

    def free_upper_ram(self, stop: int) -> None:
        """Give up BASIC: RAM that is zero, from $8000 to `stop`."""
        self.copy_rom()
        self._fill(self.ram - ROM_SIZE, stop - 0x8000, UNSET)

    def start(self, keys: list[int]) -> None:
        """Every call starts at the same point of a field."""
        self._start_typing(keys)
        for place in range(0x100):
            self.accesses[place] = 0
        self._start_clocks()

    def poke(self, address: int, value: int) -> None:
        """A write to the I/O page by the loader."""
        self.on_write(address | IO_PAGE, value)

    def accessed(self) -> dict[int, int]:
        return {IO_PAGE + place: self.accesses[place] for place in range(0x100) if self.accesses[place]}

    def undo(self) -> None:
        for place in range(basic.CHIP_PLACES):
            self.chips[place] = self.saved_chips[place]
        self._map()

    def _fill(self, start: int, length: int, cell: int) -> None:
        cpu = self.cpu
        for index in range(start, start + length):
            cpu.cells[index] = cell
        for page in range(start >> 8, start + length + 0xFF >> 8):
            cpu.dirty[page] = 1

    def _map(self) -> None:
        for slot in range(8):
            self._map_slot(slot)

    def _map_slot(self, slot: int) -> None:
        """One 8K of the processor's addresses."""
        cpu = self.cpu
        block = 0x38 + slot
        if self.model == 3 and self.chips[GIME_INIT] & MMU_ON:
            block = self.chips[MMU + 8 * (self.chips[GIME_TASK] & 1) + slot] & 0x3F
        start = block << 13 & self.ram - 1
        if not self.chips[SAM] & ALL_RAM:
            if block >= 0x3C:
                start = self.ram + (block - 0x3C << 13)
            elif self.model < 3 and self.chips[SAM] & PAGE_1:
                start += 0x8000
        for page in range(32 * slot, 32 * slot + 32):
            cpu.pages[page] = start - (slot << 13)
        if self.model == 3 and self.chips[GIME_INIT] & PINNED:
            cpu.pages[0xFE] = self.ram - 0x10000
        cpu.pages[0xFF] = self.ram + ROM_SIZE - IO_PAGE

    def _refuse(self, address: int) -> int:
        self.refused = address
        halt(self.cpu, REFUSED)
        return 0xFF

    def on_read(self, address: int, used: bool) -> int:
        place = address & 0xFF
        self.accesses[place] |= 1
        if place >= 0xE0:  # the vectors
            return self.cpu.cells[cell_of(self.cpu, address)] & 0xFF
        self._advance(self.cpu.cycles - 1)
        if place < 0x40:
            return self._read_pia(place >> 4 & 2 | place >> 1 & 1, place & 1 == 1)
        if self.model == 3 and (place in (GIME_IRQ, GIME_FIRQ)):
            return self._take_pending(place)
        if self.model == 3 and MMU <= place < PALETTE + 16:
            return self.chips[place] & 0x3F | 0x40
        if not used:
            return 0xFF
        if place < 0x90 or (self.model < 3 and MMU <= place < PALETTE):
            return self._refuse(address)
        notice(self.cpu, READ_WRITE_ONLY, address)
        return self.chips[place] ^ self.cpu.noise

    def on_write(self, address: int, value: int) -> None:
        place = address & 0xFF
        self.accesses[place] |= 2
        self._advance(self.cpu.cycles - 1)
        if place < 0x40:
            self._write_pia(place >> 4 & 2 | place >> 1 & 1, place & 1 == 1, value)
        elif 0xC0 <= place < 0xE0:
            self._write_sam(1 << (place - 0xC0 >> 1), place & 1 == 1)
        elif self.model == 3 and 0x90 <= place < 0xC0:
            self._write_gime(place, value)
        elif 0x48 <= place < 0x4C or GIME_TIMER <= place < GIME_TIMER + 2 or MMU <= place < PALETTE:
            self._refuse(address)  # a disk command, or a CoCo 3's timer or MMU
        elif place != 0x40:  # which stops the disk's motor
            notice(self.cpu, WROTE_NO_DEVICE, address)

    def _write_sam(self, bit: int, on: bool) -> None:
        if bit == FAST and on != (self.chips[SAM] & FAST != 0):
            self.clock_changes += 1
        self.chips[SAM] = self.chips[SAM] | bit if on else self.chips[SAM] & ~bit
        if bit in (ALL_RAM, PAGE_1):
            self._map()
        elif bit == FAST:
            self._set_rate()
        if on and self.model < 3 and (bit in (FAST, HALF_FAST)):
            notice(self.cpu, NO_VIDEO if bit == FAST else UNEVEN_CLOCK, 0xFFD9 if bit == FAST else 0xFFD7)

    def _write_gime(self, place: int, value: int) -> None:
        self.chips[place] = value
        if MMU <= place < PALETTE:
            self._map_slot(place & 7)
        elif place in (GIME_INIT, GIME_TASK):
            self._map()
        if place <= GIME_TIMER + 1:
            self._program_gime(place)

    def _handler(self, vector: int) -> int:
        """Where a vector leads, after the jumps that BASIC keeps in RAM."""
        address = self._word(vector)
        for _ in range(2):
            opcode: int = self.cpu.cells[cell_of(self.cpu, address)] & (UNSET | 0xFF)
            if address == basic.IRQ_HANDLER:
                break
            if opcode == basic.JMP:
                address = self._word(address + 1)
            elif opcode == basic.LBRA:
                address = address + 3 + self._word(address + 1) & 0xFFFF
        return address

    def _word(self, address: int) -> int:
        high: int = self.cpu.cells[cell_of(self.cpu, address)] & 0xFF
        return high << 8 | self.cpu.cells[cell_of(self.cpu, address + 1)] & 0xFF

    def on_vector(self, vector: int) -> bool:
        address = self._handler(vector)
        return address == basic.IRQ_HANDLER or not self.cpu.cells[cell_of(self.cpu, address)] & UNKNOWN

    def on_irq(self) -> bool:
        if not self._only_basic():
            return False
        cell: int = self.cpu.cells[cell_of(self.cpu, basic.IRQ_HANDLER)]
        if (cell ^ basic.FILLER) & 0xFF not in (0, self.cpu.noise):
            notice(self.cpu, BASIC_GONE, basic.IRQ_HANDLER)
        self._tick()
        return True

    def _only_basic(self) -> bool:
        """Is the field's, to BASIC's handler, the only IRQ that can come?"""
        return self._field_alone() and self._handler(IRQ_VECTOR) == basic.IRQ_HANDLER

    def interrupts_program(self) -> bool:
        """Can an interrupt come that is not BASIC's?"""
        unmasked = self.cpu.armed & ~self.cpu.masks
        return unmasked != 0 and not (unmasked == IRQ and self._only_basic())

    def tick(self) -> None:
        self._tick()

    def _tick(self) -> None:
        """What BASIC's handler does: it answers the field's interrupt, and counts it in TIMER."""
        self._advance(self.cpu.cycles)
        if self.chips[PIA_CONTROL + 1] & PIA_FLAG:
            self.chips[PIA_CONTROL + 1] &= ~PIA_FLAG
            count = self._word(basic.TIMER) + 1
            for offset in range(2):
                index = cell_of(self.cpu, basic.TIMER + offset)
                store(
                    self.cpu,
                    index,
                    self.cpu.cells[index] & 0xFF00 & ~EXPOSED | count >> 8 - 8 * offset & 0xFF,
                )
        self._signal()
