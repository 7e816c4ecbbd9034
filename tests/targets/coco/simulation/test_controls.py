"""A benchmark's answer must come from the cycles that were counted."""

import pytest

from retrobench import connect
from retrobench.harness.errors import BuildFailed, Crashed, TimedOut
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Request
from retrobench.targets.coco.drivers.mame import MameDriver
from retrobench.targets.coco.drivers.xroar import XroarDriver
from retrobench.targets.coco.machine import Registers, Return
from retrobench.targets.coco.program import program_of
from retrobench.targets.coco.simulation import idling
from retrobench.targets.coco.withholding import why_withheld
from retrobench.targets.m6809 import decb
from tests.support.coco_jobs import opened
from tests.support.labs import rows_of, write
from tests.support.tools import lab, need

OUTPUT = "bench_output: rmb 1|bench_output_end:"
WORK = "ldx #1000|work: leax -1,x|bne work"  # 8,003 cycles
PRINT, POLL = "jsr [$a002]", "jsr [$a000]"


@pytest.mark.parametrize(
    "lines",
    [
        "bench_run: rts|bench_output: fcb 7|bench_output_end:",
        f"bench_run: inc $4000|rts|{OUTPUT}",
        f"bench_setup: inc bench_output|rts|bench_run: rts|{OUTPUT}",
        f"bench_setup: inc bench_output|rts|bench_run: lda #1|sta bench_output|rts|{OUTPUT}",
        f"bench_run: rts|bench_finish: inc bench_output|rts|{OUTPUT}",
        f"bench_setup: lda #65|{PRINT}|rts|bench_run: rts",
        f"inc data|bench_run: lda data|sta bench_output|rts|data: rmb 1|{OUTPUT}",
    ],
)
def test_an_answer_that_the_timed_part_did_not_make_is_unchecked(build, lines):
    assert "timed part is left out" in build(lines).run().unchecked


@pytest.mark.parametrize(
    "lines",
    [
        f"bench_run: inc bench_output|rts|{OUTPUT}",
        f"bench_run: clr bench_output|rts|{OUTPUT}",
        f"bench_run: inc n|rts|bench_finish: tst n|beq bench_finish|inc bench_output|rts|n: rmb 1|{OUTPUT}",
        f"{WORK}|lda #65|{PRINT}|spin: bra spin",
        f"{WORK}|lda #65|{PRINT}|key: {POLL}|beq key|lda #66|{PRINT}|rts",
        f"{WORK}|lda #65|{PRINT}|key: {POLL}|beq key|bra start",
        f"{WORK}|lda #65|{PRINT}|key: {POLL}|beq key|sta $4000|bra start",
        f"{WORK}|lda #65|{PRINT}|key: {POLL}|beq key|clr $FF02|up: lda $FF00|coma|lsla|bne up|sync|rts",
    ],
)
def test_one_that_it_made_is_checked(build, lines):
    sample = build(lines).run()
    assert (sample.unchecked, bool(sample.cycles)) == ("", True)


@pytest.mark.parametrize(
    "wait",
    [
        f"key: {POLL}|beq key",
        *(f"key: {POLL}|cmpa #{code}|bne key" for code in (3, 9, 10, 12, ord("y"))),
        *(f"lda #$FF|sta $FF02|fire: lda $FF00|bita #{bit}|bne fire" for bit in (1, 8)),
    ],
)
def test_a_wait_before_the_work_is_not_its_end(build, wait):
    assert "waits for a key" in build(f"lda #63|{PRINT}|{wait}|{WORK}|lda #65|{PRINT}|rts").run().unchecked


@pytest.mark.parametrize(
    "rest",
    [f"ldx #400|more: leax -1,x|bne more|lda #66|{PRINT}", "ldx #$4000|draw: inc ,x+|cmpx #$4100|bne draw"],
)
def test_nor_is_one_before_a_second_part_that_prints_or_draws(build, rest):
    assert (
        "waits for a key" in build(f"{WORK}|lda #65|{PRINT}|key: {POLL}|beq key|{rest}|rts").run().unchecked
    )


