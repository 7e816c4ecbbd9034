"""Writing 6809 machine code byte by byte, where a test needs exact opcodes and postbytes."""

from retrobench.targets.m6809.opcodes import OPCODES_6309, REGISTER_CODES

BY_NAME = {(opcode.mnemonic, opcode.mode): opcode for opcode in OPCODES_6309.values()}
PAIRS = [s << 4 | d for s in REGISTER_CODES.values() for d in REGISTER_CODES.values() if not (s ^ d) & 8]
EDGES = bytes([0x00, 0x01, 0x0F, 0x10, 0x7F, 0x80, 0x81, 0x99, 0xFE, 0xFF])


def encode(mnemonic, mode="inherent", operand=0, more=b""):
    opcode = BY_NAME[mnemonic, mode]
    code = opcode.code.to_bytes(1 + (opcode.code > 0xFF))
    return code + low_bytes(operand, opcode.size - len(code)) + more


def low_bytes(value, count):
    return (value % 256**count).to_bytes(count)


def awkward_bytes(rng, count):
    """Random, and half of them at the edges where flags change."""
    return bytes(rng.choice(EDGES) if rng.random() < 0.5 else byte for byte in rng.randbytes(count))
