"""A 16K boot ROM that runs every 6809 opcode and postbyte, for comparing emulators step by step.

It copies itself to RAM. Before each case it fills the registers and the operand from a table of awkward
bytes; after each it loads what was stored, so that a trace of the registers shows memory too."""

import random

from retrobench.targets.coco.simulation.engine import engine
from retrobench.targets.m6809.opcodes import INDEX_REGISTERS, INDEXED, OPCODES, REGISTER_CODES
from tests.support.machine_code import PAIRS, awkward_bytes, encode, low_bytes

ROM, COPY, SIZE = 0x8000, 0x2000, 0x4000
PAGE = 0x7E00  # the direct page
CELL, POINTER, LANDING, CURSOR, ROUNDS = (PAGE + offset for offset in (0x10, 0x20, 0x30, 0x40, 0x50))
STACK = COPY + 0x200  # among the awkward bytes, so that pulls find some
TABLE_SIZE = 0x400
BOOT = 0xBF80


class Exerciser:
    def __init__(self, rounds):
        self.rng = random.Random(6809)
        self.code = bytearray(awkward_bytes(self.rng, TABLE_SIZE + 16))
        self.scramble = self.here
        self.write_scramble()
        start = self.here
        self.write_start(rounds)
        again = self.here
        for opcode in OPCODES.values():
            self.write_cases(opcode)
        for postbyte in INDEXED:
            self.write_indexed(self.rng.choice(["leax", "leay", "leau"]), postbyte)
            if postbyte >= 0x80:
                self.write_indexed(self.rng.choice(["ldd", "stx", "stu", "cmpy", "adcb", "rol"]), postbyte)
        self.op("dec", "extended", ROUNDS)
        self.op("lbne", "relative16", again - self.here - 4)
        self.write_every_flag()
        self.write_waits()
        self.end = self.here
        self.op("bra", "relative8", -2)
        self.rom = self.with_boot(start)

    @property
    def here(self):
        return COPY + len(self.code)

    def simulator(self):
        cpu = engine().simulator()
        cpu.load(ROM, self.rom)
        cpu.load(0xFFF0, self.rom[-16:])
        cpu.pc = BOOT
        return cpu

    def op(self, *instruction):
        self.code += encode(*instruction)

    def poke(self, address, value):
        self.op("ldd", "immediate16", value)
        self.op("std", "extended", address)

    def write_scramble(self):
        self.op("lda", "immediate8", PAGE >> 8)
        self.op("tfr", "registers", 0x8B)
        self.op("ldd", "direct", CURSOR)
        self.op("addd", "immediate16", 37)
        self.op("anda", "immediate8", COPY + TABLE_SIZE - 1 >> 8)
        self.op("std", "direct", CURSOR)
        self.op("tfr", "registers", 0x03)
        self.op("pulu", "stack", 0x06)
        self.op("std", "direct", CELL)
        self.op("pulu", "stack", 0x37)
        self.op("rts")

    def write_start(self, rounds):
        self.op("lds", "immediate16", STACK)
        for address, value in {POINTER: CELL, LANDING: 0x3939, CURSOR: COPY, ROUNDS: rounds << 8}.items():
            self.poke(address, value)

    def write_cases(self, opcode):
        name, mode = opcode.mnemonic, opcode.mode
        if mode == "indexed":
            self.write_indexed(name, self.rng.choice([0x84, 0xA1, 0xC3, 0x05, 0x3B]))
        elif mode == "registers":
            for pair in PAIRS:
                self.write_transfer(name, pair)
        elif mode == "stack":
            for mask in (0x00, 0xFF, 0x55, 0xAA, *(1 << bit for bit in range(8))):
                self.write_stacking(name, mask)
        elif name not in ("sync", "cwai", "rti", "rts") and "relative" not in mode:
            self.begin(name, len(encode(name, mode)))
            target = LANDING if name in ("jmp", "jsr") else CELL
            self.op(name, mode, int.from_bytes(awkward_bytes(self.rng, 2)) if "imm" in mode else target)
            self.finish(name, mode in ("direct", "extended"))

    def begin(self, name, length):
        self.op("jsr", "extended", self.scramble)
        if name == "jmp":  # it lands on an RTS
            self.op("bsr", "relative8", 2)
            self.op("bra", "relative8", length)

    def finish(self, name, stored, moved_s=False):
        if stored and name.startswith(("st", "neg", "com", "ls", "ro", "as", "dec", "inc", "clr", "tst")):
            self.op("ldd", "direct", CELL)
        if moved_s or name in ("lds", "leas"):
            self.op("lds", "immediate16", STACK)

    def write_indexed(self, name, postbyte):
        form, indirect, extra, *_ = INDEXED[postbyte]
        register = INDEX_REGISTERS[postbyte >> 5 & 3]
        target = POINTER if indirect else LANDING if name in ("jmp", "jsr") else CELL
        load = encode(f"ld{register}", "immediate16")
        if name.startswith("lea") and form == "n5,r":  # any base will do
            self.op(name, "indexed", postbyte)
            return
        self.begin(name, len(load) + 2)
        value = int.from_bytes(awkward_bytes(self.rng, 2))
        if form in ("a,r", "b,r", "d,r"):
            self.op("ldd", "immediate16", value)
        high, low = (int.from_bytes([byte], signed=True) for byte in value.to_bytes(2))
        offsets = {"n5,r": (postbyte & 31 ^ 16) - 16, ",-r": -1, ",--r": -2, "a,r": high, "b,r": low}
        offsets |= {"n8,r": low, "n16,r": value, "d,r": value}
        size = len(encode(name, "indexed")) + extra
        if form == "n8,pc":  # too far from the direct page: a pointer or a cell of its own
            self.op("bra", "relative8", 2)
            self.code += CELL.to_bytes(2)
            value = -size - 2
        elif form in ("n16,pc", "n16"):
            value = target - (self.here + size if form == "n16,pc" else 0)
        else:
            self.op(f"ld{register}", "immediate16", target - offsets.get(form, 0))
        self.op(name, "indexed", postbyte, low_bytes(value, extra))
        self.finish(name, True, register == "s")

    def write_transfer(self, name, pair):
        codes = set(divmod(pair, 16))
        self.begin(name, 0)
        if REGISTER_CODES["pc"] in codes:
            for register in "dxyus":
                if REGISTER_CODES[register] in codes:
                    load = encode(f"ld{register}", "immediate16")
                    self.op(f"ld{register}", "immediate16", self.here + len(load) + 3)
        self.op(name, "registers", pair)
        self.op("nop")
        self.finish(name, False, REGISTER_CODES["s"] in codes)

    def write_stacking(self, name, mask):
        """A push is pulled back into other registers. A pull takes what a full push left."""
        push, pull = f"psh{name[-1]}", f"pul{name[-1]}"
        self.begin(name, 0)
        if name.endswith("u"):
            self.op("ldu", "immediate16", STACK - 0x40)
        if name == push:
            self.op(push, "stack", mask)
            self.op(pull, "stack", 0x3F)
            self.op(pull, "stack", 0x36)
        else:
            if mask & 0x80:
                self.op("ldx", "immediate16", self.here + 11)
                self.op(push, "stack", 0x10)
                self.op(push, "stack", mask & 0x7F)
                self.op("clra")
                self.op("comb")
            self.op(pull, "stack", mask)
        self.finish(name, False, True)

    def write_every_flag(self):
        """Each branch, and RTI, under every NZVC; then DAA on every A, H and C."""
        self.op("ldb", "immediate8", 15)
        again = self.here
        self.op("tfr", "registers", 0x9A)
        for opcode in OPCODES.values():
            if "relative" in opcode.mode:
                calls = opcode.mnemonic.endswith("bsr")
                self.op(opcode.mnemonic, opcode.mode, 1)
                self.op("nop")
                if calls:
                    self.op("puls", "stack", 0x10)
        self.op("ldx", "immediate16", self.here + 7)
        self.op("pshs", "stack", 0x11)
        self.op("rti")
        self.op("nop")
        self.op("decb")
        self.op("lbpl", "relative16", again - self.here - 4)
        for flags in (0x00, 0x01, 0x20, 0x21):
            self.op("clrb")
            again = self.here
            self.op("tfr", "registers", 0x98)
            self.op("andcc", "immediate8", 0)
            self.op("orcc", "immediate8", flags)
            self.op("daa")
            self.op("incb")
            self.op("bne", "relative8", again - self.here - 2)

    def write_waits(self):
        """SYNC and CWAI take their least time when an interrupt is already waiting: the scan line's."""
        self.op("orcc", "immediate8", 0x50)
        self.op("ldb", "immediate8", 0x35)
        self.op("stb", "extended", 0xFF01)
        self.op("decb")
        self.op("bne", "relative8", -3)
        self.op("sync")
        self.op("cwai", "immediate8", 0xEF)

    def with_boot(self, start):
        boot = b"".join([
            encode("sta", "extended", 0xFFDD),  # the size of the RAM
            encode("ldx", "immediate16", ROM),
            encode("ldu", "immediate16", COPY),
            encode("ldd", "indexed", 0x81),
            encode("std", "indexed", 0xC1),
            encode("cmpx", "immediate16", ROM + len(self.code)),
            encode("bcs", "relative8", -9),
            encode("clra"),
            encode("tfr", "registers", 0x8A),
            encode("tfr", "registers", 0x8B),
            encode("tfr", "registers", 0x02),
            encode("jmp", "extended", start),
        ])  # fmt: skip
        assert ROM + len(self.code) <= BOOT
        rti = BOOT + len(boot)
        vectors = b"".join(each.to_bytes(2) for each in (0, rti, rti, 0, self.end, rti, 0, BOOT))
        return bytes(self.code.ljust(BOOT - ROM) + boot + encode("rti")).ljust(SIZE - 16) + vectors