@pytest.mark.parametrize(
    ("more", "peek", "is_doubted"),
    [
        ("nop", "5000:1", False),
        ("nop", "400:512", True),  # the wipe may be what is to be timed
        ("inc $400", "5000:1", True),
        ("inc $4000", "5000:1", True),
    ],
)
def test_a_program_may_wipe_its_screen_on_the_way_out(build, more, peek, is_doubted):
    draw = "inc $5000|ldx #$400|draw: inc ,x+|cmpx #$600|bne draw"
    wipe = "ldx #$400|lda #$60|wipe: sta ,x+|cmpx #$600|bne wipe"
    sample = build(f"{draw}|key: {POLL}|beq key|{wipe}|{more}|rts", peek=[peek]).run()
    assert ("waits for a key" in sample.unchecked, bool(sample.unchecked)) == (is_doubted, is_doubted)


@pytest.mark.slow
@pytest.mark.parametrize("stir", ["leay 1,y", "ldx $4000|leax 1,x|stx $4000"])
def test_a_closing_wait_may_stir_a_seed(build, stir):
    sample = build(f"{WORK}|inc bench_output|key: {stir}|{POLL}|beq key|rts|{OUTPUT}").run()
    assert (sample.output, sample.cycles, sample.unchecked) == (b"\1", 8010, "")


@pytest.mark.parametrize(
    ("routine", "is_lost"),
    [
        ("BENCH_SETUP: inc count", True),
        ("bench_init: inc count", True),
        ("bench_show: inc $400", False),
        ("bench_slowly: inc count|bsr bench_run", False),
    ],
)
def test_a_set_up_by_another_name_is_not_passed_over(build, routine, is_lost):
    work = "bench_run: ldb count|next: decb|bne next|lda #7|sta bench_output|rts|count: fcb 1"
    unchecked = build(f"{work}|{routine}|rts|{OUTPUT}").run().unchecked
    assert unchecked.split(",")[0] == (f"nothing calls {routine.partition(':')[0]}" if is_lost else "")


@pytest.mark.parametrize(
    ("call", "end", "is_missed"),
    [("bsr", "", True), ("lbsr", "", True), ("jsr", "", True), ("jsr", "step", False), ("ldx", "", False)],
)
def test_a_first_byte_that_is_a_subroutine_is_no_entry(call, end, is_missed):
    source = f" org $3000\nstep inc $4000\n rts\nmain {call} step\n rts\n end {end}\n"
    with connect("coco-sim") as coco:
        unchecked = coco.assemble(source, peek=["4000:1"]).run().unchecked
    assert ("$3004 (main), which never runs" in unchecked, bool(unchecked)) == (is_missed, is_missed)


@pytest.mark.parametrize(
    ("start_up", "is_needed"), [("ldd #9|std count", True), ("ldy #9", True), ("clr $400", False)]
)
def test_a_start_up_that_the_lab_skips_must_not_change_the_work(build, start_up, is_needed):
    work = "ldd count|leax d,y|next: leax -1,x|bne next|inc bench_output|rts|count: fdb 5"
    sample = build(f"{start_up}|bsr bench_run|rts|bench_run: {work}|{OUTPUT}").run()
    assert ("after the start-up at $3000" in sample.unchecked) == is_needed


@pytest.mark.parametrize(("first", "is_needed"), [("inc count", True), ("inc count| rts", False)])
def test_nor_may_one_at_the_first_byte_of_a_program_with_no_entry(first, is_needed):
    lines = f" org $3000| {first}|bench_run ldb count|next decb| bne next| inc $4000| rts|count fcb 1|"
    with connect("coco-sim") as coco:
        unchecked = coco.assemble(lines.replace("|", "\n"), peek=["4000:1"]).run().unchecked
    assert ("after the start-up" in unchecked, bool(unchecked)) == (is_needed, is_needed)


@pytest.mark.parametrize(
    ("set_up", "step", "is_lost"),
    [("ldy #9", "leay -1,y", True), ("ldw #9", "decw", True), ("ldx #9|orcc #$50", "leay -1,y", False)],
)
def test_the_timed_part_must_not_need_the_set_ups_registers(build3, set_up, step, is_lost):
    timed = f"bench_run: {step}|bne bench_run|inc bench_output|rts|{OUTPUT}"
    unchecked = build3(f"bench_setup: {set_up}|rts|{timed}").run().unchecked
    assert ("registers that bench_setup leaves" in unchecked, bool(unchecked)) == (is_lost, is_lost)


