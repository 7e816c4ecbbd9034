"""Every instruction gives what it gives in qemu-ppc, whether it is interpreted or translated."""

import random
import struct

import pytest

from retrobench.harness.model.job import Request
from tests.support.unix import plain

pytestmark = pytest.mark.emulator

EDGES = [0, 1, 2, 31, 32, 33, 63, 64, 0x7FFF, 0x8000, 0xFFFF, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFE, 0xFFFFFFFF]
SINGLES = [0, 1 << 31, 1, 0x7FFFFF, 0x800000, 0x3F800000, 0xBF800001, 0x7F7FFFFF, 0x7F800000, 0xFF800000]
SINGLES += [0x7FC00123, 0xFFA00456, 0x4F000000, 0xCF000000, 0x3FC00000, 0x40200000]
# a * c + b is just off halfway between two singles, so rounding it first to a double goes wrong.
DOUBLE_ROUNDING = [0x3F800001, 0x4B800001, 0x3F7FFFFE]
CASES = 150

THREE = ["add", "addc", "adde", "subf", "subfc", "subfe", "mullw", "divw", "divwu"]
TWO = ["neg", "addze", "addme", "subfze", "subfme"]
INTEGER = [
    *(f"{name}{form} 5,6,7" for name in THREE for form in ("", ".", "o.")),
    *(f"{name}{form} 5,6" for name in TWO for form in ("", ".", "o")),
    *(
        f"{name}. 5,6,7"
        for name in [
            "mulhw",
            "mulhwu",
            "and",
            "andc",
            "or",
            "orc",
            "xor",
            "nand",
            "nor",
            "eqv",
            "slw",
            "srw",
            "sraw",
        ]
    ),
    *(f"{name}. 5,6" for name in ("extsb", "extsh", "cntlzw")),
    *(
        f"{name} 5,6,{value}"
        for name in ["addi", "addis", "addic", "addic.", "subfic", "mulli"]
        for value in (-32768, 1)
    ),
    *(f"{name} 5,6,0x8001" for name in ["ori", "oris", "xori", "xoris", "andi.", "andis."]),
    *(
        f"{name} 5,6,{fields}"
        for name in ("rlwinm.", "rlwimi")
        for fields in ("0,0,31", "7,20,3", "31,5,5", "4,9,8")
    ),
    *["rlwnm 5,6,7,3,28", "srawi 5,6,0", "srawi. 5,6,1", "srawi 5,6,31", "li 5,-2", "lis 5,-2", "mcrxr 3"],
    *["cmpw 3,6,7", "cmplw 7,6,7", "cmpwi 6,-1", "cmplwi 1,6,65535", "mtcrf 0x5a,6", "mcrf 2,7"],
    *(f"{name} 9,2,31" for name in ["crand", "cror", "crxor", "crnand", "crnor", "creqv", "crandc", "crorc"]),
    *(f"mtctr 6; bc {how},5,2f; li 5,9; 2: mfctr 6" for how in (0, 2, 4, 8, 10, 12, 16, 18, 20)),
    "bl 2f; 2: mflr 5; addi 5,5,20; mtlr 5; beqlrl; li 7,1; mflr 6",
    "bl 2f; 2: mflr 5; addi 5,5,20; mtctr 5; bnectr; li 7,1",
]
# r8 points at 16 bytes of the case's own, and r9 holds 3.
MEMORY = [
    *(
        f"{name}{form}"
        for name in ["lbz", "lhz", "lha", "lwz"]
        for form in (" 5,1(8)", "u 5,2(8)", "x 5,8,9", "ux 9,8,9")
    ),
    *(
        f"{name}{form}"
        for name in ["stb", "sth", "stw"]
        for form in (" 6,1(8)", "u 6,2(8)", "x 6,8,9", "ux 6,8,9")
    ),
    *(f"{name} 6,8,9" for name in ["lwbrx", "lhbrx", "stwbrx", "sthbrx"]),
    *["lmw 29,0(8); mr 5,29; mr 6,31", "mr 30,6; mr 31,7; stmw 30,4(8)", "lswi 5,8,7", "stswi 6,8,5"],
    "lwarx 5,0,8; stwcx. 6,0,8",
    *["lfs 1,0(8)", "lfsu 1,4(8)", "lfdux 1,8,9", "stfs 2,0(8)", "stfsux 2,8,9", "stfdu 2,4(8)"],
    "fdiv 1,2,3; stfs 1,0(8); lfs 1,0(8)",
]
FLOATING = [
    *(f"{name}{size} 1,2,3" for name in ["fadd", "fsub", "fmul", "fdiv"] for size in ("", "s")),
    *(f"{name}{size} 1,2,4,3" for name in ["fmadd", "fmsub", "fnmadd", "fnmsub"] for size in ("", "s")),
    *(f"{name} 1,2" for name in ["fmr", "fneg", "fabs", "fnabs"]),
    *(f"{name} 1,2; stfiwx 1,0,8; fmr 1,2" for name in ("fctiw", "fctiwz")),
    *["fdiv 1,2,3; fmadd 1,1,1,4", "fdiv 1,2,3; frsp 1,1", "fsel 1,2,3,4", "fcmpu 2,2,3", "fcmpo 2,2,3"],
]
ROUNDED = ["fadds 1,2,3", "fdiv 1,2,3", "fmadds 1,2,4,3", "fctiw 1,2; stfiwx 1,0,8; fmr 1,2"]
FLOATING += [f"mtfsfi 7,{mode}; {each}; mtfsfi 7,0" for mode in (1, 2, 3) for each in ROUNDED]

