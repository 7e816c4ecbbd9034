"""A row may not name work that a real compiler left out, or that a real program never heard of."""

import pytest

from tests.support.labs import make_lab, rows_of
from tests.support.tools import lab, need
from tests.support.unix import plain

pytestmark = pytest.mark.slow

ON_THE_RUNTIME = """#include "bench.h"
static KIND int total;
void bench_setup(void) {}
unsigned long bench_run(void) { int r; for (r = 0; r < REPS; r++) total = 7; return REPS; }
void bench_finish(void) { int last = total; bench_write_i32(&last, 1); }
"""
SUMMING = plain('KIND int t = 0; int r; for (r = 0; r < REPS; r++) t += 3; printf("%d", t);')


def outcomes(folder, bench, source, *options):
    need("powerpc-linux-gnu-gcc")
    make_lab(folder, {"bench.toml": f'agree_with = "qemu-604e"\n{bench}', "main.c": source})
    lab("run", "-t", "qemu-604e", "-c", "ppc-gcc", *options, cwd=folder)
    return {row["variant"]: (row["status"], row["detail"]) for row in rows_of(folder)}


@pytest.mark.parametrize(
    ("source", "ops"), [(ON_THE_RUNTIME, ""), (ON_THE_RUNTIME, 'ops = "{reps}"'), (SUMMING, 'ops = "{reps}"')]
)
def test_a_loop_that_the_compiler_drops_is_no_speed(tmp_path, source, ops):
    bench = f"""{ops}
    params.reps = 1000
    variants.kept = {{ sources = ["main.c"], defines.KIND = "volatile" }}
    variants.dropped = {{ sources = ["main.c"], defines.KIND = "signed" }}"""
    found = outcomes(tmp_path, bench, source)
    assert (found["kept"][0], found["dropped"][0]) == ("ok", "build-failed")
    assert "that the compiler keeps its loop" in found["dropped"][1]


def test_nor_is_what_it_leaves_of_one(tmp_path):
    body = """volatile int sink; int r, i, sum = 0;
    for (r = 0; r < REPS; r++) { for (sum = i = 0; i < 1000; i++) sum += 3; sink = sum; }
    printf("%d", sink);"""
    bench = 'ops = "1000 * {reps}"\nparams.reps = 20000\nvariants.v.sources = ["main.c"]'
    status, detail = outcomes(tmp_path, bench, plain(body))["v"]
    assert (status, "ops an instruction" in detail) == ("build-failed", True)


@pytest.mark.parametrize("options", [[], ["--set", "seed=500"]], ids=["default", "set"])
def test_a_number_must_be_read_though_it_may_change_nothing(tmp_path, options):
    body = 'volatile int seed = argc > 2 && !strcmp(argv[1], "--seed") ? atoi(argv[2]) : 1; puts("42");'
    bench = """params.seed = 300
    variants.two = { sources = ["main.c"], args = ["--seed", "{seed}"] }
    variants.one = { sources = ["main.c"], args = ["--seed {seed}"] }"""
    found = outcomes(tmp_path, bench, plain(body, "#include <string.h>"), *options)
    assert (found["two"][0], found["one"][0]) == ("ok", "build-failed")
    assert "with seed=100, so seed has no effect" in found["one"][1]