@pytest.mark.parametrize("name", ["BENCH_RUN", "benchRun", "bench_run"])
def test_a_routine_named_as_the_timed_one_must_be_most_of_a_whole_program(build, name):
    rest = f"bsr {name}|{PRINT}|rts|{name}: ldx #500|next: leax -1,x|bne next|lda #65|rts"
    assert f"much more than {name}," in build(f"{WORK}|{rest}").run().unchecked
    assert not build(rest).run().unchecked


@pytest.mark.emulator
def test_a_job_that_the_simulator_cannot_follow_must_be_all_timed():
    need("mame")
    code = decb.Segment(0x3000, bytes.fromhex("7dff68 7c4000 39"))  # TST $FF68, INC $4000, RTS
    data = decb.dump(decb.Image([code], 0x3000))
    with opened(MameDriver) as driver:
        for symbols in ({}, {"bench_setup": 0x3000}, {"bench_finish": 0x3000}):
            labels = {"bench_run": 0x3006, **symbols} if symbols else {}
            sample = driver.run(program_of(Binary(data, "", "", symbols=labels), [(0x4000, 1)]), Request())
            assert (sample.output, "device at $FF68" in sample.unchecked) == (b"\1", bool(symbols))


@pytest.mark.parametrize("change", ["sta $FFD8", "ldmd #1", "inc length"])
def test_nor_may_it_or_a_stray_set_up_change_the_time_of_the_same_instructions(build3, change):
    work = "ldx #$4000|ldw length|tfm x+,x+|ldb #50|next: inca|decb|bne next|inc bench_output|rts"
    timed = f"bench_run: {work}|length: fdb 1|{OUTPUT}"
    assert "after the start-up" in build3(f"{change}|bra bench_run|{timed}").run().unchecked
    assert "nothing calls bench_init" in build3(f"{timed}|bench_init: {change}|rts").run().unchecked


@pytest.mark.parametrize(("set_up", "is_warm"), [("bsr fill|bsr drain", True), ("bsr fill", False)])
def test_a_set_up_may_share_a_routine_but_not_do_its_work(build, set_up, is_warm):
    routines = (
        "put: stb left|rts|drain: ldb left|beq done|decb|bsr put|inc sum|bra drain|done: rts|"
        "fill: ldb #50|bra put|left: rmb 1|sum: rmb 1"
    )
    timed = "bench_run: bsr drain|lda sum|sta bench_output|rts"
    sample = build(f"bench_setup: {set_up}|rts|{timed}|{routines}|{OUTPUT}").run()
    assert ("(drain), which leaves" in sample.unchecked, bool(sample.unchecked)) == (is_warm, is_warm)


@pytest.mark.parametrize(("again", "is_doubted"), [("dec ,s|bne pass", True), ("cmpa #81|bne pass", False)])
def test_a_wait_in_each_of_several_passes_is_not_the_end_as_a_menus_is(build, again, is_doubted):
    work = f"lda #9|pshs a|pass: {WORK}|lda #7|sta bench_output"
    unchecked = build(f"{work}|key: {POLL}|beq key|{again}|puls a,pc|{OUTPUT}").run().unchecked
    assert ("waits for a key" in unchecked, bool(unchecked)) == (is_doubted, is_doubted)


def test_a_closing_wait_hides_no_earlier_call_of_polcat(build):
    polling = f"ldx #500|next: {POLL}|leax -1,x|bne next|inc bench_output"
    assert build(f"{polling}|key: {POLL}|beq key|rts|{OUTPUT}").run().cycles is None


def test_nor_is_a_long_loop_that_looks_for_break(build, monkeypatch):
    monkeypatch.setattr(idling, "PATIENCE", 10)
    loop = f"ldx #300|next: {POLL}|leax -1,x|bne next|inc bench_output|rts|{OUTPUT}"
    assert build(loop).run().output == b"\1"


