"""Turning a report into cycles. Whatever the runner adds is measured on the machine, when first needed."""

import logging
import math
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from retrobench.harness.errors import Unreachable
from retrobench.targets.coco import contract
from retrobench.targets.coco.agent import counting, hooks, protocol
from retrobench.targets.coco.agent.clocks import Arrivals, FieldRate, FieldReading
from retrobench.targets.coco.agent.counting import Expected, NoCount, Witnesses
from retrobench.targets.coco.agent.firmware import Firmware
from retrobench.targets.coco.agent.resident import Resident
from retrobench.targets.coco.agent.runner import CALLS, CallReport, Order, Poke, Shape
from retrobench.targets.coco.machine import Registers
from retrobench.targets.coco.simulation import basic

log = logging.getLogger(__name__)

NTSC_LINES, PAL_LINES = range(260, 266), range(310, 316)
PHASE_FIELDS = 7  # the sum of the routine `phase` holds this many whole fields: the mean of 2 to 12
KNOWN_LOOPS, CHECKED_LOOPS = 12_000, 5_003  # of the routine `known`, to calibrate and then to check
LINGER = 8 * 0x10000 / contract.NTSC_HZ  # seconds for each turn of the routine `linger`
TOLERANCE = 2  # cycles by which the check may be off, for MAME's sake
EDGES_AROUND = counting.EDGES + 2  # from the job's start to the first mark after it, if it takes no time
RTS, LDMD, STA = (5, 4), (5, 5), (5, 4)  # cycles in emulation mode and in native mode


class CycleCount(NamedTuple):
    cycles: int
    error: int
    duration: float  # in cycles of the normal clock


