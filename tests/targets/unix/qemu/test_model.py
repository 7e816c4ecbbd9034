"""The 604e model, on loops whose speed follows from the processor's documented figures."""

import pytest

from retrobench.harness.model.job import Request
from tests.support.unix import benchmark, machine

pytestmark = pytest.mark.emulator

PASSES = 16384

# Each loop's body, and its cycles for one pass. r3 and r4 point into memory, and bdnz closes the loop.
LOOPS = {
    "nothing follows a branch in its cycle": ("", 1),
    "dependent additions": ("add 5,5,6;" * 8, 8),
    "two simple units": ("li 5,1; li 6,1; li 7,1; li 8,1;" * 2, 4),
    "four dispatched a cycle": ("li 5,1; li 6,1; lwz 7,0(3); fmr 1,2", 2),
    "multiply latency": ("mullw 5,5,6;" * 4, 8),
    "one multiply a cycle": ("mullw 5,6,6;" * 4, 4),
    "divide": ("divw 5,5,6", 20),
    "load latency": ("lwz 4,0(4);" * 4, 8),
    "indexed load latency": ("lwzx 4,0,4;" * 4, 8),
    "one load or store a cycle": ("lwz 5,0(3); stw 6,4(3); lbz 7,8(3); lhax 8,0,3", 4),
    "carries serialise": ("adde 5,6,7; addze 8,9", 6),
    "multiply-add latency": ("fmadds 1,2,3,1", 3),
    "multiply through the third operand": ("fmul 1,2,1", 3),
    "one floating-point operation a cycle": ("fadd 1,2,3;" * 4, 4),
    "single divide": ("fdivs 1,2,3", 18),
    "double divide": ("fdiv 1,2,3", 32),
    "more instructions than one block holds": ("lwz 5,0(3);" * 200, 200),
    "16 KiB stay in the cache": ("addi 7,7,32; andi. 7,7,0x3fff; lwzx 5,3,7", 2 + 512 * 11 / PASSES),
    "64 KiB miss every time": ("addi 7,7,32; andi. 7,7,0xffff; lwzx 5,3,7", 13),
    "a line that is asked for early arrives during a divide": (
        "addi 7,7,32; andi. 7,7,0xffff; addi 8,7,64; dcbt 3,8; lwzx 5,3,7; divw 5,5,6",
        19,
    ),
    "four ways": ("lwz 5,0(3); lwz 5,8192(3); lwz 5,16384(3); lwz 5,24576(3)", 4),
    "a fifth line in one set": (
        "lwz 5,0(3); lwz 5,8192(3); lwz 5,16384(3); lwz 5,24576(3); lwz 5,-8192(3)",
        65,
    ),
}


def loop(body):
    code = f"mr 3,%0; mr 4,3; stw 4,0(4); li 6,1; li 7,0; mtctr %1; 1: {body}; bdnz 1b"
    clobbers = ",".join(
        f'"{name}"' for name in ["r3", "r4", "r5", "r6", "r7", "r8", "fr1", "ctr", "cr0", "memory"]
    )
    run = f'__asm__ volatile("{code}" :: "b"(memory + 4096), "r"({PASSES}) : {clobbers});'
    return benchmark(
        run, setup="memset(memory, 1, sizeof memory);", top="#include <string.h>\nint memory[32768];"
    )


def long_loop(kib, passes):
    body = f'__asm__ volatile(".rept {kib * 256}; li 5,0; .endr" ::: "r5");'
    top = f"__attribute__((noipa)) void body(void) {{ {body} }}"
    return benchmark(f"int n; for (n = 0; n < {passes}; n++) body();", top=top)


def cycles(target, body):
    return target.run(loop(body)).cycles / PASSES


@pytest.mark.parametrize(("body", "expected"), LOOPS.values(), ids=LOOPS)
def test_a_loop_takes_its_documented_time(ppc, body, expected):
    assert cycles(ppc, body) == pytest.approx(expected, abs=0.05, rel=0.002)


def test_a_branch_that_alternates_costs_more_than_a_steady_one(ppc):
    steady, alternating = (cycles(ppc, f"addi 7,7,{step}; andi. 5,7,1; beq 2f; nop; 2:") for step in (2, 1))
    assert alternating > steady + 1.5  # half the guesses are wrong, at three cycles or more each


def test_no_short_cut_changes_a_count(ppc, short_cuts):
    """With room for two steps, nearly every block is worked out anew."""
    sort = benchmark(
        "int n; for (n = 0; n < 6000; n++) v[n] = rand(); qsort(v, n, sizeof *v, by);",
        top="double v[6000]; int by(const void *a, const void *b) { return *(double *)a < *(double *)b; }",
    )
    program, samples = ppc.build(sort), []
    for translating, most_steps in [("never", 2), ("never", 1 << 16), ("soon", 1 << 16), ("soon", 256)]:
        short_cuts(translating=translating, most_steps=most_steps)
        samples.append(ppc.driver.run(program, Request()))
    assert samples[0].cycles > 1_000_000
    assert all(each == samples[0] for each in samples)


def test_a_loop_too_long_for_the_instruction_cache_waits_for_each_line(ppc):
    def cycles_a_line(kib):
        return ppc.run(long_loop(kib, 400)).cycles / 400 / (kib * 32)

    assert cycles_a_line(28) == pytest.approx(4, abs=0.3)
    assert cycles_a_line(48) == pytest.approx(13 + 3, abs=0.3)  # fetching does not run ahead of dispatch


def test_the_models_keys_are_refused_on_another_processor(tmp_path):
    with pytest.raises(ValueError, match="l2_kb is for the 604e model"), machine("arm", tmp_path, l2_kb=256):
        pass
