"""The time in a CoCo, and the interrupts that it brings. This is compiled with the processor.

Time is in ticks of the 3.58 MHz colour clock: 4 in a cycle, or 2 at the fast clock. Flags are brought up to
date only when something looks at them.
"""

from array import array

from retrobench.targets.coco.contract import ENTRY_PHASE, FIELD_LINES
from retrobench.targets.m6809.simulator.state import FIRQ, IRQ, NEVER, Cpu, Devices

LINE = 228  # ticks
LINE_PULSE, FIELD_PULSE = 16, 32 * LINE  # from the falling edge to the rising one
TIMER_EXTRA = 2  # counts that the 1986 GIME's timer adds to each period

# Places in `chips`. Each of the PIAs' three registers is there for four ports.
PIA_DATA, PIA_DIRECTION, PIA_CONTROL, SAM, PENDING = 0, 4, 8, 12, 13
GIME_INIT, GIME_TIMER_RATE, GIME_IRQ, GIME_FIRQ, GIME_TIMER = 0x90, 0x91, 0x92, 0x93, 0x94
PIA_FLAG, PIA_RISING, PIA_ENABLED = 0x80, 0x02, 0x01  # bits of PIA_CONTROL
FAST = 0x1000  # a bit of SAM
BY_TIMER, BY_LINE, BY_FIELD = 0x20, 0x10, 0x08  # bits of GIME_IRQ and GIME_FIRQ


def next_after(ticks: int, period: int, phase: int) -> int:
    return ticks + period - (ticks + period - phase) % period


