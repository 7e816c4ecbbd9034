"""What the simulator points out, and which of those things cost a benchmark its row."""

import pytest

from retrobench.harness.errors import Crashed


def late(lines):
    """Only in the last of 200 rounds does X hold the address at `bad`."""
    return f"ldy #table|loop: ldx ,y++|{lines}|cmpy #bad+2|bne loop|rts|table: fill $30,398"


@pytest.mark.parametrize(
    ("lines", "note"),
    [
        ("inc count|rts|count: rmb 1", "reads $3004 (count), which nothing has set"),
        ("setdp $30|lda start|rts", "DP at $00, but setdp says $30"),
        ("pshs a, b|puls a,pc", "a space ends the list"),
        ("sta $ffd9|rts", "sets the speed"),
        ("sta $ff7a|rts", "cartridge"),
        ("lda $a100|rts", "BASIC's ROM"),
        ("sta -1,s|lda -1,s|rts", "below S"),
        ("pshs a|leas 1,s|leas -1,s|puls a,pc", "below S"),
        ("orcc #$10|sta -12,s|andcc #$ef|orcc #$10|lda -12,s|rts", "below S"),
        ("tfr s,u|lds #0|tfr u,s|rts", "leaves S at $0000"),
        ("tfr s,u|lds #data|tfr u,s|rts|data: fdb 1", "below S"),
        ("puls x|pshs a|jmp ,x", "returns with S"),
        (late("ldd ,x") + "|bad: fdb $8000", "reads $8000 in BASIC's ROM"),
        (late("stx ,x|lda ,x").replace("$30,", "$50,") + "|bad: fdb $1ff8", "below S"),
    ],
)
def test_it_is_pointed_out_and_still_counted(build, lines, note):
    outcome = build(lines).call()
    assert outcome.cycles > 0
    assert note in " ".join(outcome.notes)


@pytest.mark.parametrize(
    "lines",
    [
        "sta $0400|sta $2000|sta $7fff|clr $5000|orcc #$0f|andcc #$f0|rts",
        "leas -4,s|std ,s|std 2,s|ldd 2,s|leas 4,s|rts",
        "tfr s,u|lds #$8000|pshs d|puls d|tfr u,s|rts",
        "pshs cc|orcc #$50|sta -1,s|lda -1,s|puls cc,pc",
        "sta -13,s|lda -13,s|rts",
        "setdp $30|lda #$30|tfr a,dp|lda start|rts",
        "ldy #300|down: leay -1,y|beq up|bsr down|up: rts",
    ],
)
def test_a_fair_program_gets_no_note(build, lines):
    assert build(lines).call().notes == []


OUTPUT = "sta bench_output|rts|bench_output: rmb 1|bench_output_end:"


@pytest.mark.parametrize(
    "lines",
    [
        f"sta -4,s|lda -4,s|{OUTPUT}",
        f"lda $a100|{OUTPUT}",
        f"lda $0300|{OUTPUT}",
        f"ldb $a100|wait: decb|bne wait|{OUTPUT}",
        f"sta $ffd7|{OUTPUT}",
        "rts|bench_output: equ $0acc|bench_output_end: equ $0ace",
    ],
)
def test_no_row_where_a_real_coco_could_differ(build, lines):
    with pytest.raises(Crashed):
        build(lines).run()


def test_a_value_that_is_thrown_away_costs_only_a_note(build):
    sample = build(f"leas -2,s|puls x|ldb $a100|lda #7|{OUTPUT}").run()
    assert (sample.output, len(sample.notes)) == (b"\7", 2)


def test_a_benchmark_may_count_on_zeros(build):
    sample = build(f"lda $5000|{OUTPUT}").run()
    assert (sample.output, sample.notes) == (b"\0", [])