@pytest.mark.parametrize(
    ("rest", "stop"),
    [
        (f"swi|{WORK}|rts", "swi"),
        (f"swi|{WORK}|swi", "swi"),
        (f"swi|swi|{WORK}|rts", "swi"),
        ("ldb #50|next: swi|decb|bne next|spin: bra spin", "swi"),
        (f"wait: lda $FF21|bpl wait|{WORK}|rts", "bpl $3003"),
        (f"lda #$34|sta $FF03|sync|{WORK}|rts", "sync"),
        (f"lda #$34|sta $FF03|sync|draw: {WORK}|rts", "sync"),
        (f"wait: tst $4000|beq wait|draw: {WORK}|rts", "beq $3003"),
        (f"wait: tst $4000|bne draw|bra wait|draw: {WORK}|rts", "bne $300A"),
        (f"wait: tst $4000|lbne draw|bra wait|draw: {WORK}|rts", "lbne $300C"),
        (f"{WORK}|wait: tst $4000|beq wait|again: bra start", ""),
        (f"bne spin|{WORK}|rts|spin: bra spin", ""),
        (f"beq failed|spin: bra spin|failed: {WORK}|rts", ""),
        (f"button: lda $FF00|bita #1|bne button|pause: {WORK}|rts", ""),
        (f"spin: bra spin|second: {WORK}|inc bench_output|rts", "bra $3003"),
        ("ldx #5000|swi|again: inc bench_output|leax -1,x|bne again|rts", "swi"),
        (f"spin: bra spin|unused: {WORK}|rts", ""),
        (f"swi|unused: {WORK}|rts", ""),
        (f"lda #9|pshs a|pass: {WORK}|swi|next: dec ,s|bne pass|puls a,pc", "swi"),
        (f"ldb #9|pass: {WORK}|bne next|swi|next: decb|bne pass|rts", "swi"),
        (f"ldb #9|pass: {WORK}|cmpb #5|bne next|swi|next: decb|bne pass|rts", ""),
        (f"ldb #9|try: {WORK}|stb bench_output|bitb #1|beq next|swi|next: decb|bne try|rts", ""),
        (f"beq failed|swi|failed: {WORK}|inc bench_output|rts", ""),
        (f"ldb #9|pass: {WORK}|swi|fcb 1|decb|bne pass|rts", "swi"),
        (f"swi|fcb 1|swi|fcb 1|{WORK}|rts", "swi"),
        (f"swi|fcb 8|unused: {WORK}|rts", ""),
        (f"swi|flag: fcb 8|{WORK}|rts", ""),
        (f"swi|{WORK}|jmp [$FFFE]", "swi"),
        (f"swi|{WORK}|jmp $A027", "swi"),
        (f"{WORK}|swi|jmp [$FFFE]", ""),
        (f"{WORK}|swi|rts", ""),
        (f"{WORK}|swi|bra start", ""),
        (f"swi|pause: {WORK}|rts|unused: bsr pause|rts", ""),
        (f"{WORK}|swi|unused: clr $400|rts", ""),
        (f"{WORK}|wait: lda $FF21|bpl wait|rts", ""),
    ],
)
def test_a_breakpoint_or_an_endless_wait_before_the_work_is_not_its_end(build, rest, stop):
    unchecked = build(f"inc bench_output|{rest}|{OUTPUT}").run().unchecked
    assert unchecked.partition("` at")[0].removeprefix("it never gets past `") == stop


@pytest.mark.parametrize(
    ("rest", "library", "is_doubted"),
    [
        (f"swi|{WORK}|rts", "", True),
        (f"spin: bra spin|{WORK}|rts", "", True),
        (f"swi|second: {WORK}|inc r|rts", "", True),
        (f"ldb #9|pass: {WORK}|swi|fcb 0|decb|bne pass|rts", "", True),
        (f"ldb #9|pass: {WORK}|bne next|swi|next: decb|bne pass|rts", "", True),
        (f"swi|unused: {WORK}|rts", "", False),
        (f"bsr add|swi|add: {WORK}|inc r|rts", "", False),
        (f"bsr add|swi|spare: rmb 2|add: {WORK}|inc r|rts", "", False),
        (f"lda step|bsr add|swi|step: fcb $12|add: {WORK}|inc r|rts", "", False),
        ("swi", f"import r|unused: {WORK}|inc r|rts", False),
    ],
)
def test_nor_is_it_in_a_linked_program(tmp_path, rest, library, is_doubted):
    need("lwasm")
    for name, lines in {"a.asm": f"export r|export go|r: fcb 0|go: inc r|{rest}", "b.asm": library}.items():
        write(tmp_path, {name: f" section code|{lines}|endsection\n".replace("|", "\n ")})
    with connect("coco-sim", "lwasm") as coco:
        program = coco.build(tmp_path / "a.asm", tmp_path / "b.asm", libs=["--entry=go"], peek=["r:1"])
        unchecked = program.run().unchecked
    assert ("never gets past" in unchecked, bool(unchecked)) == (is_doubted, is_doubted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wait", "is_doubted"), [("while (!flag);", True), ("asm { swi }\n", True), ("for (;;);", False)]
)
def test_nor_is_an_endless_wait_in_c(tmp_path, wait, is_doubted):
    need("cmoc")
    main = f"t = 1; {wait} for (int i = 0; i < 999; i++) flag++; return 0;"
    write(tmp_path, {"a.c": f"char t, flag;\nint main() {{ {main} }}\n"})
    with connect("coco-sim", "cmoc") as coco:
        unchecked = coco.build(tmp_path / "a.c", peek=["t:1"]).run().unchecked
    assert ("never gets past" in unchecked) == is_doubted


