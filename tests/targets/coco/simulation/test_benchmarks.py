"""A benchmark's labels, input, output and profile on coco-sim."""

from collections import Counter

import pytest

from retrobench.harness.errors import BuildFailed, Crashed
from retrobench.harness.model.job import Request

BENCHMARK = (
    "bench_setup: inc bench_input|rts|bench_run: ldb bench_input|again: bsr bump|decb|bne again|rts|"
    "bump: inc bench_output|rts|bench_finish: ldd #1|std bench_output_size|rts|"
    "bench_input: fcb 0|bench_output: fcb 0|bench_output_size: fdb 0"
)
BENCHMARK_CYCLES = 5 + 200 * (7 + 7 + 5 + 2 + 3) + 5


def test_only_bench_run_is_timed(build):
    sample = build(BENCHMARK).run(bytes([199]))
    assert (sample.output, sample.cycles, sample.instructions) == (bytes([200]), BENCHMARK_CYCLES, 1002)
    assert sample.seconds == pytest.approx(BENCHMARK_CYCLES / 894_886.25)


def test_a_profile_sums_to_the_total(build):
    routine = build(BENCHMARK)
    costs = routine.driver.profile(routine.program, Request(bytes([199]))).costs
    assert sum(cycles for cycles, _ in costs.values()) == BENCHMARK_CYCLES
    assert sum(cycles for site, (cycles, _) in costs.items() if site.function == "bump") == 2400
    assert [each for site, each in costs.items() if site.line == 10] == [(1400, 200)]


def test_the_output_is_named_by_labels_or_by_peek(build):
    assert build("rts|bench_output: fcb 1,2|bench_output_end:").run().output == b"\1\2"
    assert build("rts|data: fcb 7", peek=["data:1", "3000:1"]).run().output == b"\x07\x39"
    with pytest.raises(BuildFailed, match="where its output is"):
        build("rts").run()
    with pytest.raises(BuildFailed, match="bench_input"):
        build("rts").run(b"input")
    with pytest.raises(Crashed, match="does not fit"):
        build("rts|bench_output:|bench_output_size: fdb $ffff").run()


def test_what_it_prints_is_its_output(build):
    assert build("lda #'A|jsr [$a002]|lda #13|jsr [$a002]|spin: bra spin").run().output == b"A\n"


def test_a_label_is_never_read_as_an_address(build):
    assert build("rts|acc: fdb $1234", peek=["acc:2", "$3000:1"]).run().output == b"\x12\x34\x39"
    with pytest.raises(BuildFailed, match=r"no symbol ACC. For the address, write \$ACC"):
        build("rts|acc: fdb $1234", peek=["ACC:2"])
    with pytest.raises(Crashed, match=r"\$0ACE-\$0ACF includes bytes that the program has not set"):
        build("rts|acc: fdb $1234", peek=["ace:2"]).run()


@pytest.mark.parametrize(
    "space",
    [
        "bench_input: rmb 4",
        "bench_input: rmb 4|next: rmb 1",
        "bench_input: rmb 2|rmb 2|fcb 1",
        "bench_input: fdb 0,0|nop",
        "bench_input: rmb 2|second: rmb 2|bench_input_end: rmb 9",
        "bench_input: equ $7ffc",
    ],
)
def test_an_input_must_fit(build, space):
    routine = build(f"rts|{space}", peek=["bench_input:4"])
    assert routine.run(b"1234").output == b"1234"
    with pytest.raises(BuildFailed, match="5 bytes, and there is room for 4"):
        routine.run(b"12345")


def test_each_repeat_does_the_same_work(build):
    routine = build("loop: dec n|bne loop|rts|n: fcb 3", peek=["n:1"])
    assert routine.driver.run(routine.program, Request(repeats=3)).cycles == 3 * routine.run().cycles


def test_sizes(build):
    program = build("lda 1000,x|rts|fcb 1,2|rmb 10").program
    assert (program.code_bytes, program.data_bytes) == (5, 12)


def profiled(build, lines):
    """By routine, its own cycles and its total; and the profile."""
    routine = build(lines)
    profile = routine.driver.profile(routine.program, Request())
    own = Counter()
    for site, (cycles, _) in profile.costs.items():
        own[site.function] += cycles
    return {name: (own[name], profile.totals[name]) for name in own}, profile


def test_a_profile_follows_calls_and_not_labels(build):
    routines, profile = profiled(
        build, "bsr helper|bra work|helper: rts|work: ldb #10|loop: decb|bne loop|rts"
    )
    assert routines == {"start": (67, 72), "helper": (5, 5)}
    (calls,) = profile.calls
    assert (calls.site.instruction, calls.count, calls.costs) == ("bsr helper", 1, (5, 1))


def test_a_recursion_is_counted_once(build):
    routines, _ = profiled(build, "ldb #3|bsr down|rts|down: decb|beq up|bsr down|up: rts")
    assert routines == {"start": (14, 58), "down": (44, 44)}


@pytest.mark.parametrize(
    ("way_back", "cycles"), [("puls pc", 7), ("puls x|jmp ,x", 10), ("bsr inner|inner: leas 2,s|rts", 17)]
)
def test_other_ways_to_return(build, way_back, cycles):
    routines, _ = profiled(build, f"bsr sub|mul|rts|sub: {way_back}")
    assert (routines["start"], routines["sub"][1]) == ((23, 23 + cycles), cycles)


@pytest.mark.parametrize(("ending", "note"), [("spin: bra spin", "for ever"), ("fcb $15", "illegal")])
def test_a_profile_up_to_any_stop(build, ending, note):
    routines, profile = profiled(build, f"bsr sub|sub: mul|{ending}")
    assert routines == {"start": (7, 18), "sub": (11, 11)}
    assert note in profile.notes[0]


def test_a_handler_is_a_routine_of_its_own(build):
    routines, _ = profiled(build, "ldx #irq|stx $10d|sync|rts|irq: lda $ff02|rti")
    assert routines["$010C"] == (19 + 4 + 5 + 15, 43)
    assert routines["start"][1] == routines["start"][0] + 43


def test_arguments_are_refused(build):
    with pytest.raises(BuildFailed, match="no command line"):
        build("rts", args=["20"])
