import random
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.analysis import exact
from retrobench.harness.analysis.exact import Count
from retrobench.harness.analysis.series import analyse
from retrobench.harness.display.formatting import describe
from retrobench.harness.results import load_results
from speed import alarms
from tests.support.histories import FIRST_NIGHT, counted, measured, row, write


@pytest.fixture
def series_of(tmp_path):
    def analysed(rows, day=400):
        [series] = analyse(load_results(write(tmp_path, rows)), FIRST_NIGHT + timedelta(days=day))
        return series

    return analysed


def noisy(times, noise=0.02, **fields):
    rng = random.Random(5)
    return [measured(night, time * rng.gauss(1, noise), **fields) for night, time in enumerate(times)]


@given(st.integers(1, 2**62), st.integers(1, 10**6))
def test_one_more_cycle_is_slower_however_many_there_are(cycles, ops):
    old, new = Count(ops, cycles, 0, 0), Count(ops, cycles + 1, 0, 0)
    assert [exact.judge(*pair) for pair in ((old, new), (new, old), (old, old))] == [
        "slower",
        "faster",
        "same",
    ]


@pytest.mark.parametrize("kind", [{}, {"timing": "measured"}, {"timing": "modelled"}])
def test_an_exact_step_shows_at_once(series_of, kind):
    series = series_of([counted(night, 10**9 + (night == 2), **kind) for night in range(3)])
    assert (series.exact, series.verdict, [step.row for step in series.steps]) == (True, "slower", [2])
    assert describe(series, series.steps[0]).startswith("+1 cycle (")


@pytest.mark.parametrize("cycles", [None, 5000])
def test_one_more_instruction_shows_too(series_of, cycles):
    rows = [
        row(night, timing="modelled", ops=1, cycles=cycles, instructions=900 + night) for night in range(2)
    ]
    assert series_of(rows).verdict == "slower"


def test_mames_allowance_is_not_doubled_and_nothing_creeps_in_under_it(series_of):
    rows = [counted(night, 10**6 + more, cycles_error=3) for night, more in enumerate([0, 3, 1, 4])]
    assert [step.row for step in series_of(rows).steps] == [3]


def test_a_wrong_row_is_never_compared_for_speed(series_of):
    series = series_of([counted(0, 100), counted(1, 900, status="mismatch"), counted(2, 100)])
    assert (series.points.tolist(), series.steps, series.verdict) == ([0, 2], [], "same")


def test_a_series_with_no_speed_has_no_verdict(series_of):
    series = series_of([row(status="skipped")], day=99)
    assert (series.verdict, series.steps, series.suspect, series.stale) == (None, [], None, False)


def test_a_noisy_step_is_suspect_then_certain_then_past(series_of):
    rows = noisy([1] * 30 + [1.15] * 6, noise=0.005)
    assert [series_of(rows[:count]).verdict for count in (31, 33, 36)] == ["inconclusive", "slower", "same"]
    [step] = series_of(rows).steps
    assert (step.row, step.drift, step.ratio) == (30, False, pytest.approx(1.15, abs=0.04))


def test_a_new_binary_on_a_quiet_machine_is_held_to_a_smaller_change(series_of):
    before = noisy([1] * 80, noise=0.002)
    for binary, steps in (("b" * 64, 0), ("d" * 64, 1)):
        after = [measured(night, 1.035, binary_sha256=binary) for night in (80, 81, 82)]
        assert len(series_of(before + after).steps) == steps


def test_one_wild_run_is_no_step_and_hides_none(series_of):
    series = series_of(noisy([1] * 20 + [3] + [1] * 20 + [1.15] * 4))
    assert [step.row for step in series.steps] == [41]


def test_a_machine_that_is_always_noisy_raises_no_alarm(series_of):
    series = series_of(noisy([1] * 300, noise=0.08))
    assert (series.steps, series.noise) == ([], pytest.approx(0.08, abs=0.02))


def test_drift_is_called_drift(series_of):
    series = series_of(noisy([1 + 0.001 * max(night - 60, 0) for night in range(140)]))
    assert [(step.verdict, step.drift) for step in series.steps] == [("slower", True)]
    assert "gradually" in describe(series, series.steps[0])


def test_a_change_of_compiler_flags_or_reference_is_noticed(series_of):
    new = {"compiler_version": "gcc 13", "flags": "gcc -O3", "reference_sha256": "d"}
    rows = [row(0), row(1, status="unreachable", **dict.fromkeys(new, "")), row(2, **new)]
    assert [(edit.row, edit.what, edit.after) for edit in series_of(rows).edits] == [
        (2, "compiler", "gcc 13"),
        (2, "flags", "gcc -O3"),
        (2, "reference output", "d"),
    ]


@pytest.mark.parametrize(
    ("gap", "silence", "stale"), [(1, 1.5, False), (1, 3, True), (7, 8, False), (7, 15, True)]
)
def test_staleness_follows_the_series_own_pace(series_of, gap, silence, stale):
    rows = [
        *(counted(gap * night, 5) for night in range(4)),
        counted(3 * gap + silence, 5, status="unreachable"),
    ]
    assert series_of(rows, day=3 * gap + silence).stale is stale


@pytest.mark.parametrize("rebuilt", [False, True])
def test_the_rates_of_alarms(rebuilt):
    assert alarms.steps_caught(history=30, trials=300, rebuilt=rebuilt) >= 0.95
    assert max(alarms.false_alarms(seed, rebuilt) for seed in range(3)) <= 1
    assert max(alarms.drift_caught(rate=0.002, trials=20, rebuilt=rebuilt)) < 0.1
