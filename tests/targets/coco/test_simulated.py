"""The target coco-sim: counts, faults, the job contract and the profile."""

from unittest import mock

import pytest

from retrobench.harness.api import connect
from retrobench.harness.config.lab import load_lab
from retrobench.harness.errors import BuildFailed, Crashed, TimedOut, UsageError
from retrobench.harness.model.job import Request
from retrobench.targets.coco.simulation.contract_checker import ContractChecker


@pytest.fixture
def build(tmp_path, monkeypatch):
    """Builds lines separated by bars. A line that starts with a label has a colon."""
    monkeypatch.chdir(tmp_path)

    def from_lines(lines, org=0x3000, **keys):
        body = [line.strip() if ":" in line else f" {line}" for line in lines.split("|")]
        return target.assemble("\n".join([f" org {org}", "start", *body, " end start", ""]), **keys)

    with connect("coco-sim", lab=load_lab()) as target:
        yield from_lines


def late(lines):
    """Only in the last of 200 rounds, long after translation, does X hold the address at `bad`."""
    return f"ldy #table|loop: ldx ,y++|{lines}|cmpy #bad+2|bne loop|rts|table: fill $50,398"


@pytest.mark.parametrize(
    ("lines", "cycles"),
    [
        ("rts", 5),
        ("tsta|tstb|rts", 2 + 2 + 5),
        ("ldx #1000|loop: leax -1,x|bne loop|rts", 3 + 1000 * (5 + 3) + 5),
        ("ldx #1000|loop: leax -1,x|lbne loop|rts", 3 + 1000 * (5 + 6) - 1 + 5),
        ("pshs a,b,x|puls a,b,x,pc", 9 + 11),
        ("ldx #start|lda [2,x]|rts", 3 + 8 + 5),
    ],
)
def test_counts_are_the_data_sheets(build, lines, cycles):
    assert build(lines).call().cycles == cycles


def test_a_call_takes_and_gives_registers_and_memory(build):
    routine = build("rts|add: addd value|std value|rts|value: fdb 0")
    outcome = routine.call("add", d=-2, memory={"value": b"\x01\x00"}, peek=[("value", 2), (0x4000, 1)])
    assert (outcome.registers["d"], outcome.peeked, outcome.notes) == (0xFE, [b"\x00\xfe", b"\x00"], [])
    assert routine.call("add", d=1).registers["d"] == 1  # freshly loaded


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"q": 1}, "no register q"),
        ({"a": 256}, "a cannot hold 256"),
        ({"a": 1, "d": 1}, "either d"),
        ({"entry": "strat"}, "Did you mean start"),
        ({"peek": [(0xFFFF, 2)]}, "do not fit"),
    ],
)
def test_a_bad_call_is_refused(build, keys, message):
    with pytest.raises(UsageError, match=message):
        build("rts").call(**keys)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("nop|here: nop|fcb $01", r"\$3002 \(here\+1\).*illegal opcode \$01"),
        ("fcb $10,$12", r"illegal opcode \$1012"),
        ("fcb $a6,$87", r"illegal postbyte \$87 after LDA"),
        ("fcb $1f,$81", r"illegal postbyte \$81 after TFR"),
        ("nop", r"\$3001 \(start\+1\).*nothing was loaded"),
        ("jsr $a928|rts", r"BASIC's ROM at \$A928 after the instruction at \$3000 \(start\)"),
        ("jsr [$a002]|rts", r"BASIC's ROM through \[\$A002\]"),
        ("swi|rts", "BASIC's ROM through an interrupt vector"),
        ("jmp $ff40", "I/O page"),
    ],
)
def test_a_lost_program_says_where(build, lines, message):
    with pytest.raises(Crashed, match=message):
        build(lines).call()


@pytest.mark.parametrize("lines", ["nop|spin: bra spin", "nop|spin: sync|bra spin"])
def test_an_endless_loop_does_not_wait_for_its_time_out(build, lines):
    with pytest.raises(TimedOut, match=r"never return.*\(spin"):
        build(lines).call(timeout=1e9)


