"""The second clock, which tells how many video fields a job took, whatever the job did to interrupts.

The runner marks some field edges before the job and some after it. They are a whole number of fields
apart, so a clock that is right to within half a field, 8 ms, gives that number exactly.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

FIRST_MARK = 0x90  # the marks are numbered from here; DriveWire's requests have other codes
MARK_PORT = 0xFF6F  # no CoCo has anything here; an emulator is made to watch it

DRIFT = 5e-6  # by which two crystals may move apart after they have been compared, as they warm up
MOST_FOR_CERTAINTY = 0.6  # of a field. A reading may lie a quarter off, so a wrong one needs three quarters.
LONGEST_COMPARISON = 300  # seconds

Arrivals = Sequence[tuple[float, int]]  # times, and the bytes that came at them


class SecondClock(Protocol):
    marks: int  # how many it needs at each end
    port: int  # where they are written, or 0 to have them sent along the line
    error: float  # in seconds, of the time that it gives for one end

    def span(self, arrivals: Arrivals, field: float, expected: float) -> float | None:
        """Seconds from the first mark before the job to the first after it, or None if it cannot tell.

        `field` is a field's length. `expected` is a rough guess, for a clock that wraps round."""


class HostClock:
    """The times at which the marks arrive. A steady delay cancels, and of the rest the least is taken."""

    marks = 8
    port = 0
    error = 0.002
    AGREEING = 5  # marks within `error` of the earliest. An adapter's 16 ms timer gives 3, and a stall 1.

    def span(self, arrivals: Arrivals, field: float, expected: float) -> float | None:
        before, after = (self._first_edge(arrivals, FIRST_MARK + skip, field) for skip in (0, self.marks))
        return None if before is None or after is None else after - before

    def _first_edge(self, arrivals: Arrivals, first: int, field: float) -> float | None:
        times = [when - (byte - first) * field for when, byte in arrivals if 0 <= byte - first < self.marks]
        early = [when for when in times if when - min(times) <= self.error]
        return min(times) if len(early) >= self.AGREEING else None


class FieldReading(NamedTuple):
    fields: int
    doubt: int  # whole fields by which it may be off, either way


class FieldRate:
    """A field's length on the second clock, from the longest stretch of known fields so far."""

    def __init__(self, clock: SecondClock, nominal: float) -> None:
        self.clock = clock
        self.field = nominal  # in seconds
        self._compared = 0.0  # the seconds that it is known from

    @property
    def works(self) -> bool:
        return self._compared > 0

    def learn(self, fields: int, span: float | None) -> None:
        """A span that is 2% off is not a CoCo's in real time: an emulator at full speed, perhaps."""
        if span and span > self._compared and abs(span / fields / self.field - 1) < 0.02:
            self.field, self._compared = span / fields, span

    def uncertainty(self, span: float) -> float:
        """In seconds: that of both ends, of the field's length, and of the crystals since."""
        return 2 * self.clock.error * (1 + span / self._compared) + DRIFT * span

    def wanted(self, span: float) -> float:
        """The seconds of known fields that would make this span certain, or 0 if there is no more to gain."""
        if self.uncertainty(span) <= MOST_FOR_CERTAINTY * self.field:
            return 0
        spare = 0.9 * MOST_FOR_CERTAINTY * self.field - 2 * self.clock.error - DRIFT * span
        needed = 2 * self.clock.error * span / spare if spare > 0 else LONGEST_COMPARISON
        needed = min(needed, LONGEST_COMPARISON)
        return needed if needed > 1.1 * self._compared else 0

    def read(self, span: float | None, as_a_check: bool = False) -> FieldReading | None:
        """None if there is no reading, or one that is too far from a whole number of fields.

        One in doubt will do as a check, but otherwise only when no comparison could remove the doubt."""
        if span is None or not self.works:
            return None
        fields, uncertainty = round(span / self.field), self.uncertainty(span)
        if uncertainty > MOST_FOR_CERTAINTY * self.field:
            could_be_certain = self.wanted(span) > 0 and not as_a_check
            return None if could_be_certain else FieldReading(fields, round(uncertainty / self.field + 0.5))
        if abs(span - fields * self.field) > min(self.field / 4, uncertainty):
            return None
        return FieldReading(fields, 0)
