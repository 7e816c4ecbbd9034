"""Translated code leaves exactly what instruction-by-instruction execution leaves."""

import math
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.targets.m6809.assembler import assemble
from retrobench.targets.m6809.opcodes import INDEXED, OPCODES
from retrobench.targets.m6809.simulator.decoder import Illegal
from retrobench.targets.m6809.simulator.simulator import Endless, Simulator
from tests.support.exerciser import Exerciser
from tests.support.machine_code import PAIRS, awkward_bytes, encode

pytestmark = pytest.mark.slow

START, COUNTER, DATA, STACK, END = 0x3000, 0x2F00, 0x4000, 0x7000, 0xFFF0
CONTROL = ("jmp", "jsr", "rts", "rti", "swi", "bsr", "lbsr", "bra", "lbra")
PLAIN = [op for op in OPCODES.values() if not op.mnemonic.startswith(CONTROL) and "relative" not in op.mode]
ON_REGISTERS = [op for op in PLAIN if op.mode.startswith(("inherent", "immediate"))]
BRANCHES = [op for op in OPCODES.values() if "relative" in op.mode and not op.mnemonic.endswith("bsr")]
MEMORY = awkward_bytes(random.Random(0), 0xFF00)
FENCES = [0x8000, 0xFF00, 0x10000]


class RandomProgram:
    """A counted loop round random instructions, branches, inner loops, calls and patches."""

    def __init__(self, rng, patching):
        self.rng, self.patching = rng, patching
        self.code = bytearray(encode("lbra", "relative16"))
        self.routines, self.patchable, self.patches = [], [], []
        for _ in range(2):
            address = self.here
            self.block(rng.randrange(6), keep_s=True)
            self.code += encode("rts")
            self.routines.append(address)
        self.code[1:3] = (len(self.code) - 3).to_bytes(2)
        self.loop(COUNTER, 25, lambda: self.block(rng.randrange(3, 25), keep_s=False))
        self.code += encode("jmp", "extended", END)
        for place in self.patches if self.patchable else ():
            self.code[place : place + 2] = rng.choice(self.patchable).to_bytes(2)

    @property
    def here(self):
        return START + len(self.code)

    def loop(self, counter, times, body):
        self.code += encode("lda", "immediate8", times) + encode("sta", "extended", counter)
        again = self.here
        body()
        self.code += encode("dec", "extended", counter)
        self.code += encode("lbne", "relative16", again - self.here - 4)

    def block(self, length, keep_s):
        rng = self.rng
        for _ in range(length):
            kind = rng.random()
            if kind < 0.12 and length > 1:
                branch, place = rng.choice(BRANCHES), len(self.code)
                self.code += encode(branch.mnemonic, branch.mode)
                self.block(rng.randrange(3), keep_s)
                skipped = len(self.code) - place - branch.size
                self.code[place : place + branch.size] = encode(branch.mnemonic, branch.mode, skipped)
            elif kind < 0.16 and length > 4:
                self.loop(COUNTER + length, 3, lambda: self.block(rng.randrange(5), keep_s))
            elif kind < 0.22 and self.routines:
                self.code += encode("jsr", "extended", rng.choice(self.routines))
            elif kind < 0.26 and not keep_s:  # leaves a trail of the flags and registers
                self.code += encode("pshs", "stack", rng.randrange(0x80))
            elif kind < 0.38 and self.patching:
                self.patch()
            else:
                self.instruction(keep_s)

    def patch(self):
        rng = self.rng
        if rng.random() < 0.25:  # an opcode that changes and stays legal: NEGA and COMA, INCB and TSTB
            code, flip = rng.choice([(0x40, 3), (0x5C, 1), (0x12, 0x2F)])
            self.code += encode("lda", "extended", self.here + 8) + encode("eora", "immediate8", flip)
            self.code += encode("sta", "extended", self.here + 3) + bytes([code])
        elif rng.random() < 0.5:
            self.code += encode(rng.choice(["sta", "stb", "inc", "com"]), "extended")
            self.patches.append(len(self.code) - 2)
        else:
            self.code += encode("ldy", "immediate16")
            self.patches.append(len(self.code) - 2)
            self.code += encode("stb", "indexed", 0xA4)

    def instruction(self, keep_s):
        rng = self.rng
        op = rng.choice(rng.choice([PLAIN, PLAIN, ON_REGISTERS]))
        operand, more = int.from_bytes(awkward_bytes(rng, 2)), b""
        if op.mode == "indexed":
            operand = rng.choice([each for each in INDEXED if each >= 0x80 or each & 31 in (0, 1, 2, 30, 31)])
            more = awkward_bytes(rng, INDEXED[operand].extra_bytes)
        elif op.mode == "registers":
            operand = rng.choice([pair for pair in PAIRS if 5 not in divmod(pair, 16)])
        elif op.mode == "stack":
            operand &= 0x7F
        elif op.mode in ("direct", "extended"):
            operand = DATA + rng.randrange(4)
        if keep_s and (op.mnemonic in ("lds", "leas") or op.mode in ("stack", "registers")):
            return
        self.code += encode(op.mnemonic, op.mode, operand, more)
        if more or op.mode.startswith(("immediate", "direct", "extended")):
            self.patchable.append(self.here - 1)