class Stopwatch:
    def __init__(
        self, resident: Resident, tidy: tuple[Poke, ...], simulated_phase: Callable[[Firmware, bool], int]
    ) -> None:
        """`simulated_phase` runs the routine `phase` on the simulator, at either clock."""
        self._resident, self._simulated_phase = resident, simulated_phase
        self._plain = Shape(tidy=tidy)
        self._own = cache(self._run_own)
        self.delay = cache(self._delay)
        self._rate: FieldRate | None = None
        self.field = self._own(self._plain, "empty").polls.field
        self.is_pal = self.field // counting.LINE in PAL_LINES
        self._rate = FieldRate(
            resident.clock, self.field / (contract.PAL_HZ if self.is_pal else contract.NTSC_HZ)
        )
        self.self_check_error = self._cost(self._plain, "known", CHECKED_LOOPS) - 8 * CHECKED_LOOPS
        usual = self.field // counting.LINE in (*NTSC_LINES, *PAL_LINES)
        if abs(self.self_check_error) > TOLERANCE or not usual:
            raise Unreachable(
                f"the agent cannot count on this machine: a video field lasts {self.field} cycles, and a "
                f"routine of known length came out {self.self_check_error:+} cycles off. Remove any "
                "accelerator, and any cartridge that interrupts; a 6309 must start in its 6809 mode."
            )

    @property
    def rate(self) -> FieldRate:
        assert self._rate  # it is None only during the first run
        return self._rate

    def span(self, arrivals: Arrivals, seconds: float) -> float | None:
        """Take the second clock's reading. It must be taken after every run."""
        return self._resident.clock.span(arrivals, self._rate.field if self._rate else 1 / 60, seconds)

    def count(
        self, shape: Shape, order: Order, report: CallReport, span: float | None, expected: Expected | None
    ) -> CycleCount:
        """Raises `NoCount`. With nothing expected, the job is taken to have left the clock alone."""
        nothing = self._own(shape, "nothing", md=order.md, delay=self.delay(shape))
        field = nothing.polls.field
        if report.polls.field != field:
            raise NoCount("it changed the CPU's clock or the video's timing")
        interrupts = report.interrupts * self.interrupt_cost(shape) if report.interrupts else 0
        stand_ins = self._stand_ins(shape, report, bool(expected and expected.stops_in_polcat))
        within = report.polls.remainder - nothing.polls.remainder + _nothing(shape) - interrupts - stand_ins
        slow, fast = (expected.slow, expected.fast) if expected else (0, 0)
        simulated = (slow * shape.weight(False) + fast - within) / field if expected else None
        fields = self._fields(report, span, bool(expected and expected.all_taken), simulated)
        counted = fields.fields * field + within
        if counted < 0:
            raise NoCount("it came out shorter than nothing, so it must have changed the video's timing")
        error = fields.doubt * field
        mixed = bool(slow and fast)
        if expected and expected.waits and report.interrupts > 1:
            # Whatever interrupts a wait costs it nothing, and only the simulator can say if these did.
            hidden = interrupts - self.interrupt_cost(shape)
            counted += hidden if slow * shape.weight(False) + fast - counted > hidden / 2 else 0
            error += hidden
        if expected and (expected.native or mixed):  # then these were not as measured
            error += interrupts + stand_ins
        elif expected and expected.waits:
            error += stand_ins
        elif not expected and self._resident.identity.cpu == "6309":
            error += interrupts // 4 + 1  # what native mode would save the runner
        if not mixed:
            cycles = counted // shape.weight(bool(fast) or shape.entry_fast)
        elif slow < fast:  # the machine gives only the time, so the smaller share is the simulator's
            cycles, error = counted - slow, error + slow + 1
        else:
            cycles, error = (counted + fast) // 2, error + fast // 2 + 1
        return CycleCount(cycles, error, counted / 2 if shape.count_fast else counted)

    def _fields(
        self, report: CallReport, span: float | None, all_taken: bool, simulated: float | None
    ) -> FieldReading:
        clock = self._resident.clock
        around = clock.marks + EDGES_AROUND
        if span and not all_taken:
            self._compare_clocks(span)
        reading = self.rate.read(span, as_a_check=all_taken)
        if reading:
            reading = reading._replace(fields=reading.fields - around)
        seen = Witnesses(reading, bool(clock.port), report.interrupts, all_taken, simulated)
        fields = counting.whole_fields(seen)
        if all_taken:
            self.rate.learn(fields.fields + around, span)
        return fields

    def _compare_clocks(self, span: float) -> None:
        """Time known fields for long enough to be sure of this span."""
        if not self.rate.works:  # the line may have become steady since
            self._run_own(self._plain, "empty")
        wanted = self.rate.wanted(span) if self.rate.works else 0
        if wanted > 5:
            log.warning("Comparing the CoCo's clock with this computer's for %.0f s, once.", wanted)
        if wanted:
            self._run_own(self._plain, "linger", Registers(y=math.ceil(wanted / LINGER)), seconds=wanted + 1)

    def interrupt_cost(self, shape: Shape) -> int:
        known = self._own(shape, "known", Registers(x=KNOWN_LOOPS))
        excess = self._elapsed(shape, known) - 8 * KNOWN_LOOPS * shape.weight(shape.entry_fast)
        return round(excess / max(known.interrupts, 1))

    def _stand_ins(self, shape: Shape, report: CallReport, stopped_in_one: bool) -> int:
        """What CHROUT and POLCAT took, which the simulator does not count either."""
        weight, total = shape.weight(shape.entry_fast), 0
        for routine, calls in ((basic.CHROUT, report.printed), (basic.POLCAT, report.key_calls)):
            if calls:
                total += calls * round(self._cost(shape, "calling", CALLS, routine) / CALLS - 15 * weight)
        if stopped_in_one:
            plain = replace(shape, entry_native=False, end_native=False, end_fast=shape.entry_fast)
            stopped = self._own(plain, "calling", Registers(x=1, u=basic.POLCAT), idle_polls=0)
            total += stopped.polls.remainder - self._own(plain, "nothing").polls.remainder - 7 * weight
        return total

    def _delay(self, shape: Shape) -> int:
        """The padding that starts a job at the same point of its field as the simulator does."""
        if self.is_pal:  # which the simulator is not
            return 0
        found = self._own(shape, "phase").registers
        simulated = self._simulated_phase(self._resident.runner(shape), shape.entry_fast)
        lines = contract.FIELD_LINES[3 if self._resident.identity.is_coco3 else 2]
        longer = (self.field - lines * counting.LINE) * (2 if shape.entry_fast else 1)
        simulated += PHASE_FIELDS * longer
        delay = (found.a << 8 | found.b) - simulated & 0xFFFF
        delay += 2 * shape.entry_native  # which the last two instructions of `launch` then save
        return delay if delay < self.field // 2 else 0

    def _cost(self, shape: Shape, routine: str, x: int, u: int = 0) -> int:
        """The cycles of one of the runner's routines, without its RTS."""
        report = self._own(shape, routine, Registers(x=x, u=u))
        interrupts = report.interrupts * self.interrupt_cost(shape) if report.interrupts else 0
        return self._elapsed(shape, report) - interrupts

    def _elapsed(self, shape: Shape, report: CallReport) -> int:
        empty = self._own(shape, "empty").polls
        return report.interrupts * empty.field + report.polls.remainder - empty.remainder

    def _run_own(
        self,
        shape: Shape,
        routine: str,
        registers: Registers = Registers(),  # noqa: B008
        md: int = 0,
        delay: int = 0,
        idle_polls: int = 0xFFFF,
        seconds: float = 1,
    ) -> CallReport:
        resident = self._resident
        symbols = resident.runner(shape).symbols
        stack = symbols["OWN_STACK"] - 2
        order = Order(symbols[routine], stack, registers, md=md, idle_polls=idle_polls, room_for_text=CALLS)
        patches = hooks.vectors(symbols, resident.identity.is_coco3)
        if routine == "calling":
            patches |= hooks.console(symbols, in_ram=resident.identity.ram_kb >= 64)
        timer = resident.read(resident.base + basic.TIMER, 2) if shape.keep_timer else b""
        try:
            with resident.patched(hooks.joined(patches, resident.base)):
                report, arrivals = resident.run(shape, order, delay, seconds, seconds)
        except protocol.Silence:
            raise Unreachable(
                "the agent fell silent while it timed the video. Press reset and retry."
            ) from None
        resident.write(resident.base + basic.TIMER, timer)
        span = self.span(arrivals, seconds)
        if self._rate and routine != "phase":
            self._rate.learn(report.interrupts + resident.clock.marks + EDGES_AROUND, span)
        return report


def _nothing(shape: Shape) -> int:
    """The counted cycles of the routine `nothing`. A closing SWI is not counted."""
    before = LDMD[shape.entry_native] if shape.entry_native != shape.end_native else 0
    before += STA[shape.end_native] if shape.entry_fast != shape.end_fast else 0
    last = 0 if shape.end_swi else RTS[shape.end_native]
    return before * shape.weight(shape.entry_fast) + last * shape.weight(shape.end_fast)
