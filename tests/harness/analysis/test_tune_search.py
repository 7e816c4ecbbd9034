"""The search itself, over made-up speeds."""

import math

from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.analysis.tune_search import FlagSearch, flags_of
from retrobench.harness.model.dialect import Choice

CHOICES = [Choice((name,), name[0]) for name in ["a", "b", "c1", "c2", "d", "e", "f", "g"]]


def search(speed, budget=100):
    """`speed` takes a set of flags. Gives the best set, and every set that was built."""
    built = {()}

    def of(chosen):
        return speed({each.flags[0] for each in chosen})

    def race(leader, rivals):
        built.update(rivals)
        lead = of(leader)
        return lead and [gain and gain / lead for gain in map(of, rivals)]

    best = FlagSearch(CHOICES, race, budget, 0.002).run(CHOICES[:2])
    return {each.flags[0] for each in best}, built


def product(**gains):
    return lambda flags: math.prod(gains.get(flag, 1) for flag in flags)


def test_it_keeps_what_pays_and_one_choice_from_a_group():
    assert search(product(a=1.2, c1=1.1, c2=1.3, d=0.5, e=1.001, g=1.05))[0] == {"a", "c2", "g"}


def test_a_flag_that_pays_only_after_a_later_one_is_found():
    assert search(lambda flags: product(d=0.99, g=1.1)(flags) + ({"d", "g"} <= flags))[0] == {"d", "g"}


def test_a_flag_that_a_later_one_makes_needless_is_dropped():
    assert search(lambda flags: 2 if "g" in flags else 1.5 if "a" in flags else 1)[0] == {"g"}


def test_the_idle_flag_of_a_choice_is_dropped_and_its_guard_is_not():
    choice = Choice(("fast", "idle"), "both", guards=("strict",))

    def race(leader, rivals):
        speed = product(fast=2)
        return [speed(flags_of(each)) / speed(flags_of(leader)) for each in rivals]

    assert flags_of(FlagSearch([choice], race, 10, 0.002).run([choice])) == ["fast", "strict"]


def test_a_leader_that_fails_later_is_given_up():
    runs = []

    def speed(flags):
        runs.append(flags)
        return None if "d" in flags and runs.count(flags) > 1 else product(a=1.1, d=2)(flags)

    assert search(speed)[0] == {"a"}


@given(st.integers(2, 40), st.randoms(use_true_random=False))
def test_it_keeps_to_its_budget_and_never_picks_a_failure(budget, random):
    speeds = {frozenset(): 1}

    def speed(flags):
        return speeds.setdefault(frozenset(flags), random.choice([None, 0.5, 1, 1.5, 2, 3]))

    best, built = search(speed, budget)
    assert len(built) <= budget
    assert speed(best) >= max(1, speed({"a", "b"}) or 0)
