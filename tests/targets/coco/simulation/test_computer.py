"""The simulated CoCos' memory, interrupts, keyboard and stand-ins for the ROM."""

import random

import pytest

from retrobench.targets.coco.contract import ENTRY_PHASE, NTSC_HZ
from retrobench.targets.coco.machine import Computer, Registers, Script
from retrobench.targets.coco.settings import CocoSettings
from retrobench.targets.coco.simulation.engine import engine, uncompiled
from retrobench.targets.coco.simulation.machine import SimulatedMachine
from retrobench.targets.m6809.opcodes import OPCODES_6309

FIELDS = "orcc #$50|ldb #60|field: lda $ff02|wait: tst $ff03|bpl wait|decb|bne field|rts"
COMPUTERS = [Computer(1), Computer(2, "6309"), Computer(3, "6809", 128), Computer(3, "6309", 512, True)]


def test_sixty_fields_take_a_second(build, build3):
    assert 0 < build(FIELDS).call().cycles - (60 * 14_934 - ENTRY_PHASE) < 30
    assert 0 < build3(FIELDS).call().cycles - (60 * 29_982 - 2 * ENTRY_PHASE) < 30


def test_seconds_follow_the_clock(build3):
    loop = "ldx #10000|loop: leax -1,x|bne loop|rts"
    fast, slow = (build3(f"sta {port}|{loop}", peek=["3000:1"]).run() for port in ("$ffd9", "$ffd8"))
    assert fast.cycles == slow.cycles == 80_013
    assert (fast.seconds, slow.seconds) == pytest.approx((80_013 / 2 / NTSC_HZ, 80_013 / NTSC_HZ), rel=1e-4)


def test_timer_counts_fields_at_no_cost(build):
    outcome = build("ldx #0|loop: leax -1,x|bne loop|ldd $112|rts").call()
    assert (outcome.cycles, outcome.notes) == (3 + 65536 * 8 + 6 + 5, [])
    assert outcome.registers["d"] == (outcome.cycles + ENTRY_PHASE) // 14_934


@pytest.mark.parametrize("wait", ["sync", "cwai #$ef"])
def test_a_handler_may_pass_the_interrupt_on_to_basic(build, wait):
    hook = "ldx $10d|stx old|ldx #irq|stx $10d"
    handler = "irq: inc n|jmp [old]|n: fcb 0|old: fdb 0"
    lines = f"{hook}|ldb #5|loop: {wait}|decb|bne loop|lda n|ldb $113|rts|{handler}"
    assert build(lines).call().registers["d"] == 0x0505


def test_the_rom_gives_way_to_ram(build):
    outcome = build("sta $ffdf|ldd #$5c39|std $9000|jsr $9000|sta $ffde|sta $9000|rts").call()
    assert outcome.registers["b"] == 0x3A
    assert outcome.notes == [
        "The instruction at $300F (start+15) writes $9000 in the ROM, to no effect. "
        "For RAM there, write to $FFDF."
    ]


def test_basic_still_prints_once_it_is_copied_to_ram(build):
    copy = "orcc #$50|ldx #$8000|copy: sta $ffde|ldd ,x|sta $ffdf|std ,x++|cmpx #$ff00|bne copy|andcc #$ef"
    sample = build(f"{copy}|lda #65|jmp [$a002]").run()
    assert (sample.output, len(sample.notes)) == (b"A", 1)


def test_a_64k_variant_has_plain_ram(build):
    lines = "ldx #$8000|lda #$7e|fill: sta ,x+|cmpx #$fe00|bne fill|adda $fdff|rts"
    outcome = build(lines, ram_kb=64).call()
    assert (outcome.registers["a"], outcome.notes) == (0xFC, [])


def test_the_mmu_and_its_two_tasks(build3):
    window = "ldd #$3011|sta $ffa2|stb $4000|ldd #$3122|sta $ffa2|stb $4001|lda #$30|sta $ffa3|ldb $6000"
    task = "ldx $ffa0|stx $ffa8|inca|sta $ffaa|lda #1|sta $ff91|lda $4001|clr $ff91"
    assert build3(f"orcc #$50|{window}|{task}|rts").call().registers["d"] == 0x2211


@pytest.mark.parametrize("org", [0x0E00, 0x1FF8, 0x7EF0, 0xC000])
def test_a_program_loads_anywhere(build, org):
    outcome = build("bsr sub|rts|sub: ldd data|rts|data: fdb $1234", org=org).call()
    assert (outcome.cycles, outcome.registers["d"], outcome.notes) == (7 + 6 + 5 + 5, 0x1234, [])


