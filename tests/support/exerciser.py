"""A 16K boot ROM that runs every 6809 opcode and postbyte, for comparing emulators step by step.

It copies itself to RAM. Before each case it fills the registers and the operand from a table of awkward
bytes; after each it loads what was stored, so that a trace of the registers shows memory too."""

import random

from retrobench.targets.coco.simulation.engine import engine
from retrobench.targets.m6809.opcodes import (
    INDEX_REGISTERS,
    INDEXED,
    INDEXED_6309,
    OPCODES,
    OPCODES_6309,
    REGISTER_CODES,
    W_FORMS,
)
from tests.support.machine_code import PAIRS, awkward_bytes, encode, low_bytes

ROM, COPY, SIZE = 0x8000, 0x2000, 0x4000
PAGE = 0x7E00  # the direct page
CELL, POINTER, LANDING, CURSOR, ROUNDS = (PAGE + offset for offset in (0x10, 0x20, 0x30, 0x40, 0x50))
STACK = COPY + 0x200  # among the awkward bytes, so that pulls find some
TABLE_SIZE = 0x400
BOOT = 0xBF80


class Exerciser:
    hitachi, opcodes, postbytes = False, OPCODES, INDEXED

    def __init__(self, rounds):
        self.rng = random.Random(6809)
        self.code = bytearray(awkward_bytes(self.rng, TABLE_SIZE + 16))
        self.scramble = self.here
        self.write_scramble()
        start = self.here
        self.write_start(rounds)
        again = self.here
        for opcode in self.opcodes.values():
            self.write_cases(opcode)
        for postbyte in self.postbytes:
            self.write_indexed(self.rng.choice(["leax", "leay", "leau"]), postbyte)
            if postbyte >= 0x80:
                self.write_indexed(self.rng.choice(["ldd", "stx", "stu", "cmpy", "adcb", "rol"]), postbyte)
        self.op("dec", "extended", ROUNDS)
        self.op("lbne", "relative16", again - self.here - 4)
        self.write_every_flag()
        self.write_last()
        self.end = self.here
        self.op("bra", "relative8", -2)
        self.rom = self.with_boot(start)

    @property
    def here(self):
        return COPY + len(self.code)

    def simulator(self):
        cpu = engine().simulator(self.hitachi)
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
        form, indirect, extra, *_ = self.postbytes[postbyte]
        register = "w" if form in W_FORMS else INDEX_REGISTERS[postbyte >> 5 & 3]
        target = POINTER if indirect else LANDING if name in ("jmp", "jsr") else CELL
        load = encode(f"ld{register}", "immediate16")
        if name.startswith("lea") and form == "n5,r":  # any base will do
            self.op(name, "indexed", postbyte)
            return
        self.begin(name, len(load) + 2)
        value = int.from_bytes(awkward_bytes(self.rng, 2))
        if form in ("a,r", "b,r", "d,r"):
            self.op("ldd", "immediate16", value)
        if form in ("e,r", "f,r", "w,r"):
            self.op("ldw", "immediate16", value)
        high, low = (int.from_bytes([byte], signed=True) for byte in value.to_bytes(2))
        offsets = {"n5,r": (postbyte & 31 ^ 16) - 16, ",-r": -1, ",--r": -2, "a,r": high, "b,r": low}
        offsets |= {"n8,r": low, "n16,r": value, "d,r": value, "w,r": value, "n16,w": value}
        offsets |= {"e,r": high, "f,r": low, ",--w": -2}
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

    def write_last(self):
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
        vectors = b"".join(each.to_bytes(2) for each in (rti, rti, rti, 0, self.end, rti, 0, BOOT))
        return bytes(self.code.ljust(BOOT - ROM) + boot + encode("rti")).ljust(SIZE - 16) + vectors


