"""The verdict on a program's passes, from the figures that its processes report."""

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix import same_work

SAME = {"same_work": 1, "first_pass": 0.94e-3, "later_pass": 0.94e-3}
SHORTER = {"same_work": 0, "first_pass": 0.94e-3, "later_pass": 0.75e-3}
FEWER = SHORTER | {"first_instructions": 900, "later_instructions": 90}


def sample(*reports):
    passes = (same_work.Passes(Sample(b"answer"), numbers, [], []) for numbers in reports)
    return same_work.sample(lambda *_: next(passes), Request(repeats=2), same_work.PassFacts())


@pytest.mark.parametrize("lucky", [1, 2, 3])
def test_a_lucky_timing_refuses_nothing(lucky):
    assert sample(*[SHORTER] * lucky, SAME) == Sample(b"answer")


def test_passes_that_seem_to_slow_in_one_process_are_trusted():
    assert sample(SAME | {"slowing": 1}, SAME) == Sample(b"answer")


def test_passes_that_slow_in_every_process_are_unchecked():
    assert sample(*[SAME | {"slowing": 1}] * 4).unchecked == same_work.SLOWING


def test_a_difference_in_time_that_every_process_shows_is_refused():
    with pytest.raises(Crashed, match=r"less work than the first \(0.75 ms against 0.94 ms\)"):
        sample(*[SHORTER] * 4)


def test_a_difference_in_instructions_is_refused_at_once():
    with pytest.raises(Crashed, match="90 instructions against at least 900"):
        sample(FEWER, SAME)
