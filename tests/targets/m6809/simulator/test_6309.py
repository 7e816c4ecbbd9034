"""The 6309's results and cycles that depend on its operands, as measured on real chips."""

import pytest

from retrobench.targets.coco.simulation.engine import engine
from retrobench.targets.m6809.disassembler import disassemble
from retrobench.targets.m6809.opcodes import INDEXED_6309, OPCODES_6309
from tests.support.machine_code import encode


def after(code, **registers):
    cpu = engine().simulator(True)
    cpu.load(0x3000, code)
    for name, value in {"pc": 0x3000, **registers}.items():
        cpu[name] = value
    assert not cpu.step()
    return cpu


@pytest.mark.parametrize(
    ("dividend", "divisor", "d", "flags", "cycles"),
    [
        (0x07FF, 0x10, 0x0F7F, 0b0001, 25),
        (0x0800, 0x10, 0x0080, 0b1010, 24),  # too large for a signed byte
        (0x1000, 0x10, 0x1000, 0b0010, 12),  # too large for any byte
        (0xF000, 0x10, 0x1000, 0b1010, 13),
        (0xFFEF, 0x10, 0xFFFF, 0b1001, 26),
        (0xFFEF, 0xF0, 0xFF01, 0b0001, 27),
    ],
)
def test_divd(dividend, divisor, d, flags, cycles):
    cpu = after(encode("divd", "immediate8", divisor), d=dividend)
    assert (cpu["d"], cpu["cc"], cpu.cycles) == (d, flags, cycles)


def test_divq():
    cpu = after(encode("divq", "immediate16", -1000), q=1_234_567)
    assert (cpu["d"], cpu["w"], cpu.cycles) == (567, 0x10000 - 1234, 35)


@pytest.mark.parametrize(("left", "right", "cycles"), [(300, 400, 28), (-300, 400, 30), (-300, -400, 30)])
def test_muld(left, right, cycles):
    cpu = after(encode("muld", "immediate16", right), d=left)
    assert (cpu["q"], cpu.cycles) == (left * right % 2**32, cycles)


def test_z_looks_only_at_the_upper_half_of_q():
    assert after(encode("ldq", "immediate32", 1))["cc"] == 0x04


def test_native_mode_and_tfm():
    assert after(encode("lbeq", "relative16"), cc=4).cycles == 6
    assert after(encode("lbeq", "relative16"), cc=4, md=1).cycles == 5
    cpu = after(encode("tfm", "r+,r+", 0x12), x=0x3000, y=0x4000, w=100)
    assert (cpu.cycles, cpu["y"], cpu.dump(0x4000, 2)) == (306, 0x4064, b"\x11\x38")


def test_every_instruction_is_disassembled_by_name():
    for opcode in OPCODES_6309.values():
        assert disassemble(encode(opcode.mnemonic, opcode.mode), 0).split()[0] == opcode.mnemonic
    texts = {disassemble(bytes([0xA6, postbyte, 0x40, 1]), 0x3000) for postbyte in INDEXED_6309}
    assert {"lda -16,x", "lda [,--u]", "lda e,s", "lda [16385,w]", "lda $3043,pcr", "lda [$4001]"} <= texts
