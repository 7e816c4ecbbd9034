"""The verdict on a program's passes, from the figures that its processes report."""

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request
from retrobench.targets.unix import same_work
from retrobench.targets.unix.elapsed import MeasuredSample

SAME = {"same_work": 1, "first_pass": 0.94e-3, "later_pass": 0.94e-3}
SHORTER = {"same_work": 0, "first_pass": 0.94e-3, "later_pass": 0.75e-3}
FEWER = SHORTER | {"first_instructions": 900, "later_instructions": 90}


def sample(*reports):
    passes = (same_work.Passes(MeasuredSample(b"answer"), numbers, [], []) for numbers in reports)
    return same_work.sample(lambda *_: next(passes), None, Request(repeats=2), same_work.PassFacts())


@pytest.mark.parametrize("lucky", [1, 2, 3])
def test_a_lucky_timing_refuses_nothing(lucky):
    assert sample(*[SHORTER] * lucky, SAME) == MeasuredSample(b"answer")


def test_brief_passes_that_one_process_cannot_judge_are_compared_again():
    assert sample({"first_pass": 0.2e-3, "later_pass": 0.1e-3}, SAME) == MeasuredSample(b"answer")


def test_passes_that_seem_to_slow_in_one_process_are_trusted():
    assert sample(SAME | {"slowing": 1}, SAME) == MeasuredSample(b"answer")


def test_passes_that_slow_in_every_process_are_unchecked():
    assert sample(*[SAME | {"slowing": 1}] * 4).unchecked == same_work.SLOWING


def test_a_difference_in_time_that_every_process_shows_is_refused():
    with pytest.raises(Crashed, match=r"less work than the first \(0.75 ms against 0.94 ms\)"):
        sample(*[SHORTER] * 4)


def test_a_difference_in_instructions_is_refused_at_once():
    with pytest.raises(Crashed, match="90 instructions against at least 900"):
        sample(FEWER, SAME)


def timed(first, later, repeats, facts, faults=lambda passes: 0):
    """Takes each pass's seconds, or None if it fails. Gives two samples' doubts, and each run's passes."""
    runs = []

    def run(request, comparing):
        runs.append(request.repeats)
        if later is None and request.repeats > 1:
            raise Crashed("it cannot be repeated.")
        seconds = first + (later or 0) * (request.repeats - 1)
        numbers = SAME | {"faults": faults(request.repeats), "system_seconds": seconds / 2}
        return same_work.Passes(MeasuredSample(b"", seconds=seconds), numbers, [], [])

    return {same_work.sample(run, None, Request(repeats=repeats), facts).unchecked for _ in range(2)}, runs


@pytest.mark.parametrize("first", [0.2e-3, 50e-3])
@pytest.mark.parametrize(("share", "doubt"), [(0.8, same_work.COLD), (None, same_work.COLD), (0.9, "")])
def test_a_first_pass_is_trusted_only_if_later_ones_take_as_long(first, share, doubt):
    assert timed(first, share and share * first, 100, same_work.PassFacts(writes_files=True))[0] == {doubt}


@pytest.mark.parametrize("repeats", [1, 5])
def test_a_sample_that_is_mostly_its_first_touch_of_memory_is_unchecked(repeats):
    assert timed(0.2, 0.02, repeats, same_work.PassFacts(), lambda _: 9000)[0] == {same_work.COLD}
    assert timed(0.2, 0.19, repeats, same_work.PassFacts(), lambda _: 9000)[0] == {""}


def test_page_faults_that_every_pass_has_are_no_cold_start():
    assert timed(0.2, 0.1, 1, same_work.PassFacts(), lambda passes: 9000 * passes)[0] == {""}


def test_further_passes_are_made_only_for_a_timed_sample_with_page_faults():
    assert timed(0.2, 0, 1, same_work.PassFacts()) == ({""}, [1, 1])
    assert timed(0.2, 0, 1, same_work.PassFacts(is_timed=False), lambda _: 9000) == ({""}, [1, 1])