def test_work_within_an_endless_loop_has_no_count(build):
    with pytest.raises(TimedOut, match="no end to count to"):
        build(f"nop|again: lda #7|sta bench_output|bra again|{OUTPUT}").run()


def test_a_set_up_must_not_run_the_timed_routine(build):
    with pytest.raises(BuildFailed, match="bench_setup runs bench_run"):
        build(f"bench_setup: nop|bench_run: inc bench_output|rts|{OUTPUT}").run()


def test_a_count_that_leaves_out_much_of_the_roms_time_is_withheld(build):
    printing = f"ldd #$0D14|next: {PRINT}|decb|bne next|rts"
    sample = build(f"{WORK}|{printing}").run()
    assert (sample.output, sample.cycles, sample.seconds) == (b"\n" * 20, None, None)
    assert build(f"bench_run: {WORK}|rts|bench_finish: {printing}").run().cycles == 8008
    assert build(f"{WORK}|ldd #$411E|next: {PRINT}|decb|bne next|rts").run().cycles is None


@pytest.mark.parametrize(
    "lines",
    [
        f"{WORK}|ldd #$410F|next: {PRINT}|decb|bne next",
        f"{WORK}|ldd #$0D03|next: {PRINT}|decb|bne next",
        f"{WORK}|ldb #4|next: {POLL}|decb|bne next",
        f"{WORK}|lda #-2|sta $6F|{PRINT}",
    ],
)
def test_the_roms_time_is_what_basic_takes(build, lines):
    assert build(f"{lines}|inc bench_output|rts|{OUTPUT}").run().cycles is None


def test_a_line_interrupt_that_is_passed_on_to_basic_takes_its_time(build3):
    hook = "ldx $10D|stx old+1|ldx #irq|stx $10D|lda #$35|sta $FF01"
    start = f"{hook}|{WORK}|inc bench_output|rts|{OUTPUT}|old: jmp >0|irq: lda $FF00"
    own = build3(f"{start}|lda $FF02|bra over|over: bra next|next: nop|nop|rti").run().cycles
    assert build3(f"{start}|bra old").run().cycles == pytest.approx(own, rel=0.05)


def test_a_hook_in_chrout_is_not_passed_over(build):
    with pytest.raises(Crashed, match="hooked in at"):
        build(f"ldx #hook|stx $168|{PRINT}|hook: rts").run()
    assert build(f"lda #$39|sta $167|{PRINT}|rts").run().output == b"9"


@pytest.mark.parametrize(("libs", "is_doubted"), [([], True), (["--entry=start"], False)])
def test_lwlinks_own_choice_of_entry_is_no_entry(tmp_path, libs, is_doubted):
    need("lwasm")
    lines = f" section code|sum: {WORK}|inc r|rts|start: export|start: bsr sum|rts|r: fcb 0|end start\n"
    write(tmp_path, {"a.asm": lines.replace("|", "\n ")})
    with connect("coco-sim", "lwasm") as coco:
        unchecked = coco.build(tmp_path / "a.asm", libs=libs, peek=["r:1"]).run().unchecked
    assert ("--entry=LABEL" in unchecked, bool(unchecked)) == (is_doubted, is_doubted)


