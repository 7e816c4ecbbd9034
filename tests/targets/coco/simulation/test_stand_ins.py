"""The ROM's routines that programs call around their work."""

import pytest

from retrobench import connect
from retrobench.harness.errors import Crashed
from retrobench.targets.coco.agent.scout import Scout
from retrobench.targets.coco.machine import Computer, Registers, Script
from tests.support.labs import write
from tests.support.tools import need

WORK, WORK_CYCLES, JSR_CYCLES = "ldx #5000|work: leax -1,x|bne work", 40_003, 8
CLS, WAIT, PRINT = "jsr $a928", "jsr $a1b1", "jsr [$a002]"


@pytest.mark.parametrize(
    ("call", "byte"),
    [(CLS, 0x60), ("clrb|jsr $a91c", 0x80), ("ldb #1|jsr $a91c", 0x8F), ("ldb #8|jsr $a91c", 0xFF)],
)
def test_cls_fills_the_screen_and_sends_the_cursor_home(build, call, byte):
    outcome = build(f"lda #66|{PRINT}|{PRINT}|{call}|lda #65|{PRINT}|rts").call(peek=[(0x400, 512)])
    assert outcome.peeked == [b"A" + bytes([byte]) * 511]
    assert (outcome.registers["b"], outcome.registers["x"]) == (byte, 0x600)


def test_a_count_stands_only_if_cls_is_a_small_part(build):
    assert build(f"{CLS}|{WORK}|rts", peek=["400:1"]).run().cycles == JSR_CYCLES + WORK_CYCLES + 5
    assert build(f"{CLS}|rts", peek=["400:1"]).run().cycles is None


def test_the_roms_wait_takes_a_key_or_ends_the_program(build):
    program = build(f"{WORK}|again: {WAIT}|{PRINT}|bra again")
    outcome = program.call()
    assert (outcome.stop, outcome.cycles) == ("key", WORK_CYCLES + JSR_CYCLES)
    outcome = program.call(keys="AB")
    assert (outcome.stop, outcome.console) == ("key", "AB")


def test_that_wait_may_close_a_benchmark_but_not_come_before_its_work(build):
    assert not build(f"{WORK}|lda #65|{PRINT}|{WAIT}|{CLS}|rts").run().unchecked
    assert "waits for a key" in build(f"lda #63|{PRINT}|{WAIT}|{WORK}|lda #65|{PRINT}|rts").run().unchecked


@pytest.mark.parametrize("routine", ["A928", "A91C", "A1B1"])
def test_the_agent_leaves_them_to_a_real_rom(routine):
    def scouted(has_basic):
        scout = Scout(Computer(), has_basic)
        scout.write(0x3000, bytes.fromhex(f"BD{routine}39"))
        return scout.run(0x3000, Registers(), 1, Script())

    assert scouted(has_basic=True).blind == f"it calls the ROM at ${routine}"
    with pytest.raises(Crashed, match="not sent"):
        scouted(has_basic=False)


@pytest.mark.slow
@pytest.mark.parametrize("target", ["coco-sim", "coco3-sim"])
def test_cmocs_screen_and_key_functions_run(tmp_path, target):
    need("cmoc")
    main = "cls(255); cls(3); locate(1, 0); for (int i = 0; i < 9999; i++); putchar('A'); waitkey(1);"
    write(tmp_path, {"a.c": f"#include <coco.h>\nint main() {{ {main} return 0; }}\n"})
    with connect(target, "cmoc") as coco:
        sample = coco.build(tmp_path / "a.c", peek=["400:3"]).run()
    assert (sample.output, sample.unchecked, bool(sample.cycles)) == (b"\xafA\xaf", "", True)