def started(code, hot, fence=0xFF00):
    cpu = Simulator(hot)
    cpu.move_fence(fence)
    cpu.load(0, MEMORY)
    cpu.load(START, code)
    cpu.pc, cpu.s, cpu.dp, cpu.x, cpu.y, cpu.u = START, STACK, DATA >> 8, DATA, DATA + 2, STACK
    return cpu


def assert_same(fast, slow, limit):
    """Between translations a dead register may be stale, so registers count only where a run really ends."""
    fast.start_tally()
    slow.start_tally()
    try:
        fast.run(END, limit)
        ended = fast.pc == END
    except Illegal:
        ended = True
    except Endless:
        ended = False
    while slow.instructions < fast.instructions:
        slow.step()
    assert (fast.pc, fast.cycles) == (slow.pc, slow.cycles)
    assert fast.dump(0, 0x10000) == slow.dump(0, 0x10000)
    assert fast.end_tally() == slow.end_tally()
    if ended:
        for register in ("cc", "a", "b", "dp", "x", "y", "u", "s"):
            assert getattr(fast, register) == getattr(slow, register), register


@pytest.mark.parametrize("patching", [False, True])
@settings(max_examples=300)
@given(seed=st.integers(0, 2**32), hot=st.integers(0, 4), fence=st.sampled_from(FENCES))
def test_random_programs(patching, seed, hot, fence):
    code = RandomProgram(random.Random(seed), patching).code
    assert_same(started(code, hot, fence), started(code, math.inf, fence), limit=30_000)


def test_every_opcode_and_postbyte():
    exerciser = Exerciser(rounds=10)
    fast = exerciser.simulator(hot=1)
    assert_same(fast, exerciser.simulator(hot=math.inf), limit=2_000_000)
    assert fast.pc == exerciser.end


# Each is the body of a loop in which B counts down from 200.
AWKWARD = {
    "a late patch makes a dead flag matter": """
        cmpb #9
        bitb #1
        beq join
        nop
join    lda #$49        ; ROLA, which reads the carry of the CMPB
        sta ,u
victim  nop
        adda $4000
        sta $4000
        cmpb #9
        bne same
        ldu #victim
same""",
    "a patched branch into unrolled code": """
        tfr b,a
        anda #3
        sta into+1
into    bra *+2
        inca
        inca
        inca
        leay a,y""",
    "a routine that steps over its argument": """
        bsr take
        fcb 1
        bra done
take    puls x
        leay 1,y
        leax 1,x
        pshs x
        rts
done""",
    "one loop at many depths and direct pages": """
        tfr b,dp
        pshs b
        lda #30
inner   adda <1
        suba <1
        pshs a
        dec ,s
        puls a
        bne inner""",
    "pointers that wrap and cross the I/O page": """
        ldx #-100
        abx
        ldu -3,x
        stu 2,x
        leax $10,x
        pshu a
        stx ,--x""",
}


@pytest.mark.parametrize("fence", FENCES)
@pytest.mark.parametrize("hot", [1, 20])
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_programs(name, hot, fence):
    source = f" org {START}\n ldb #200\nloop {AWKWARD[name]}\n decb\n bne loop\n jmp {END}\n"
    code = assemble(Path("a.asm"), generated={"a.asm": source.encode()}).image.segments[0].data
    fast = started(code, hot, fence)
    assert_same(fast, started(code, math.inf), limit=1_000_000)
    assert fast.pc == END