def test_a_define_must_fit_in_32_bits():
    with connect("coco-sim") as coco, pytest.raises(BuildFailed, match="too large for 32 bits"):
        coco.assemble(" org $3000\n ldx #N\n rts\n", defines={"N": 2**32 + 5})


def test_so_is_an_emulators_that_is_far_from_the_chips():
    near, far = (Return(Registers(), cycles, simulated_cycles=36_000) for cycles in (36_500, 14_000))
    assert "14,000 cycles" in why_withheld([far], is_emulated=True)
    assert why_withheld([near], is_emulated=True) == why_withheld([far], is_emulated=False) == ""


@pytest.mark.emulator
@pytest.mark.parametrize("kind", [MameDriver, XroarDriver])
def test_and_any_for_a_6309_if_the_simulator_cannot_confirm_it(kind):
    need(kind.title.lower())
    with opened(kind, cpu="6309") as driver:
        for device, is_counted in [("7f4000", True), ("7dff68", False)]:  # CLR $4000, or TST $FF68
            code = decb.Segment(0x3000, bytes.fromhex(f"{device} 7c4000 39"))
            program = program_of(Binary(decb.dump(decb.Image([code], 0x3000)), "", ""), [(0x4000, 1)])
            sample = driver.run(program, Request())
            assert (sample.output, sample.cycles is not None) == (b"\1", is_counted)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "how"),
    [
        ("int main() { t = 1; assert(t == 2); return 0; }", "exit(1)"),
        ("void bench_run() { t = 1; } void bench_finish() { exit(1); } int main() { return 0; }", "exit(1)"),
        ("int main() { t = 1; if (t) return 1; t = 2; return 0; }", "`return 1` in main"),
        ("int main() { char a[9]; a[0] = t = 1; if (!a[0]) return 0; return -1; }", "`return -1` in main"),
        ("void bench_run() { t = 1; } int main() { if (!t) return 2; return 0; }", "`return 2` in main"),
        ("int main() { t = 1; exit(0); return 1; }", ""),
        ("int main() { t = 1; return 1; }", ""),
        ("int main() { if (t) return 1; t = 1; return t; }", ""),
        ("int f() { return 1; } void main() { if (t) return; t = 1; f(); }", ""),
        ("void bench_run() { t = 1; } int main() { return 1; }", ""),
    ],
)
def test_a_c_program_that_gives_up_is_unchecked(tmp_path, code, how):
    need("cmoc")
    write(tmp_path, {"a.c": f"#include <assert.h>\n#include <cmoc.h>\nchar t;\n{code}\n"})
    with connect("coco-sim", "cmoc") as coco:
        unchecked = coco.build(tmp_path / "a.c", peek=["t:1"]).run().unchecked
    assert unchecked.partition(",")[0].removeprefix("it ends with ") == how


@pytest.mark.slow
def test_a_c_function_has_its_start_up_its_set_up_and_its_input(tmp_path):
    need("cmoc")

    def run(storage, main=""):
        source = (
            f'char bench_input[2] {storage}; const char *name = "A"; char t;\n'
            "void bench_setup() { t = 1; }\nvoid bench_run() { t += name[0] + bench_input[1]; }\n"
            f"int main() {{ {main} return 0; }}\n"
        )
        write(tmp_path, {"a.c": source})
        with connect("coco-sim", "cmoc") as coco:
            return coco.build(tmp_path / "a.c", peek=["t:1"]).run(b"\0\2").output

    assert run("= {0}") == b"D"
    with pytest.raises(BuildFailed, match="start-up would clear bench_input"):
        run("")
    with pytest.raises(BuildFailed, match="main runs bench_run"):
        run("= {0}", main="bench_run();")


@pytest.mark.slow
def test_targets_that_agree_on_untouched_memory_do_not_pass(tmp_path):
    bench = 'agree_with = "coco-sim"\n[variants.a]\nsources = ["a.asm"]\npeek = ["3F00:2"]\n'
    source = " org $3000\n inc $4000\n rts\n"
    write(tmp_path, {"lab.toml": "", "benchmarks/b/bench.toml": bench, "benchmarks/b/a.asm": source})
    assert lab("run", "b", "-t", "coco-sim", "-t", "coco3-sim", cwd=tmp_path).returncode == 4
    assert [(row["answer"], row["bit_exact"]) for row in rows_of(tmp_path, "b")] == [("unchecked", "")] * 2
