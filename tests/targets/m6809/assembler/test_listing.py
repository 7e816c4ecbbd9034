import pytest

from retrobench.targets.m6809.assembler.listing import cycles, listing
from tests.support.assembly import assemble_text

# From Motorola's data sheet.
CYCLES = {
    "tsta": "2", "mul": "11", "lda #1": "2", "lda <1": "4", "lda >1": "5", "ldd #1": "3", "ldy #1": "4",
    "addd #1": "4", "cmpd #1": "5", "cmps >1": "8", "jsr >1": "8", "jmp <1": "3", "inc >1": "7",
    "lda ,x": "4", "lda 1,x": "5", "lda ,x+": "6", "ldy ,--u": "9", "lda d,x": "8", "lda [1000]": "9",
    "leax 1000,pcr": "9", "lda [1000,pcr]": "12", "pshs a,x,pc": "10", "tfr a,b": "6", "exg x,y": "8",
    "bne *": "3", "lbne *": "5/6", "lbra *": "5", "lbrn *": "5", "lbsr *": "9", "rti": "6/15",
    "aba": "12", "hcf": "?",
}  # fmt: skip


@pytest.mark.parametrize("instruction", CYCLES)
def test_cycles(instruction):
    assert cycles(assemble_text(f" pragma 6800compat\n {instruction}").raw()) == CYCLES[instruction]


@pytest.mark.parametrize(
    ("instruction", "columns"),
    [
        ("nop", ["2", "1"]),
        ("lda ,x+", ["6", "5"]),
        ("lbne *", ["5/6", "5"]),
        ("oim #1,2,x", ["8", "8"]),
        ("tfm x+,y+", ["6+3n", "6+3n"]),
        ("muld #3", ["28~", "28~"]),
    ],
)
def test_a_6309_listing_has_both_modes(instruction, columns):
    assert listing(assemble_text(f" {instruction}", pragmas=["6309"])).split()[2:4] == columns


def test_listing():
    source = 'm macro\n\tlda\t#\\1\n endm\n org $3000\ngo m 1 ; é\n fcc "123456789"\n rmb 2\n'
    assert listing(assemble_text(source)).splitlines() == [
        "                                         main.asm:1  m macro",
        "3000                                     main.asm:4   org $3000",
        "                                         main.asm:5  go m 1 ; é",
        "3000  8601                2              main.asm:2+         lda     #1",
        '3002  3132333435363738                   main.asm:6   fcc "123456789"',
        "300A  39",
        "300B                                     main.asm:7   rmb 2",
        "",
        "3000  go",
    ]
