"""Our own versions of a few of the ROM's routines. The remarks say what the count leaves out."""

from array import array
from bisect import bisect_right
from collections import defaultdict
from typing import TYPE_CHECKING

from retrobench.harness.errors import UsageError
from retrobench.targets.coco.contract import SCREEN
from retrobench.targets.coco.simulation import basic
from retrobench.targets.coco.simulation.pias import SHIFT
from retrobench.targets.m6809.simulator.state import UNKNOWN, USED

if TYPE_CHECKING:
    from retrobench.targets.coco.simulation.machine import SimulatedMachine

COLUMNS = 32
# The cycles of Color BASIC 1.3 under Disk BASIC 1.1. The last is for an interrupt that is not the field's.
CHROUT_CYCLES, BLANK_CYCLES, SCROLL_CYCLES, POLCAT_CYCLES, IRQ_CYCLES = 218, 19, 5479, 662, 23
PRINTER_CYCLES = 15_000  # ten bits at 600 baud
CLS_CYCLES = 13 * len(SCREEN)  # a store, a comparison and a branch for each byte
ENTER, BACKSPACE, PRINTER, RTS = 0x0D, 0x08, 0xFE, 0x39
# The keyboard's matrix, eight keys to a row: arrows after Z; ENTER, CLEAR and BREAK at the end.
_MATRIX = "@ABCDEFGHIJKLMNOPQRSTUVWXYZ^\n\b\t 0123456789:;,-./\r\f\x03"
_SHIFTED = dict(zip("!\"#$%&'()*+<=>?", "123456789:;,-./", strict=True))


def is_rom(machine: "SimulatedMachine", address: int) -> bool:
    """Or a copy of it in RAM."""
    return address >= 0x8000 and machine.cpu.dump(address, 1)[0] ^ basic.FILLER in (0, machine.cpu.noise)


def _matrix_key(key: str) -> int:
    plain = _SHIFTED.get(key, key.upper())
    if len(plain) != 1 or plain not in _MATRIX or not key.isascii():
        raise UsageError(f"A CoCo's keyboard has no {key!r}. Leave it out of the keys.")
    return _MATRIX.index(plain) | (SHIFT if key in _SHIFTED else 0)


