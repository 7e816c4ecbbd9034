"""Sweeps and coverage."""

import pytest

from retrobench.harness.errors import UsageError
from retrobench.harness.model.job import SweptCase


def test_best_mean_and_worst(build):
    result = build("loop: inca|decb|bne loop|rts").sweep(
        "start", lambda a, b: {"a": a + b}, a=[0, 1], b=range(1, 4)
    )
    assert (result.wrong, result.cases, result.mean, result.notes) == (None, 6, 19, [])
    assert (result.best, result.worst) == (SweptCase({"a": 0, "b": 1}, 12), SweptCase({"a": 0, "b": 3}, 26))


def test_the_first_wrong_case(build):
    result = build("mul|rts").sweep("start", lambda a, b: {"d": a * b}, a=[2, -1], b=range(3))
    assert result.wrong == SweptCase({"a": -1, "b": 1}, 16, "d is 255 ($FF), not -1")
    assert result.cases == 4


def test_a_crash_is_a_wrong_case(build):
    result = build("cmpa #7|beq lost|rts|lost: fcb $15").sweep("start", lambda a: {"a": a}, a=range(10))
    assert result.wrong.inputs == {"a": 7}
    assert "illegal opcode" in result.wrong.fault


@pytest.mark.parametrize("extra", ["nop", "jsr [$a002]"], ids=["quick", "in full"])
def test_each_case_starts_afresh_with_its_memory_and_stack(build, extra):
    routine = build(f"{extra}|inc n|lda n|adda 2,s|adda m|sta out|rts|n: fcb 0|m: fcb 100|out: rmb 1")
    cases = [{"stack": bytes([n]), **({"m": bytes([n])} if n % 3 else {})} for n in range(9)]
    result = routine.sweep("start", lambda stack, m=b"\x64": {"out": bytes([1 + stack[0] + m[0]])}, cases)
    assert (result.wrong, result.cases) == (None, 9)


def test_a_sweep_can_start_from_what_a_call_left(build):
    routine = build("lda #5|sta n|rts|add: adda n|rts|n: rmb 1")
    routine.call("start")
    assert routine.sweep("add", lambda a: {"a": a + 5}, a=range(9), keep=True).wrong is None


def test_a_late_case_is_still_checked(build):
    routine = build("cmpa #200|bne out|ldb n|out: rts|n: rmb 1")
    assert "nothing has set" in routine.sweep("start", lambda a: {"a": a}, a=range(256)).notes[0]


@pytest.mark.parametrize(
    ("expected", "inputs", "message"),
    [
        (lambda a: a, {"a": [1]}, "results by name"),
        (lambda a: {"a": None}, {"a": [1]}, "gave None for a"),
        (lambda a: {"a": a if a < 99 else "c"}, {"a": range(256)}, "gave 'c' for a"),
        (lambda a: {"z": a}, {"a": [1]}, "no register z"),
        (lambda a: {"a": a}, {"a": []}, "no cases"),
        (lambda a: {"a": a}, {"a": range(300)}, "a cannot hold 256"),
        (lambda a: {"start": b""}, {"a": [1, 2]}, "nothing was compared"),
        (lambda: {}, {}, "either cases"),
    ],
)
def test_a_bad_sweep_is_refused(build, expected, inputs, message):
    with pytest.raises(UsageError, match=message):
        build("rts").sweep("start", expected, **inputs)


def test_one_case_may_expect_no_bytes(build):
    assert build("rts").sweep("start", lambda a: {"start": b"\x39"[:a]}, a=[1, 0]).cases == 2


def test_coverage_of_lines_and_branches(build):
    routine = build("tsta|bmi minus|beq zero|bra zero|minus: nega|inca|zero: lbvc out|out: rts|fcb 1")
    report = routine.driver.cover()
    routine.call("start", a=1)
    routine.sweep("start", lambda a: {"a": a}, a=[2, 0])
    assert report() == [
        "routine.asm: 6 of 8 lines, 4 of 6 branch ways",
        "  not run: 7-8",
        "  never branched: 4",
        "  always branched: 9",
    ]
