"""Every instruction in every mode, and generated programs, beside lwasm."""

import hashlib
import random

import pytest

from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.assembler.instructions import CODES, EXTRAS
from retrobench.targets.m6809.opcodes import INDEXED, OPCODES, REGISTER_CODES
from tests.support.assembly import assemble_text, lwasm

LWASM_SWEEP = "74e52ac8dc25e8637aba30ed20ab36cf7964c4476f2c03e867a5cb812211d160"  # by lwasm 4.21
OFFSETS = (0, 1, 15, 16, 127, 128, 32767, -1, -16, -17, -128, -129)
PLAIN_INDEXED = [
    form.replace("r", register)
    for register in "xyus"
    for form in (",r", ",r++", ",--r", "a,r", "b,r", "d,r", "<1,r", ">1,r", *(f"{n},r" for n in OFFSETS))
] + ["5,pc", "500,pc", "*-9,pcr", "*+500,pcr"]
OPERANDS = {
    "inherent": [""],
    "immediate8": ["#0", "#255", "#-128"],
    "immediate16": ["#0", "#$fedc", "#-1"],
    "direct": ["$12", "<$1234"],
    "extended": ["$1234", ">$12"],
    "indexed": [
        *PLAIN_INDEXED,
        *(f"[{operand}]" for operand in [*PLAIN_INDEXED, "$1234"]),
        *(form.replace("r", register) for register in "xyus" for form in (",r+", ",-r")),
    ],
    "relative8": ["*+129", "*-126"],
    "relative16": ["*", "*+1000", "*-1000"],
    "registers": [f"{first},{second}" for first in REGISTER_CODES for second in REGISTER_CODES],
    "stack": ["a", "b", "d", "cc", "dp", "x", "y", "pc", "cc,a,b,dp,x,y,pc"],
}


def every_instruction():
    lines = [f" {name} {operand}" for name in CODES for mode in CODES[name] for operand in OPERANDS[mode]]
    return "\n".join([" org $1000", *lines, " pshs u", " pshu s", ""])


def test_the_sweep_reaches_every_opcode_and_indexed_form():
    seen, forms = set(), set()
    for line in assemble_text(every_instruction()).lines[1:]:
        width = 2 if line.data[0] in (0x10, 0x11) else 1
        opcode = OPCODES[int.from_bytes(line.data[:width])]
        seen.add(opcode)
        extra = 0
        if opcode.mode == "indexed":
            forms.add(INDEXED[line.data[width]])
            extra = INDEXED[line.data[width]].extra_bytes
        assert len(line.data) == opcode.size + extra
    assert (seen, forms) == (set(OPCODES.values()), set(INDEXED.values()))


def test_every_instruction_and_mode(tmp_path):
    source = every_instruction()
    assert decb.dump(assemble_text(source).image) == lwasm(source, tmp_path)


def test_every_instruction_and_mode_gives_the_bytes_that_lwasm_gave():
    """For where lwasm is not installed. After a change to the sweep, take the new hash from lwasm."""
    assert hashlib.sha256(decb.dump(assemble_text(every_instruction()).image)).hexdigest() == LWASM_SWEEP


@pytest.mark.parametrize("pragma", EXTRAS)
def test_the_mnemonics_that_a_pragma_adds(pragma, tmp_path):
    source = f" pragma {pragma}\n" + "".join(f" {name} 1\n" for name in EXTRAS[pragma])
    assert assemble_text(source).raw() == lwasm(source, tmp_path, "raw")


def expression(rng, names, depth=3):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(
            [str(rng.randrange(-99, 300)), f"${rng.randrange(0x10000):x}", rng.choice(names), "'A'"]
        )
    left, right = (expression(rng, names, depth - 1) for _ in range(2))
    return rng.choice(
        [
            f"{left}{rng.choice(['+', '-', '*', '&', '|', '^', '&&', '||'])}{right}",
            f"({left}){rng.choice('/%')}{rng.randrange(2, 300)}",
            f"~({left})",
        ]
    )


def program(rng, pragmas, length=60):
    """Constants and labels are used both above and below their definitions."""
    constants = {f"c{n}": rng.choice([*OFFSETS, 0x2000, 0x20FF, 0x2100]) for n in range(8)}
    labels = [f"l{n}" for n in range(8)]

    def statement():
        constant, label = rng.choice(list(constants)), rng.choice(labels)
        memory = rng.choice(["lda", "ldy", "std", "inc", "jsr", "cmpu"])
        index = rng.choice([f"{constant},{rng.choice('xyus')}", f"{label},pcr", f"{constant},pc"])
        return rng.choice(
            [
                f" {memory} {rng.choice([constant, label, f'{label}+{constant}'])}",
                f" {rng.choice([memory, 'leax'])} {rng.choice([index, f'[{index}]'])}",
                f" {rng.choice(['lbra', 'lbne', 'lbsr'])} {label}",
                f" {rng.choice(['fdb ', 'fqb ', 'ldx #'])}{expression(rng, [*constants, *labels])}",
                f" {rng.choice(['rmb ', 'zmb ', 'fill 1,'])}{rng.randrange(40)}",
                rng.choice([" nop", "", f" setdp {rng.choice([0, 0x20])}", f" twice {constant}"]),
            ]
        )

    lines = [statement() for _ in range(length)] + labels + [f"{c} equ {n}" for c, n in constants.items()]
    rng.shuffle(lines)
    head = f" pragma {pragmas}\ntwice macro\na@ ldb \\1,u\n bne a@\n endm\n org $2000\n"
    return head + "\n".join(lines) + "\n end l0\n"


@pytest.mark.parametrize("pragmas", ["forwardrefmax", "autobranchlength", "pcaspcr,noindex0tonone"])
def test_generated_programs(pragmas, tmp_path):
    rng = random.Random(pragmas)
    for _ in range(60):
        source = program(rng, pragmas)
        assert decb.dump(assemble_text(source).image) == lwasm(source, tmp_path), source


@pytest.mark.parametrize("pragmas", ["noforwardrefmax", "noforwardrefmax,autobranchlength"])
def test_generated_programs_whose_sizes_wait(pragmas, tmp_path):
    """The code stays out of the direct page, at whose edge lwasm can misjudge an address."""
    rng = random.Random(pragmas)
    for _ in range(30):
        source = program(rng, pragmas).replace("org $2000", "org $4400")
        assert decb.dump(assemble_text(source).image) == lwasm(source, tmp_path), source
