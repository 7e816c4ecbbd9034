"""Whole fields from the second clock: the right number or a refusal, never a wrong one."""

import math
import random

import pytest

from retrobench.targets.coco.agent.clocks import FIRST_MARK, FieldRate, FieldReading, HostClock
from retrobench.targets.coco.agent.counting import NoCount, Witnesses, whole_fields

FIELD = 14934 / 894_886.25
CLOCK = HostClock()

# When a byte that is sent at `now` arrives.
LINES = {
    "prompt": lambda now, rng: now + rng.uniform(0, 0.001),
    "a steady 16 ms": lambda now, rng: now + 0.016 + rng.uniform(0, 0.001),
    "a 16 ms timer": lambda now, rng: math.ceil(now / 0.016) * 0.016,
    "up to 16 ms": lambda now, rng: now + rng.uniform(0, 0.016),
    "stalls": lambda now, rng: max(now, now // 1 + 0.4),
    "lossy": lambda now, rng: now if rng.random() < 0.7 else None,
}


def span(fields, line, ppm, rng):
    start, arrivals = rng.uniform(0, 100), []
    for index in range(2 * CLOCK.marks):
        edge = index if index < CLOCK.marks else fields + index - CLOCK.marks
        arrived = line(start + edge * FIELD * (1 + ppm / 1e6), rng)
        if arrived is not None:
            arrivals.append((arrived, FIRST_MARK + index))
    return CLOCK.span(arrivals, FIELD, 0)


def reading(fields, line, ppm, rng):
    """As on first contact: a short comparison, then one as long as the job needs."""
    rate = FieldRate(CLOCK, FIELD)
    rate.learn(34, span(34, line, ppm, rng))
    if rate.works:
        known = 34 + math.ceil(rate.wanted(fields * FIELD) / FIELD)
        rate.learn(known, span(known, line, ppm, rng))
    return rate.read(span(fields, line, ppm, rng))


@pytest.mark.parametrize("line", LINES)
@pytest.mark.parametrize("ppm", [0, 500, -500])
def test_a_job_gets_its_fields_or_none(line, ppm):
    rng, counted = random.Random(f"{line}{ppm}"), 0
    for _ in range(300):
        fields = rng.choice([30, 90, 600, 3600, 18_000])
        found = reading(fields, LINES[line], ppm, rng)
        assert found in (None, FieldReading(fields, 0))
        counted += found is not None
    assert counted == 300 or line not in ("prompt", "a steady 16 ms")


def test_an_hour_is_counted_with_its_doubt():
    fields, doubt = reading(216_000, LINES["prompt"], 500, random.Random(1))
    assert 0 < doubt < 10
    assert abs(fields - 216_000) <= doubt


def test_an_emulator_at_full_speed_is_no_clock():
    rate = FieldRate(CLOCK, FIELD)
    rate.learn(34, 34 * FIELD / 17)
    assert rate.read(60 * FIELD) is None


@pytest.mark.parametrize(
    ("clock", "interrupts", "all_taken", "simulated", "result"),
    [
        (FieldReading(60, 0), 60, True, 60, (60, 0)),
        (FieldReading(60, 0), 1, False, 60, (60, 0)),
        (FieldReading(60, 0), 1, False, 57.3, (60, 0)),  # the machine is right, not the simulator
        (FieldReading(60, 0), 1, False, None, (60, 0)),
        (FieldReading(61, 2), 60, True, 57.3, (60, 0)),
        (FieldReading(61, 2), 1, False, 60, (61, 2)),
        (None, 60, True, 60.1, (60, 0)),
        (FieldReading(60, 0), 59, True, 60, "second clock gives 60"),
        (FieldReading(61, 0), 1, False, 60, "held up"),
        (None, 1, False, 60, "low-latency"),
        (None, 60, False, None, "low-latency"),
    ],
)
def test_the_witnesses(clock, interrupts, all_taken, simulated, result):
    seen = Witnesses(clock, False, interrupts, all_taken, simulated)
    if isinstance(result, str):
        with pytest.raises(NoCount, match=result):
            whole_fields(seen)
    else:
        assert whole_fields(seen) == result
