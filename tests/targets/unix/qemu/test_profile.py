"""`lab profile` on the 604e model."""

import re
import subprocess
from collections import Counter

import pytest

from retrobench.harness.model.job import Request
from tests.support.labs import write
from tests.support.tools import lab, need
from tests.support.unix import benchmark, plain

pytestmark = pytest.mark.emulator

TOP = """unsigned table[1 << 21], other; volatile unsigned seed = 1, sink; volatile double real = 1.5;
#define APART __attribute__((noipa))"""
LOOP = (
    "unsigned n, x = seed, y = 0; double z = real;\nfor (n = 0; n < 60000; n++) {{\n{}\n}} sink = x + y + z;"
)
PLANTED = {  # each loop's other lines, the line at fault, and the cause
    "L1": ("x += 8;", "y += table[x % 16384];", "L1 miss"),
    "L2": ("x += 8;", "y += table[x % (1 << 21)];", "L2 miss"),
    "branch": ("x = x * 69069 + 1;", "if (x >> 31)\nsink = n;", "wrong branch"),
    "divide": ("x += 7;", "y += x / (n + 1);", "divide"),
    "chain": ("y += n;", "z = ((z * 0.5 + 1) * z + 2) * z * 0.01;", "operand wait"),
}


def summed(profile, key):
    totals = {}
    for site, costs in profile.costs.items():
        totals[key(site)] = [
            sum(pair) for pair in zip(totals.get(key(site), [0] * len(costs)), costs, strict=True)
        ]
    return totals


@pytest.mark.parametrize(("others", "planted", "cause"), PLANTED.values(), ids=PLANTED)
def test_the_top_line_and_its_cause_are_the_planted_ones(ppc, others, planted, cause):
    program = ppc.build(benchmark(LOOP.format(f"{others}\n{planted}"), top=TOP))
    profile, sample = ppc.driver.profile(program, Request()), ppc.driver.run(program, Request())
    source, costs = max(summed(profile, lambda site: site.source).items(), key=lambda item: item[1][0])
    assert source == planted.splitlines()[0]
    assert max(zip(costs[2:], profile.causes, strict=True))[1] == cause
    cycles, instructions, *causes = summed(profile, lambda site: "all")["all"]
    assert (cycles, instructions, sum(causes)) == (sample.cycles, sample.instructions, sample.cycles)


def test_code_too_large_for_the_cache_is_blamed(ppc):
    top = f'{TOP}\nAPART void body(void) {{ __asm__ volatile(".rept 10000; nop; .endr"); }}'
    profile = ppc.driver.profile(ppc.build(benchmark("body(); body(); body();", top=top)), Request())
    _, _, *causes = summed(profile, lambda site: "all")["all"]
    assert max(zip(causes, profile.causes, strict=True))[1] == "code miss"


def test_calls_are_followed_through_recursion_and_longjmp(ppc, short_cuts):
    top = f"""#include <setjmp.h>\n{TOP}\njmp_buf back;
        APART void leaf(int n) {{ while (n--) sink++; }}
        APART void deep(int n) {{ if (n) deep(n - 1); else longjmp(back, 1); sink++; }}
        APART void light(void) {{ leaf(100); sink++; }}
        APART void heavy(void) {{ leaf(9000); leaf(9000); sink++; }}"""
    program = ppc.build(benchmark("if (!setjmp(back)) deep(5); light(); heavy();", top=top))
    profile = ppc.driver.profile(program, Request())
    counts, inside = Counter(), Counter()
    for calls in profile.calls:
        counts[calls.site.function, calls.callee.function] += calls.count
        inside[calls.site.function, calls.callee.function] += calls.costs[0]
    own = summed(profile, lambda site: site.function)
    assert [counts["heavy", "leaf"], counts["light", "leaf"], counts["deep", "deep"]] == [2, 1, 5]
    assert inside["heavy", "leaf"] + inside["light", "leaf"] == own["leaf"][0]
    assert inside["bench_run", "heavy"] == own["heavy"][0] + inside["heavy", "leaf"]
    assert inside["deep", "deep"] < inside["bench_run", "deep"] < inside["bench_run", "heavy"] / 10
    assert profile.totals["deep"] == inside["bench_run", "deep"]
    short_cuts(translating="soon", most_steps=4)
    assert ppc.driver.profile(program, Request()) == profile


def test_assembly_with_no_type_or_size_is_named(ppc):
    files = {
        "main.c": plain("spin(100000);", "void spin(int);"),
        "k.S": ".globl spin\nspin: mtctr 3\nagain: bdnz again\nblr\n",
    }
    profile = ppc.driver.profile(ppc.build(files, sources=list(files)), Request())
    site = max(profile.costs, key=profile.costs.get)
    assert (site.function, site.line, site.instruction[:4]) == ("spin", 3, "bdnz")


def test_the_command_prints_tables_and_writes_what_callgrind_annotate_reads(tmp_path):
    need("qemu-ppc")
    top = f"{TOP}\nAPART void divide(int n) {{ while (n--) sink = table[n] / seed; /* [bold] */ }}"
    write(tmp_path, {"a b.c": plain("int n = 20; while (n--) divide(50000);", top)})
    words = ["profile", "a b.c", "-t", "qemu-604e", "-c", "ppc-gcc"]
    shown = lab(*words, "--callgrind", "out", cwd=tmp_path).stdout
    assert re.search(r"divide \d+%.*a b.c:7 +APART void divide.*table\[n\]", shown)
    assert re.search(r"divide +main +a b.c:8", shown)
    assert re.search(r"divwu .* divide +a b.c:7", lab(*words, "--by", "instruction", cwd=tmp_path).stdout)
    (total,) = set(re.findall(r"^ *([\d,]+) .* total$", shown, re.MULTILINE))
    argv = [need("callgrind_annotate"), "--inclusive=yes", "--show=ModelledCycles", "out"]
    read = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert read.stderr == ""
    assert re.search(rf"{total} .*PROGRAM TOTALS", read.stdout)
    assert re.search(r"\(9\d\.\d+%\) +a b.c:main", read.stdout)
