"""Calling routines on coco-sim: counts, arguments, and the ways to stop."""

import pytest

from retrobench.harness.errors import Crashed, TimedOut, UsageError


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
        ({"entry": "start+x"}, "give a number"),
        ({"keep": True}, "nothing to keep"),
        ({"entry": "strat"}, "Did you mean start"),
        ({"peek": [(0xFFFF, 2)]}, "do not fit"),
    ],
)
def test_a_bad_call_is_refused(build, keys, message):
    with pytest.raises(UsageError, match=message):
        build("rts").call(**keys)


def test_memory_is_kept_on_request(build):
    routine = build("inc n+1|ldd n|rts|n: fdb 0")
    assert [routine.call("start", keep=keep).registers["d"] for keep in (False, True, True, False)] == [
        1,
        2,
        3,
        1,
    ]
    assert routine.call("start+3", keep=True, memory={"n+1": b"\x09"}, peek=[("n-1", 3)]).peeked == [
        b"\x39\0\x09"
    ]


def test_arguments_on_the_stack(build):
    outcome = build("ldd 2,s|subd 4,s|rts").call("start", stack=bytes([0, 9, 0, 2]))
    assert (outcome.registers["d"], outcome.notes) == (7, [])


def test_the_6309s_registers(build3):
    outcome = build3("muld ,x|rts|n: fdb -3").call("start", d=1000, x=0x3004, md=1)
    assert (outcome.registers["q"], outcome.cycles) == (2**32 - 3000, 30 + 2 + 4)
    assert build3("tfr e,a|rts").call("start", q=0x01020304).registers["d"] == 0x0302


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("nop|here: nop|fcb $15", r"\$3002 \(here\+1\).*illegal opcode \$15"),
        ("fcb $10,$12", r"illegal opcode \$1012"),
        ("fcb $10,$4f", r"On a 6309 it is `clrd`"),
        ("fcb $a6,$92", r"illegal postbyte \$92 after LDA. Look"),
        ("fcb $1f,$81", r"illegal postbyte \$81 after TFR"),
        ("nop", r"\$3001 \(start\+1\).*nothing was loaded"),
        ("jsr $bf1f|rts", r"BASIC's ROM at \$BF1F \(RND\) after the instruction at \$3000 \(start\)"),
        ("jsr [$a00a]|rts", "JOYIN"),
        ("lda #1|sta $6f|jsr [$a002]|rts", "CHROUT for device 1"),
        ("jmp $ff40", "I/O page"),
        ("lda $ff48|rts", "the disk controller"),
        ("sta $ffa2|rts", "MMU.*coco3-sim"),
        ("clr $10c|clr $10d|clr $10e|ldd #$7e90|std $10c|sync|rts", "IRQ.*no handler"),
    ],
)
def test_a_lost_program_says_where(build, lines, message):
    with pytest.raises(Crashed, match=message):
        build(lines).call()


def test_a_6309_traps(build3):
    with pytest.raises(Crashed, match="divides by zero"):
        build3("divd #0|rts").call()
    handler = "lda #$7e|sta $0|ldx #trap|stx $1"
    lines = f"{handler}|divd #0|fcb $15|rts|trap: bitmd #$80|beq out|inc n|out: inc n+1|rti|n: fdb 0"
    assert build3(lines).call(peek=[("n", 2)]).peeked == [b"\1\2"]


DELAY, DELAY_CYCLES = "ldx #20000|delay: leax -1,x|bne delay", 3 + 20000 * 8
SCAN = "lda $ff00|coma|anda #$7f|beq scan"


@pytest.mark.parametrize(
    ("ending", "stop"),
    [
        ("swi", "swi"),
        ("swi2", "swi"),
        ("spin: bra spin", "idle"),
        ("spin: nop|jmp spin", "idle"),
        ("spin: sync|bra spin", "idle"),
        ("spin: lda $ff02|edge: tst $ff03|bpl edge|bra spin", "idle"),
        ("wait: jsr [$a000]|beq wait|rts", "key"),
        pytest.param("wait: leay 1,y|jsr [$a000]|beq wait|rts", "key", marks=pytest.mark.slow),
        (f"scan: clr $ff02|{SCAN}|rts", "key"),
    ],
)
def test_the_count_ends_where_the_program_does(build, ending, stop):
    outcome = build(f"{DELAY}|{ending}").call(timeout=1e6)
    assert (outcome.stop, outcome.cycles, outcome.instructions) == (stop, DELAY_CYCLES, 40001)


@pytest.mark.parametrize(
    "lines",
    [
        "ldd $112|addd #300|wait: cmpd $112|bne wait|rts",  # the registers do not change, but TIMER does
        "wait: jsr [$a000]|ldd $112|cmpd #3|bne wait|rts",
        "ldx #0|wait: jsr [$a000]|leax -1,x|cmpx #-2000|bne wait|rts",
        "count: inc n+1|bne count|inc n|bne count|rts|n: fdb 0",
    ],
)
def test_a_long_wait_is_not_idle(build, lines):
    assert build(lines).call().stop == "return"


def test_a_routine_that_idles_has_failed(build):
    with pytest.raises(TimedOut, match=r"for ever at \$3001 \(spin.*never return"):
        build("nop|spin: bra spin").call("start", timeout=1e9)
    with pytest.raises(Crashed, match="SWI"):
        build("swi").call("start")


def test_a_runaway_stops_at_its_time_out(build):
    with pytest.raises(TimedOut, match=r"still running at \$300. \(start.*\) after 0.5 s"):
        build("leax 1,x|bne start|leay 1,y|bra start").call(timeout=0.5)


def test_until_stops_before_the_instruction(build):
    routine = build("inca|here: inca|rts|never: rts")
    outcome = routine.call(until="here")
    assert (outcome.stop, outcome.cycles, outcome.registers["a"]) == ("until", 2, 1)
    assert routine.call(until="never").notes == ["The program never reached $3003 (never)."]