class StandIns:
    def __init__(self, machine: "SimulatedMachine", keys: str) -> None:
        self.machine, self.cpu, self.hardware = machine, machine.cpu, machine.hardware
        self.keys = keys
        self.matrix_keys = list(map(_matrix_key, self.keys))
        self.calls: dict[str, int] = defaultdict(int)
        self.found_no_key = False  # in the last call
        self.is_waiting = False  # within the ROM, for a key that will never come
        self.refusal = ""
        self._printed = bytearray()
        self._when, self._spent = array("q"), array("q", [0])  # instructions, and the ROM's cycles by then

    @property
    def console(self) -> str:
        return self._printed.decode("latin-1").replace("\r\n", "\n").replace("\r", "\n")

    def rom_cycles(self, instructions: int) -> int:
        """For a count that ends after this many. Later calls belong to a closing wait."""
        return self._spent[bisect_right(self._when, instructions)]

    def _spend(self, cycles: int) -> None:
        self._when.append(self.cpu.instructions)
        self._spent.append(self._spent[-1] + cycles)

    def remarks(self) -> list[str]:
        names = " and ".join(self.calls)
        return [f"The count leaves out the time that BASIC's ROM would spend in {names}."] if names else []

    def serve(self) -> bool:
        """Do the work of the ROM routine at PC, if it is one of ours."""
        address, self.found_no_key = self.cpu.pc, False
        if not is_rom(self.machine, address):
            return False
        if address == basic.IRQ_HANDLER:
            self._interrupt()
        elif address in (basic.POLCAT, basic.OLD_POLCAT):
            self._polcat()
        elif address == basic.CHROUT:
            if not self._chrout():
                return False
        elif self.machine.is_scout:
            return False
        elif address in (basic.CLS, basic.CLS_COLOUR):
            self._cls(self.cpu["b"] if address == basic.CLS_COLOUR else None)
        elif address != basic.WAIT_FOR_KEY or not self._wait_for_key():
            return False
        self.cpu.skip_routine(address == basic.IRQ_HANDLER)
        return True

    def _interrupt(self) -> None:
        """Any but the field's may come so often that BASIC's time for it must be in the count."""
        timer = self.cpu.dump(basic.TIMER, 2)
        self.hardware.tick()
        if self.cpu.dump(basic.TIMER, 2) == timer:
            self.cpu.cycles += IRQ_CYCLES

    def _polcat(self) -> None:
        """A is the key, or 0 with Z set."""
        cpu, hardware = self.cpu, self.hardware
        self.calls["POLCAT"] += 1
        self._spend(POLCAT_CYCLES)
        hardware.keyboard_seen = cpu.instructions
        self.found_no_key = hardware.typed >= len(self.keys)
        if self.found_no_key:
            cpu["a"], cpu["cc"] = 0, cpu["cc"] & 0xF1 | 0x04
        else:
            cpu["a"], cpu["cc"] = ord(self.keys[hardware.typed]), cpu["cc"] & 0xF1
            hardware.typed, hardware.key_down = hardware.typed + 1, False

    def _wait_for_key(self) -> bool:
        """A is the key. False if none is left."""
        self.is_waiting = self.hardware.typed >= len(self.keys)
        if not self.is_waiting:
            self._polcat()
            self.cpu.load(self._cursor(), bytes([basic.BLANK]))  # where it blinked
        return not self.is_waiting

    def _cls(self, colour: int | None) -> None:
        """With blanks, or with blocks of colour 0 to 8. Uses A for a colour, and always B and X."""
        cpu, byte = self.cpu, basic.BLANK
        self.calls["CLS"] += 1
        self._spend(CLS_CYCLES)
        if colour is not None:
            cpu["a"], byte = 0, 0x8F | (colour - 1) % 8 << 4 if colour else 0x80
        cpu.load(SCREEN.start, bytes([byte]) * len(SCREEN))
        cpu.load(basic.CURSOR, SCREEN.start.to_bytes(2))
        cpu["b"], cpu["x"], cpu["cc"] = byte, SCREEN.stop, cpu["cc"] & 0xF0

    def _chrout(self) -> bool:
        device = self.cpu.dump(basic.DEVICE_NUMBER, 1)[0]
        if device not in (0, PRINTER):
            self.refusal = (
                f"calls CHROUT for device {device}, and only the screen and the printer are simulated"
            )
            return False
        if self._is_hooked():
            self.refusal = "calls CHROUT with a routine of its own hooked in at $0167, which is not simulated"
            return False
        self.calls["CHROUT"] += 1
        self._spend(CHROUT_CYCLES if device == 0 else PRINTER_CYCLES)
        self._printed.append(self.cpu["a"])
        if device == 0:
            self._show(self.cpu["a"])
        return True

    def _is_hooked(self) -> bool:
        hook = self.cpu.dump(basic.CHROUT_HOOK, 3)
        if hook[0] == RTS or self.cpu.marks(basic.CHROUT_HOOK + 1, 2) & UNKNOWN:
            return False
        routine = int.from_bytes(hook[1:])
        return bool(self.cpu.marks(routine, 1) & USED) and not is_rom(self.machine, routine)

    def _cursor(self) -> int:
        return min(max(int.from_bytes(self.cpu.dump(basic.CURSOR, 2)), SCREEN.start), SCREEN.stop - 1)

    def _show(self, character: int) -> None:
        """On the text screen, at BASIC's cursor."""
        cpu, blank = self.cpu, bytes([basic.BLANK])
        cursor = self._cursor()
        data = b""
        if character == BACKSPACE and cursor > SCREEN.start:
            cursor -= 1
            cpu.load(cursor, blank)
        elif character == ENTER:
            data = blank * (COLUMNS - cursor % COLUMNS)
            self._spend(BLANK_CYCLES * (len(data) - 1))
        elif character >= 0x80:
            data = bytes([character])
        elif character >= 0x20:  # lower case is inverse
            data = bytes([character - 0x60 if character >= 0x60 else character | 0x40])
        cpu.load(cursor, data)
        cursor += len(data)
        if cursor == SCREEN.stop:
            cpu.load(SCREEN.start, cpu.dump(SCREEN.start + COLUMNS, len(SCREEN) - COLUMNS) + blank * COLUMNS)
            cursor -= COLUMNS
            self._spend(SCROLL_CYCLES)
        cpu.load(basic.CURSOR, cursor.to_bytes(2))
