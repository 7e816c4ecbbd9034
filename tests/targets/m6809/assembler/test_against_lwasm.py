"""Every instruction in every mode, and generated programs, beside lwasm."""

import hashlib
import random

import pytest

from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.assembler.instructions import CODES
from retrobench.targets.m6809.assembler.mnemonics import EXTRAS, INSTRUCTIONS, ONLY_6309
from retrobench.targets.m6809.opcodes import (
    INDEXED,
    INDEXED_6309,
    OPCODES,
    OPCODES_6309,
    REGISTER_CODES,
    REGISTER_CODES_6309,
)
from tests.support.assembly import assemble_text, lwasm

LWASM_SWEEPS = {  # by lwasm 4.21
    "6809": "74e52ac8dc25e8637aba30ed20ab36cf7964c4476f2c03e867a5cb812211d160",
    "6309": "881dac3ddf0e222e44cceb1017346ca2576a4765d7b259de967f1ebda52b39a5",
}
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
NEW_INDEXED = [
    *(f"{offset},{register}" for offset in "efw" for register in "xyus"),
    *(",w", ",w++", ",--w", "0,w", "1-1,w", "1,w", "-1,w", "200,w", ">1,w", "later,w"),
]
OPERANDS_6309 = OPERANDS | {
    "immediate32": ["#0", "#$89abcdef", "#-1", "#later"],
    "indexed": [*OPERANDS["indexed"], *NEW_INDEXED, *(f"[{operand}]" for operand in NEW_INDEXED)],
    "registers": [f"{first},{second}" for first in REGISTER_CODES_6309 for second in REGISTER_CODES_6309],
    "bit": [f"{register},{n},{7 - n},<$12" for register in ("a", "b", "cc") for n in range(8)]
    + ["a,later,later,later"],
    **{
        form: [form.replace("r", first, 1).replace("r", second) for first in "dxyus" for second in "dxyus"]
        for form in CODES["tfm"]
    },
}
for kind in ("direct", "indexed", "extended"):
    OPERANDS_6309[f"mask_{kind}"] = [
        f"{mask}{operand}" for mask in ("#$f0,", "later;") for operand in OPERANDS_6309[kind]
    ]

each_cpu = pytest.mark.parametrize("cpu", ["6809", "6309"])


def every_instruction(cpu):
    names = [name for name in CODES if cpu == "6309" or name in INSTRUCTIONS]
    operands = OPERANDS_6309 if cpu == "6309" else OPERANDS
    lines = [f" {name} {operand}" for name in names for mode in CODES[name] for operand in operands[mode]]
    if cpu == "6309":
        lines = [" pragma 6309", *sorted(lines), *(f" {name} x,u" for name in ONLY_6309 if name not in CODES)]
        for index in range(10_000, len(lines), 10_000):  # it is more than 64K
            lines.insert(index, " org $1000")
    return "\n".join([" org $1000", *lines, " pshs u", " pshu s", "later equ 5", ""])


@pytest.mark.slow
@each_cpu
def test_the_sweep_reaches_every_opcode_and_gives_the_bytes_that_lwasm_gave(cpu):
    """This holds where lwasm is not installed. After a change to the sweep, take the new hash from lwasm."""
    opcodes, postbytes = (OPCODES_6309, INDEXED_6309) if cpu == "6309" else (OPCODES, INDEXED)
    assembly = assemble_text(every_instruction(cpu))
    seen, forms = set(), set()
    for line in assembly.lines:
        if not line.data:
            continue
        opcode = opcodes[int.from_bytes(line.data[: 2 if line.data[0] in (0x10, 0x11) else 1])]
        seen.add(opcode)
        extra = 0
        if opcode.mode.endswith("indexed"):
            form = postbytes[line.data[opcode.size - 1]]
            forms.add(form)
            extra = form.extra_bytes
        assert len(line.data) == opcode.size + extra
    assert (seen, forms) == (set(opcodes.values()), set(postbytes.values()))
    assert hashlib.sha256(decb.dump(assembly.image)).hexdigest() == LWASM_SWEEPS[cpu]


@pytest.mark.slow
@each_cpu
def test_every_instruction_and_mode(cpu, tmp_path):
    assert hashlib.sha256(lwasm(every_instruction(cpu), tmp_path)).hexdigest() == LWASM_SWEEPS[cpu]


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