def test_a_program_may_draw_over_the_contracts_stack(build):
    lines = "inc n|ldx #$0e00|loop: clr ,x+|cmpx #$2600|bne loop|lda n|rts|n: fcb 0"
    outcome = build(lines).call()
    assert (outcome.registers["a"], outcome.cycles, outcome.notes) == (1, 20 + 6144 * 15, [])


def test_printing_wraps_and_scrolls(build):
    lines = (
        "ldb #17|line: lda #'A|jsr [$a002]|tfr b,a|adda #'0|jsr [$a002]|lda #13|jsr [$a002]|decb|bne line|rts"
    )
    outcome = build(lines).call(peek=[(0x0400, 3), (0x05C0, 3), (0x88, 2)])
    assert outcome.console.splitlines()[-2:] == ["A2", "A1"]
    assert outcome.peeked == [b"A\x7f\x60", b"A\x71\x60", b"\x05\xe0"]
    assert outcome.notes == ["The count leaves out the time that BASIC's ROM would spend in CHROUT."]


def test_keys_reach_a_program_that_scans_for_itself(build):
    def until(branch, label):
        return f"{label}: lda $ff00|coma|anda #$7f|{branch} {label}"

    lines = f"lda #$fd|sta $ff02|{until('beq', 'a')}|tfr a,b|{until('bne', 'up')}|{until('beq', 'q')}|rts"
    assert build(lines).call(keys="BAQ").registers["d"] == 0x0401  # A and Q share a column, and B does not


def wild_program(rng):
    """Mostly real opcodes, often aimed at the I/O page, so that it gets somewhere."""
    codes = [code.to_bytes(1 + (code > 0xFF)) for code in OPCODES_6309 if code not in (0x39, 0x3F)]
    pokes = [
        bytes([0x86, rng.randrange(256), 0xB7, 0xFF, rng.choice([1, 3, *range(0x90, 0xE0)])])
        for _ in range(40)
    ]
    return b"".join(
        rng.choice(rng.choice([codes, codes, pokes])) + rng.randbytes(rng.randrange(2)) for _ in range(1000)
    )


def wild_calls(machine, seed, calls, timeout):
    rng = random.Random(seed)
    machine.clear()
    machine.write(0x0200, rng.randbytes(0x7E00) if seed % 2 else wild_program(rng) * 8)
    for _ in range(calls):
        registers = Registers(x=rng.randrange(0x10000), u=rng.randrange(0x10000))
        yield machine.call(rng.randrange(0x200, 0x3000), registers, timeout, Script(keys="A"))


@pytest.mark.parametrize("computer", COMPUTERS, ids=str)
def test_random_bytes_end_in_a_stop(computer):
    machine = SimulatedMachine(computer)
    stops = {each.stop for seed in range(12) for each in wild_calls(machine, seed, 10, 0.2)}
    assert "crash" in stops


@pytest.mark.slow
@pytest.mark.parametrize("computer", COMPUTERS, ids=str)
def test_it_does_the_same_uncompiled(computer):
    """There, an index outside its array is an error too."""
    assert not engine().why_slow
    quick, plain = SimulatedMachine(computer), SimulatedMachine(computer, parts=uncompiled())
    for seed in range(2):
        assert list(wild_calls(quick, seed, 4, 0.005)) == list(wild_calls(plain, seed, 4, 0.005))


def test_tfm_goes_on_after_each_interrupt(build3):
    hook = "ldx #irq|stx $10d|ldx #$4000|clr ,x|inc ,x|leay 1,x|ldw #$3000"
    outcome = build3(
        f"sta $ffd8|{hook}|tfm x+,y+|lda $7000|ldb n|rts|irq: inc n|lda $ff02|rti|n: fcb 0"
    ).call()
    assert (outcome.registers["d"], outcome.registers["w"]) == (0x0102, 0)


def test_the_keys_of_a_target():
    def computer(**keys):
        return CocoSettings(driver="coco-sim", toolchains=["builtin"], **keys).computer

    assert computer(cpu="MC68B09E") == Computer(2, "6809", 64, False)
    assert computer(model=3, cpu=6309, fast=True) == Computer(3, "6309", 512, True)
    for keys in ({"fast": True}, {"ram_kb": 512}, {"cpu": "z80"}):
        with pytest.raises(ValueError):
            computer(**keys)
