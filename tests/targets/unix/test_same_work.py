"""The verdict on a program's passes, from the figures that its processes report."""

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix import same_work
from retrobench.targets.unix.elapsed import MeasuredSample

SAME = {"same_work": 1, "first_pass": 0.94e-3, "later_pass": 0.94e-3}
SHORTER = {"same_work": 0, "first_pass": 0.94e-3, "later_pass": 0.75e-3}
FEWER = SHORTER | {"first_instructions": 900, "later_instructions": 90}


def sample(*reports):
    passes = (same_work.Passes(Sample(b"answer"), numbers, [], []) for numbers in reports)
    return same_work.sample(lambda *_: next(passes), Request(repeats=2), same_work.PassFacts())


@pytest.mark.parametrize("lucky", [1, 2, 3])
def test_a_lucky_timing_refuses_nothing(lucky):
    assert sample(*[SHORTER] * lucky, SAME) == Sample(b"answer")


def test_brief_passes_that_one_process_cannot_judge_are_compared_again():
    assert sample({"first_pass": 0.2e-3, "later_pass": 0.1e-3}, SAME) == Sample(b"answer")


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


def first_passes(first, later):
    """Takes each pass's seconds, or None if it fails. Gives two samples, and each run's passes."""
    runs, facts = [], same_work.PassFacts(writes_files=True)

    def run(request, comparing):
        runs.append(request.repeats)
        if later is None and request.repeats > 1:
            raise Crashed("it cannot be repeated.")
        seconds = first + (later or 0) * (request.repeats - 1)
        return same_work.Passes(MeasuredSample(b"", seconds=seconds), {}, [], [])

    return [same_work.sample(run, Request(repeats=100), facts) for _ in range(2)], runs


@pytest.mark.parametrize(
    ("later", "doubt"), [(0.1e-3, same_work.COLD), (None, same_work.COLD), (0.19e-3, "")]
)
def test_a_brief_first_pass_is_trusted_only_if_later_ones_take_as_long(later, doubt):
    samples, _ = first_passes(0.2e-3, later)
    assert [(each.seconds, each.unchecked) for each in samples] == [(pytest.approx(0.02), doubt)] * 2


def test_a_long_first_pass_needs_no_later_ones():
    samples, runs = first_passes(5e-3, 0)
    assert not samples[0].unchecked and set(runs) == {1}
