import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.execution.sampling import Sampler, median_interval
from retrobench.harness.model.job import Sample


def sampled(per_pass, tick, waiting=lambda number: 0):
    sampler = Sampler()
    for number in range(100):
        if sampler.done:
            return sampler
        seconds = sampler.repeats * per_pass
        sampler.add(
            Sample(b"", seconds=seconds // tick * tick, tick=tick, wall_seconds=seconds + waiting(number))
        )
    pytest.fail("it never finished")


@given(st.floats(1e-8, 10), st.sampled_from([1e-9, 1e-6, 0.004, 0.01]))
def test_every_kept_sample_is_long_enough(per_pass, tick):
    kept = sampled(per_pass, tick).kept
    assert len(kept) == 7
    assert all(sample.seconds >= max(0.1, 100 * tick) for sample in kept)
    assert kept[0].seconds <= max(per_pass, 2.5 * max(0.1, 100 * tick))


def test_a_disturbed_sample_is_repeated_and_it_says_so():
    sampler = sampled(1, 1e-9, lambda number: 5 * (number == 3))
    assert [sample.wall_seconds for sample in sampler.kept] == [1] * 7
    assert sampler.notes == ["repeated 1 disturbed sample."]


def test_a_machine_that_is_always_busy_still_finishes():
    assert "7 of the samples kept" in sampled(1, 1e-9, lambda number: 1).notes[1]


def test_an_exact_count_takes_one_sample():
    sampler = Sampler(exact=True)
    sampler.add(Sample(b"", seconds=1e-5, cycles=9))
    assert (sampler.done, sampler.repeats, sampler.notes) == (True, 1, [])


@pytest.mark.parametrize(
    ("count", "ranks"), [(1, (1, 1)), (7, (1, 7)), (9, (2, 8)), (20, (6, 15)), (100, (40, 61))]
)
def test_the_interval_uses_the_textbook_ranks(count, ranks):
    assert median_interval(range(1, count + 1)) == ranks


def test_the_interval_holds_the_true_median_95_times_in_100():
    draw = random.Random(1)
    intervals = [median_interval([draw.lognormvariate(0, 1) for _ in range(12)]) for _ in range(2000)]
    assert sum(low <= 1 <= high for low, high in intervals) >= 1900
