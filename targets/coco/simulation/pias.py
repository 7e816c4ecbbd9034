"""The two PIAs, and the keyboard behind the first. This is compiled with the processor."""

from retrobench.targets.coco.simulation.timers import PIA_CONTROL, PIA_DATA, PIA_DIRECTION, PIA_FLAG, Timers

SHIFT = 0x40  # in a key's code, above its row and column
JOYSTICK = 0x100  # in place of a key: the low byte has the bits of port A that it flips
KEY_FIELDS = 3  # for which a key is up, then down


class Pias(Timers):
    """A key's code has its column in bits 0 to 2, and its row in bits 3 to 5."""

    def __init__(self) -> None:
        super().__init__()
        self.keys: list[int] = []  # to be typed
        self.key_count = 0
        self.moves_joystick = False
        self.typed = 0
        self.key_down = False
        self.key_change = -1  # the time from which it is pressed or released
        self.keyboard_seen = -1  # the processor's `instructions` when it last scanned

    def _start_typing(self, keys: list[int]) -> None:
        self.keys, self.key_count = keys, len(keys)
        self.moves_joystick = self.key_count > 0 and keys[0] >= JOYSTICK
        self.clock_changes = 0
        self.typed, self.key_down, self.key_change = 0, False, -1

    def _read_pia(self, port: int, control: bool) -> int:
        """Ports 0 and 1 are PIA 0's A and B."""
        if control:
            self.cpu.time_seen = self.cpu.instructions
            return self.chips[PIA_CONTROL + port]
        outputs = self.chips[PIA_DIRECTION + port]
        if not self.chips[PIA_CONTROL + port] & 4:
            return outputs
        if self.chips[PIA_CONTROL + port] & PIA_FLAG:
            self.chips[PIA_CONTROL + port] &= ~PIA_FLAG
            self._signal()
        inputs = 0xFF
        if port == 0:  # bit 7 compares a joystick, which is centred, with the DAC
            inputs = self._key_rows() ^ (0x80 if self.chips[PIA_DATA + 2] < 0x84 else 0)
        return self.chips[PIA_DATA + port] & outputs | inputs & ~outputs

    def _key_rows(self) -> int:
        """Keys go up and down only while the program is scanning, so it misses none."""
        columns = ~self.chips[PIA_DATA + 1] & 0xFF
        if not columns and not self.moves_joystick:
            return 0x7F
        self.keyboard_seen = self.cpu.instructions
        if self.ticks >= self.key_change and self.typed < self.key_count:
            if self.key_change >= 0:
                self.typed += 1 if self.key_down else 0
                self.key_down = not self.key_down
            self.key_change = self.ticks + KEY_FIELDS * self.field
        if not self.key_down or self.typed >= self.key_count:
            return 0x7F
        key: int = self.keys[self.typed]
        if key & JOYSTICK:
            return 0x7F ^ key & 0xFF
        rows = (columns >> (key & 7) & 1) << (key >> 3 & 7)
        if key & SHIFT and columns & 0x80:
            rows |= 0x40
        return 0x7F & ~rows

    def _write_pia(self, port: int, control: bool, value: int) -> None:
        if control:
            self.chips[PIA_CONTROL + port] = self.chips[PIA_CONTROL + port] & PIA_FLAG | value & 0x3F
            self._plan_edges()
        elif self.chips[PIA_CONTROL + port] & 4:
            self.chips[PIA_DATA + port] = value
        else:
            self.chips[PIA_DIRECTION + port] = value