class Exerciser6309(Exerciser):
    """Also every pair of registers and every pair of bits, TFM, and the traps."""

    hitachi, opcodes = True, OPCODES_6309

    def __init__(self, rounds, native, left_out=(), odd_pairs=True):
        """Odd pairs, for ADDR and its like, differ in size, use zero, or have CC or DP as the source."""
        self.native, self.odd_pairs = native, odd_pairs
        self.postbytes = {byte: each for byte, each in INDEXED_6309.items() if byte not in left_out}
        super().__init__(rounds)

    def write_scramble(self):
        super().write_scramble()
        del self.code[-1]
        self.op("pshs", "stack", 0x01)
        self.op("ldw", "indexed", 0xC4)
        self.op("tfr", "registers", 0x27)
        self.op("puls", "stack", 0x81)

    def write_start(self, rounds):
        super().write_start(rounds)
        for address in (CELL + 2, PAGE + 0x86, PAGE + 0x88, PAGE + 0x8A):
            self.poke(address, 0x8001)
        self.op("ldmd", "immediate8", self.native)

    def write_cases(self, opcode):
        name, mode = opcode.mnemonic, opcode.mode
        if name in ("ldmd", "tfm") or mode == "bit" or (mode == "registers" and name not in ("tfr", "exg")):
            return  # these come last
        if mode.startswith("mask_"):
            self.begin(name, 0)
            self.op("ldx", "immediate16", CELL)
            where = {"mask_direct": b"\x10", "mask_indexed": b"\x84", "mask_extended": CELL.to_bytes(2)}[mode]
            self.op(name, mode, int.from_bytes(self.rng.randbytes(1) + where))
            self.op("ldd", "direct", CELL)
        elif name in ("pshsw", "pulsw", "pshuw", "puluw"):
            self.begin(name, 0)
            self.op("ldu", "immediate16", STACK - 0x40)
            self.op(name)
            self.op(f"pul{name[3]}", "stack", 0x06)
            self.finish(name, False, True)
        elif name.startswith("div"):  # a trap's frame stays out of the table
            self.op("lds", "immediate16", PAGE + 0xF0)
            super().write_cases(opcode)
            self.op("lds", "immediate16", STACK)
        else:
            super().write_cases(opcode)
            if name == "stq":
                self.op("ldd", "direct", CELL + 2)

    def write_last(self):
        for opcode in self.opcodes.values():
            if opcode.mode == "registers":  # but for PC as a destination
                self.write_postbytes(opcode, 0x100, skip_pc=True)
            elif opcode.mode == "bit":
                self.write_postbytes(opcode, 0xC0)
            elif opcode.mnemonic == "tfm":
                self.write_tfm(opcode)
        self.code += b"\x15"  # illegal
        self.op("bitmd", "immediate8", 0xC0)
        super().write_last()

    def write_postbytes(self, opcode, count, skip_pc=False):
        """A loop that patches each postbyte in."""
        self.op("clr", "extended", ROUNDS)
        again = self.here
        body = encode("jsr", "extended", self.scramble)
        patch = len(body) + 1 + (opcode.code > 0xFF)
        body += encode(opcode.mnemonic, opcode.mode, 0x10 if opcode.mode == "bit" else 0)
        body += encode("lds", "immediate16", STACK) + encode("tfr", "registers", 0x71)
        body += encode("ldd", "extended", CELL)
        self.op("lda", "extended", ROUNDS)
        self.op("inc", "extended", ROUNDS)
        skipped = [(0x0F, 0x05), (0xF0, 0x50)][: skip_pc + (opcode.mnemonic == "exg")]
        plain_pairs = skip_pc and not self.odd_pairs and opcode.code > 0xFF
        for mask, code in skipped + [(0x0E, 0x0C), (0xE0, 0xC0), (0xE0, 0xA0)] * plain_pairs:
            self.op("tfr", "registers", 0x89)
            self.op("andb", "immediate8", mask)
            self.op("cmpb", "immediate8", code)
            self.op("beq", "relative8", again - self.here - 2)
        if plain_pairs:
            self.op("tfr", "registers", 0x89)
            self.op("andb", "immediate8", 0x88)
            self.op("beq", "relative8", 4)
            self.op("cmpb", "immediate8", 0x88)
            self.op("bne", "relative8", again - self.here - 2)
        self.op("sta", "extended", self.here + 3 + patch)
        self.code += body
        self.op("lda", "extended", ROUNDS)
        self.op("cmpa", "immediate8", count)
        self.op("bne", "relative8", again - self.here - 2)

    def write_tfm(self, opcode):
        for pair, length in [(0x12, 3), (0x03, 1), (0x20, 0), (0x41, 2), (0x34, 2)]:
            self.begin("tfm", 0)
            for code, address in zip(divmod(pair, 16), (COPY + 8, PAGE + 0x88), strict=True):
                self.op(f"ld{'dxyus'[code]}", "immediate16", address)
            self.op("ldw", "immediate16", length)
            self.op("tfm", opcode.mode, pair)
            self.op("lds", "immediate16", STACK)
            self.op("ldq", "extended", PAGE + 0x87)