def test_a_runaway_stops_at_its_time_out(build):
    with pytest.raises(TimedOut, match=r"still running at \$300. \(start.*\) after 0.5 s"):
        build("leax 1,x|bne start|leay 1,y|bra start").call(timeout=0.5)


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ("sta $0e00|rts", "writes $0E00, outside the job's RAM"),
        ("std $7fff|rts", "writes $8000"),
        ("orcc #$10|andcc #$ef|rts", "interrupt mask"),
        ("clra|tfr a,cc|rts", "interrupt mask"),
        ("lda $ff02|rts", "reads $FF02 in PIA 0"),
        ("sta $ff07|rts", "writes $FF07 in PIA 0"),
        ("sta $ffd9|rts", "sets the speed"),
        ("sta $ff22|rts", "hardware"),
        ("lda $a000|rts", "BASIC's ROM"),
        ("sync|rts", "waits for an interrupt"),
        ("cwai #$ff|rts", "waits for an interrupt"),
        ("sta -1,s|lda -1,s|rts", "below S"),
        ("pshs a|leas 1,s|leas -1,s|puls a,pc", "below S"),
        ("tfr s,u|lds #0|tfr u,s|rts", "sets S to $0000"),
        ("tfr s,u|lds #data|puls d|tfr u,s|rts|data: fdb 1", "overwrite the program"),
        ("puls x|pshs a|jmp ,x", "returns with S"),
        ("ldb #253|down: decb|beq up|bsr down|up: rts", "an interrupt would write outside"),
        (late("sta ,x") + "|bad: fdb $1000", "writes $1000"),
        (late("lda ,x") + "|bad: fdb $ff03", "PIA 0"),
        (late("ldd ,x") + "|bad: fdb $7fff", "reads $8000 in BASIC's ROM"),
        (late("tfr s,u|tfr x,s|tfr u,s") + "|bad: fdb $0100", "sets S to $0100"),
        (late("tfr x,d|eorb #$10|tfr b,cc") + "|bad: fdb $0000", "interrupt mask"),
    ],
)
def test_a_breach_is_noticed_and_still_counted(build, lines, note):
    outcome = build(lines).call()
    assert outcome.cycles > 0
    assert note in outcome.notes[0]


@pytest.mark.parametrize(
    "lines",
    [
        "sta $0400|sta $2000|sta $7fff|orcc #$0f|andcc #$f0|rts",
        "leas -4,s|std ,s|std 2,s|ldd 2,s|leas 4,s|rts",
        "tfr s,u|lds #$8000|pshs d|puls d|tfr u,s|rts",
        "pshs cc|puls cc,pc",
        late("sta ,x") + "|bad: fdb $7000",
    ],
)
def test_a_fair_program_gets_no_note(build, lines):
    assert build(lines).call().notes == []


@pytest.mark.parametrize(
    "breach", ["lda ,u", "sta 2,u", "clr $ff02", "lda $a000", "orcc #$50|andcc #$ef", "sync"]
)
def test_a_loop_of_breaches_is_still_translated(build, breach):
    routine = build(f"ldu #$ff00|ldx #20000|loop: {breach}|leax -1,x|bne loop|ldb $ff02|rts")
    with mock.patch.object(ContractChecker, "step", autospec=True, side_effect=ContractChecker.step) as step:
        outcome = routine.call()
    assert (outcome.registers["b"], bool(outcome.notes)) == (0xFF, True)
    assert step.call_count < 1000


def test_each_routine_is_watched_afresh(build):
    setup = "bench_setup: ldx #500|poll: lda $ff00|leax -1,x|bne poll|rts"
    routine = build(f"{setup}|bench_run: {late('lda ,x')}|bad: fdb $a000", peek=["3000:1"])
    assert "reads $A000" in routine.run().notes[1]


def test_code_may_end_with_the_ram(build):
    assert build("nop|rts", org=0x7FFE).call().notes == []


@pytest.mark.parametrize("org", [0x0E00, 0x1FF8, 0xC000])
def test_a_program_over_the_agent_or_rom_still_runs(build, org):
    outcome = build("bsr sub|rts|sub: ldd data|rts|data: fdb $1234", org=org).call()
    assert (outcome.cycles, outcome.registers["d"]) == (7 + 6 + 5 + 5, 0x1234)
    assert "A real CoCo could not run this" in outcome.notes[0]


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
    routines, lines = routine.driver.profile(routine.program, Request(bytes([199])))
    assert routines.counts == {"bench_run": [BENCHMARK_CYCLES - 2400, 602], "bump": [2400, 400]}
    assert sum(cycles for cycles, _ in lines.counts.values()) == BENCHMARK_CYCLES
    assert lines.counts["routine.asm:10  bump: inc bench_output"] == [1400, 200]


def test_the_output_is_named_by_labels_or_by_peek(build):
    assert build("rts|bench_output: fcb 1,2|bench_output_end:").run().output == b"\1\2"
    assert build("rts|data: fcb 7", peek=["data:1", "3000:1"]).run().output == b"\x07\x39"
    with pytest.raises(BuildFailed, match="where its output is"):
        build("rts").run()
    with pytest.raises(BuildFailed, match="bench_input"):
        build("rts").run(b"input")
    with pytest.raises(Crashed, match="does not fit"):
        build("rts|bench_output:|bench_output_size: fdb $ffff").run()
