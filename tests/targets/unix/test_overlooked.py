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


def outcomes(folder, bench, source, *options, target="qemu-604e"):
    need("gcc" if target == "host" else "powerpc-linux-gnu-gcc")
    make_lab(folder, {"bench.toml": f'agree_with = "{target}"\n{bench}', "main.c": source})
    lab("run", "-t", target, "-c", "gcc" if target == "host" else "ppc-gcc", *options, cwd=folder)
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


@pytest.mark.parametrize("target", ["host", "qemu-604e"])
def test_what_it_leaves_of_one_is_unchecked(tmp_path, target):
    body = """volatile int sink; int r, i, sum = 0;
    for (r = 0; r < 1000000; r++) { for (sum = i = 0; i < 100000; i++) sum += 3; sink = sum; }
    printf("%d", sink);"""
    bench = f'ops = {10**15}\nvariants.v.sources = ["main.c"]'
    status, detail = outcomes(tmp_path, bench, plain(body), target=target)["v"]
    assert (status, "one by one, and is unchecked" in detail) == ("ok", True)


@pytest.mark.parametrize("options", [[], ["--set", "seed=500"]], ids=["default", "set"])
def test_a_number_must_be_read_though_it_may_change_nothing(tmp_path, options):
    body = 'volatile int seed = argc > 2 && !strcmp(argv[1], "--seed") ? atoi(argv[2]) : 1; puts("42");'
    bench = """params.seed = 300
    variants.two = { sources = ["main.c"], args = ["--seed", "{seed}"] }
    variants.one = { sources = ["main.c"], args = ["--seed {seed}"] }"""
    found = outcomes(tmp_path, bench, plain(body, "#include <string.h>"), *options)
    assert (found["two"][0], found["one"][0]) == ("ok", "build-failed")
    assert "never reads the parameter seed" in found["one"][1]


@pytest.mark.parametrize("target", ["host", "qemu-604e"])
@pytest.mark.parametrize("value", ["5", '"slow"', "false"])
def test_an_argument_of_any_kind_must_be_read(tmp_path, target, value):
    body = 'volatile int fast = !strcmp(argv[1], "--mode=fast"); puts("42");'
    bench = f"""params.mode = {value}
    variants.read = {{ sources = ["main.c"], args = ["--mode={{mode}}"] }}
    variants.misspelt = {{ sources = ["main.c"], args = ["--mood={{mode}}"] }}
    variants.extra = {{ build = ["$CC -static -o it main.c"], binary = "it", args = ["-v", "{{mode}}"] }}"""
    found = outcomes(tmp_path, bench, plain(body, "#include <string.h>"), target=target)
    assert "never reads" not in found["read"][1]
    for name in ("misspelt", "extra"):
        assert "never reads the parameter mode" in found[name][1]


@pytest.mark.parametrize("target", ["host", "qemu-604e"])
@pytest.mark.parametrize("reading", ["if (!fork()) _exit(*argv[1]); wait(0);", "access(argv[1], 0);"])
def test_a_child_or_the_kernel_may_read_it(tmp_path, target, reading):
    bench = 'params.name = "/dev/null"\nvariants.v = { sources = ["main.c"], args = ["{name}"] }'
    source = plain(f'{reading} puts("42");', "#include <sys/wait.h>")
    assert outcomes(tmp_path, bench, source, target=target)["v"][0] == "ok"


def test_a_number_that_is_looked_at_and_dropped_is_refused_under_build_too(tmp_path):
    bench = """params.n = 300
    variants.v = { build = ["$CC -static -o it main.c"], binary = "it", args = ["{n}"] }"""
    found = outcomes(tmp_path, bench, plain('volatile char first = argv[1][0]; puts("42");'))
    assert "with n=100, so n has no effect" in found["v"][1]


@pytest.mark.parametrize(("options", "status"), [([], "ok"), (["--set", "block=9"], "build-failed")])
def test_a_default_may_wait_for_its_method(tmp_path, options, status):
    bench = """params = { method = "naive", block = 8 }
    variants.v = { sources = ["main.c"], args = ["{method}", "{block}"] }"""
    source = plain("printf(\"%d\", *argv[1] == 'b' ? atoi(argv[2]) : argc);")
    assert outcomes(tmp_path, bench, source, *options, target="host")["v"][0] == status


@pytest.mark.parametrize(("defines", "status"), [("{}", "build-failed"), ("dict(N=params['n'])", "ok")])
def test_a_reference_may_pass_it_on_in_another_way(tmp_path, defines, status):
    files = {
        "bench.toml": """reference = "reference.py"
        params.n = 5
        variants.v = { sources = ["main.c"], args = ["{n}"] }""",
        "main.c": plain('printf("%d", N);', "#ifndef N\n#define N 5\n#endif"),
        "reference.py": "from retrobench import Workload\n"
        f"def prepare(params, _): return Workload(b'%d' % params['n'], defines={defines})",
    }
    lab("run", "-t", "host", "-c", "gcc", cwd=make_lab(tmp_path, files))
    assert rows_of(tmp_path)[0]["status"] == status