class Timers(Devices):
    """The chips' registers, and the part of their behaviour that depends on time."""

    def __init__(self) -> None:
        self.cpu: Cpu = None  # type: ignore[assignment]  # its owner sets it
        self.model = 2
        self.chips = array("q", [0] * 0x100)
        self.saved_chips = array("q", [0] * 0x100)
        self.field = 262 * LINE
        self.ticks = 0  # since the field in which the call started
        self.counted = 0  # the processor's cycles at that time
        self.rate = 4
        self.next_line = 0
        self.next_field = 0
        self.next_timer = NEVER

    def register(self, place: int) -> int:
        return self.chips[place & 0xFF]

    def settings(self) -> list[int]:
        """The registers, but for the flags that time sets."""
        registers = [self.chips[place] for place in range(0xC0)]
        registers[PIA_CONTROL] &= ~PIA_FLAG
        registers[PIA_CONTROL + 1] &= ~PIA_FLAG
        return registers

    def checkpoint(self) -> None:
        for place in range(0x100):
            self.saved_chips[place] = self.chips[place]

    def now(self) -> int:
        """In ticks since the call started."""
        self._advance(self.cpu.cycles)
        return self.ticks - 4 * ENTRY_PHASE

    def phase(self) -> tuple[int, int]:
        """Two moments with the same phase have the same interrupts ahead of them."""
        self._advance(self.cpu.cycles)
        ticks = self.ticks
        timed = (self.chips[GIME_IRQ] | self.chips[GIME_FIRQ]) & BY_TIMER and self.next_timer != NEVER
        return ticks % self.field, self.next_timer - ticks if timed else 0

    def on_time(self) -> None:
        self._advance(self.cpu.cycles)

    def _start_clocks(self) -> None:
        self.field = FIELD_LINES[self.model] * LINE
        self.ticks, self.counted = 4 * ENTRY_PHASE, self.cpu.cycles
        self.chips[PIA_CONTROL + 1] &= ~PIA_FLAG
        self._restart_timer()
        self._set_rate()
        self._plan_edges()

    def _set_rate(self) -> None:
        self.rate = 2 if self.chips[SAM] & FAST else 4
        self._signal()

    def _plan_edges(self) -> None:
        self.next_line = next_after(
            self.ticks, LINE, LINE_PULSE if self.chips[PIA_CONTROL] & PIA_RISING else 0
        )
        rising = self.chips[PIA_CONTROL + 1] & PIA_RISING
        self.next_field = next_after(self.ticks, self.field, FIELD_PULSE if rising else 0)
        self._signal()

    def _timer_period(self) -> int:
        count = (self.chips[GIME_TIMER] & 0x0F) << 8 | self.chips[GIME_TIMER + 1]
        return (count + TIMER_EXTRA) * (1 if self.chips[GIME_TIMER_RATE] & 0x20 else LINE) if count else 0

    def _restart_timer(self) -> None:
        period = self._timer_period()
        self.next_timer = self.ticks + period if period else NEVER

    def _program_gime(self, place: int) -> None:
        """One of $FF90-$FF95 has been written."""
        if place == GIME_TIMER or (place == GIME_TIMER + 1 and self.next_timer == NEVER):
            self._restart_timer()
        self.chips[PENDING] &= self.chips[GIME_IRQ]
        self.chips[PENDING + 1] &= self.chips[GIME_FIRQ]
        self._signal()

    def _take_pending(self, place: int) -> int:
        pending = self.chips[PENDING + place - GIME_IRQ]
        self.chips[PENDING + place - GIME_IRQ] = 0
        self.cpu.time_seen = self.cpu.instructions
        self._signal()
        return pending

    def _advance(self, cycles: int) -> None:
        if cycles <= self.counted:
            return
        self.ticks += (cycles - self.counted) * self.rate
        self.counted = cycles
        if self.ticks >= min(self.next_line, self.next_field, self.next_timer):
            self._raise_flags()

    def _raise_flags(self) -> None:
        events = 0
        if self.ticks >= self.next_line:
            self.next_line = next_after(self.ticks, LINE, self.next_line % LINE)
            self.chips[PIA_CONTROL] |= PIA_FLAG
            events |= BY_LINE
        if self.ticks >= self.next_field:
            self.next_field = next_after(self.ticks, self.field, self.next_field % self.field)
            self.chips[PIA_CONTROL + 1] |= PIA_FLAG
            events |= BY_FIELD
        if self.ticks >= self.next_timer:
            period = self._timer_period()
            self.next_timer = next_after(self.ticks, period, self.next_timer % period) if period else NEVER
            events |= BY_TIMER
        self.chips[PENDING] |= events & self.chips[GIME_IRQ]
        self.chips[PENDING + 1] |= events & self.chips[GIME_FIRQ]
        if self.counted >= self.cpu.next_event:  # only then can a line change
            self._signal()

    def _gime_sources(self, place: int) -> int:
        """Those that may raise IRQ or FIRQ."""
        switch = 0x20 if place == GIME_IRQ else 0x10
        return self.chips[place] & (BY_TIMER | BY_LINE | BY_FIELD) if self.chips[GIME_INIT] & switch else 0

    def _field_alone(self) -> bool:
        return not (self.chips[PIA_CONTROL] & PIA_ENABLED or self._gime_sources(GIME_IRQ))

    def _signal(self) -> None:
        """Tell the processor how its interrupt lines stand, and when they may next change."""
        cpu = self.cpu
        irq, firq = self._gime_sources(GIME_IRQ), self._gime_sources(GIME_FIRQ)
        lines = (IRQ if irq & self.chips[PENDING] else 0) | (FIRQ if firq & self.chips[PENDING + 1] else 0)
        for port in range(2):
            if self.chips[PIA_CONTROL + port] & PIA_ENABLED:
                irq |= BY_FIELD if port else BY_LINE
                lines |= IRQ if self.chips[PIA_CONTROL + port] & PIA_FLAG else 0
        soonest = self.next_line if (irq | firq) & BY_LINE else NEVER
        if (irq | firq) & BY_FIELD:
            soonest = min(soonest, self.next_field)
        if (irq | firq) & BY_TIMER:
            soonest = min(soonest, self.next_timer)
        if soonest != NEVER:
            soonest = self.counted + (soonest - self.ticks + self.rate - 1) // self.rate
        armed = (IRQ if irq else 0) | (FIRQ if firq else 0)
        if lines != cpu.lines or armed != cpu.armed or soonest < cpu.next_event:
            cpu.deadline = 0
        cpu.lines, cpu.armed, cpu.next_event = lines, armed, soonest