# A case is 32 bytes: r6, r7, the conditions, the carry, and 16 bytes that also give f2, f3 and f4.
TRY = """__asm__ volatile("lwz 6,0(%0); lwz 7,4(%0); lwz 5,8(%0); mtcr 5; lwz 9,12(%0); mtxer 9;"
    "addi 8,%0,16; li 9,3; lfs 2,0(8); lfs 3,4(8); lfs 4,8(8); fmr 1,4; {};"
    "stw 5,32(%0); stw 6,36(%0); stw 7,40(%0); stw 9,44(%0); subf 8,%0,8; stw 8,48(%0);"
    "mfcr 5; stw 5,52(%0); mfxer 5; stw 5,56(%0); stfd 1,64(%0)" :: "b"(state) : "r5", "r6", "r7", "r8", "r9",
    "r29", "r30", "r31", "fr1", "fr2", "fr3", "fr4", "cr0", "cr1", "cr2", "cr3", "cr4", "cr5", "cr6", "cr7",
    "xer", "ctr", "lr", "memory");"""
RESULT_BYTES = 72


def cases():
    rng = random.Random(604)
    made = struct.pack(">8I", 0, 0, 0, 0, *DOUBLE_ROUNDING, 0)
    for _ in range(CASES - 1):
        words = [rng.choice(EDGES) if rng.random() < 0.7 else rng.getrandbits(32) for _ in range(2)]
        near_one = (rng.getrandbits(32) & 0x83FFFFFF | 0x3C000000 for _ in range(4))
        singles = [rng.choice(SINGLES) if rng.random() < 0.5 else each for each in near_one]
        made += struct.pack(">8I", *words, rng.getrandbits(32), rng.getrandbits(3) << 29, *singles)
    return made


def exerciser(instructions):
    tries = "".join(
        f"memcpy(state, next, 32); {TRY.format(each)} fwrite(state, 1, sizeof state, stdout);"
        for each in instructions
    )
    top = f"#include <string.h>\nint next[8], state[{RESULT_BYTES // 4}];"
    return plain(f"while (fread(next, 32, 1, stdin)) {{ {tries} }}", top)


@pytest.mark.parametrize("instructions", [INTEGER, MEMORY, FLOATING], ids=["integer", "memory", "floating"])
def test_instructions_agree_with_qemu(ppc, short_cuts, instructions):
    program, request = ppc.build(exerciser(instructions), flags=["-fno-pie"]), Request(cases())
    expected = ppc.driver.runner.emulated(program, request, ppc.driver.emulator()).output
    assert len(expected) == CASES * len(instructions) * RESULT_BYTES
    cycles = set()
    for translating in ("never", "soon"):
        short_cuts(translating=translating)
        sample = ppc.driver.run(program, request)
        assert sample.cycles, sample.notes
        wrong = {}
        for number, at in enumerate(range(0, len(expected), RESULT_BYTES)):
            got, wanted = (each[at : at + RESULT_BYTES].hex(" ", 4) for each in (sample.output, expected))
            if got != wanted:
                wrong[instructions[number % len(instructions)]] = got, wanted
        assert wrong == {}, translating
        cycles.add(sample.cycles)
    assert len(cycles) == 1
