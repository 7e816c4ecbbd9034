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


def test_a_default_must_be_read_though_it_may_change_nothing(tmp_path):
    body = 'volatile int seed = argc > 2 && !strcmp(argv[1], "--seed") ? atoi(argv[2]) : 1; puts("42");'
    bench = """params.seed = 300
    variants.two = { sources = ["main.c"], args = ["--seed", "{seed}"] }
    variants.one = { sources = ["main.c"], args = ["--seed {seed}"] }"""
    found = outcomes(tmp_path, bench, plain(body, "#include <string.h>"))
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


LIFTED = """__attribute__((noinline)) unsigned hash(const unsigned char *p, int n) {
    unsigned h = 0; while (n--) h = h * 31 + *p++; return h; }
"""
HASHING = """int reps = atoi(argv[1]), i; unsigned t = 0; unsigned char *p = malloc(4000);
for (i = 0; i < 4000; i++) p[i] = 1;
for (i = 0; i < reps; i++) { t += hash(p, 4000); KEEP } printf("%u", t);"""


@pytest.mark.parametrize("key", ['agree_with = "qemu-604e"', 'reference = "reference.py"'])
def test_a_right_answer_does_not_vouch_for_work_that_was_lifted_out_of_its_loop(tmp_path, key):
    need("powerpc-linux-gnu-gcc")
    files = {
        "bench.toml": f"""{key}
        ops = "4000 * {{reps}}"
        params.reps = 20
        variants.kept = {{ sources = ["main.c"], args = ["{{reps}}"], defines.KEEP = 'asm("":::"memory");' }}
        variants.lifted = {{ sources = ["main.c"], args = ["{{reps}}"], defines.KEEP = ";" }}""",
        "main.c": plain(HASHING, LIFTED),
        "reference.py": "from retrobench import Workload\n"
        "def prepare(params, _): return Workload(b'%d' % ((31**4000 - 1) // 30 * params['reps'] % 2**32))",
    }
    lab("run", "-t", "qemu-604e", "-c", "ppc-gcc", cwd=make_lab(tmp_path, files))
    assert {row["variant"]: row["status"] for row in rows_of(tmp_path)} == {
        "kept": "ok",
        "lifted": "build-failed",
    }


COUNTING = 'volatile long t = 0; long i; for (i = 0; i < N; i++) t += 3; printf("%ld", t);'


@pytest.mark.parametrize("target", ["host", "qemu-604e"])
@pytest.mark.parametrize(
    ("ops", "start"),
    [
        ("{n}", "long N = atoi(argv[1]) > 20 ? 20 : atoi(argv[1]);"),
        ("{n}", 'long N = atoi(argv[1]); if (N > 20) return !puts("too many");'),
        ("2 ** {n}", "long N = 1 << atoi(argv[1]); if (atoi(argv[1]) > 30) for (;;) puts(argv[1]);"),
        ("{n} * 5000", "long N = 5000 * (atoi(argv[1]) < 2 ? 99 : atoi(argv[1]));"),
    ],
)
def test_what_a_program_does_past_its_limits_says_nothing_of_the_cell(tmp_path, target, ops, start):
    bench = f'ops = "{ops}"\nparams.n = 8\nvariants.v = {{ sources = ["main.c"], args = ["{{n}}"] }}'
    assert outcomes(tmp_path, bench, plain(start + COUNTING), target=target)["v"][0] == "ok"


@pytest.mark.parametrize(
    ("default", "value", "reading", "status"),
    [
        ("1", "4", "long N = 5000 + 0 * strtol(argv[1], 0, 10);", "build-failed"),
        ("1", "4", "long N = strtol(argv[1], 0, 10);", "ok"),
        ("0", "1", "long N = *argv[1] == '0' ? 9000 : 10;", "ok"),
        ('"slow"', "qsort", 'long N = strcmp(argv[1], "quick") ? 9000 : 10;', "build-failed"),
        ('"slow"', "quick", 'long N = strcmp(argv[1], "quick") ? 9000 : 10;', "ok"),
        ('"quick"', "slow", 'long N = strcmp(argv[1], "quick") ? 9000 : 10;', "ok"),
        ("false", "false", "long N = atoi(argv[1]) ? 9000 : 10;", "build-failed"),
        ("false", "true", 'long N = strcmp(argv[1], "true") ? 9000 : 10;', "ok"),
    ],
)
def test_a_value_that_is_read_must_change_the_work(tmp_path, default, value, reading, status):
    bench = f'params.p = {default}\nvariants.v = {{ sources = ["main.c"], args = ["{{p}}"] }}'
    source = plain(reading + COUNTING.replace('printf("%ld", t)', 'puts("42")'), "#include <string.h>")
    assert outcomes(tmp_path, bench, source, "--set", f"p={value}")["v"][0] == status


@pytest.mark.parametrize(
    ("ops", "text", "doubt"),
    [
        ("", "cannot open words.txt", "reads like a failure"),
        ("", "Error: n must be even", "reads like a failure"),
        ("", "energy -nan", "only figure is nan"),
        ("ops = 100", "Matrix product", "print a sum"),
        ("ops = 100", "Solution validates", ""),
        ("", "hello, world", ""),
    ],
)
def test_text_that_every_target_would_agree_on_is_no_answer(tmp_path, ops, text, doubt):
    detail = outcomes(tmp_path, f'{ops}\nvariants.v.sources = ["main.c"]', plain(f'puts("{text}");'))["v"][1]
    assert (doubt in detail, "unchecked" in detail) == (True, bool(doubt))


def test_a_smaller_job_that_fails_does_not_hide_a_count_that_wraps(tmp_path):
    bench = 'ops = "{n}"\nparams.n = 67536\nvariants.v = { sources = ["main.c"], args = ["{n}"] }'
    start = "short N = atoi(argv[1]); if (N < 0) abort();"
    assert "about the same time with n=2000" in outcomes(tmp_path, bench, plain(start + COUNTING))["v"][1]


WITH_AN_OPTION = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int main(int argc, char **argv) {
    int block = 8, i; unsigned sum = 0;
    for (i = 1; i < argc; i++) if (!strcmp(argv[i], "--block")) block = atoi(argv[++i]);
    for (i = 1; i < 2000000; i++) sum += 1000000007u % i;
    return printf("%u", sum) < 0 || block < 0;
}"""
WITH_OPENMP = """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int threads = atoi(argv[1]), i; unsigned sum = 0;
#pragma omp parallel for num_threads(threads) reduction(+:sum)
    for (i = 1; i < 2000000; i++) sum += 1000000007u % i;
    return printf("%u", sum) < 0;
}"""


def test_a_measured_program_must_know_the_option_before_a_parameter(tmp_path):
    bench = """params.block = 16
    variants.known = { sources = ["main.c"], args = ["--block", "{block}"] }
    variants.misspelt = { sources = ["main.c"], args = ["--blok", "{block}"] }"""
    found = outcomes(tmp_path, bench, WITH_AN_OPTION, target="host")
    assert (found["known"][0], found["misspelt"][0]) == ("ok", "build-failed")
    assert "lack the option --blok" in found["misspelt"][1]


def test_an_unknown_word_before_a_parameter_that_applies_is_let_be(tmp_path):
    source = WITH_AN_OPTION.replace("i < 2000000", "i < atoi(argv[2])")
    bench = 'params.n = 5000\nvariants.v = { sources = ["main.c"], args = ["--plain", "{n}"] }'
    assert outcomes(tmp_path, bench, source, target="host")["v"][0] == "ok"


def test_threads_need_openmp_switched_on(tmp_path):
    bench = """params.threads = 2
    variants.on = { sources = ["main.c"], args = ["{threads}"], flags = ["-fopenmp"] }
    variants.off = { sources = ["main.c"], args = ["{threads}"] }"""
    found = outcomes(tmp_path, bench, WITH_OPENMP, target="host")
    assert (found["on"][0], found["off"][0]) == ("ok", "build-failed")
    assert "Add -fopenmp" in found["off"][1]


CUBIC = """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    int n = atoi(argv[1]), i, j, k, *a = malloc(n * n * sizeof *a);
    volatile int sink;
    for (i = 0; i < n * n; i++) a[i] = rand() % 7;
    for (i = 0; i < (n < CAP ? n : CAP); i++)
        for (j = 0; j < (n < CAP ? n : CAP); j++) {
            int sum = 0;
            for (k = 0; k < (n < CAP ? n : CAP); k++) sum += a[k * n + j];
            sink = sum;
        }
    return puts("PASSED") < 0;
}"""


@pytest.mark.parametrize(
    ("n", "cap", "status"), [(32, 999, "ok"), (300, 999, "ok"), (100, 60, "build-failed")]
)
def test_a_costly_set_up_or_a_size_that_upsets_the_cache_is_no_cap(tmp_path, n, cap, status):
    bench = f"""ops = "{{n}} ** 3"
    params.n = {n}
    variants.v = {{ sources = ["main.c"], args = ["{{n}}"], defines.CAP = {cap} }}"""
    assert outcomes(tmp_path, bench, CUBIC)["v"][0] == status


def test_a_build_that_only_tries_another_value_tries_no_further_ones(tmp_path):
    need("powerpc-linux-gnu-gcc")
    files = {
        "bench.toml": """agree_with = "qemu-604e"
            ops = "{n}"
            params.n = 1000
            variants.v = { make = ["N={n}"], binary = "it" }""",
        "Makefile": f"it:\n\techo $(N) >>{tmp_path}/tried; echo 'int n = $(N);' >n.h; $(CC) -o it main.c",
        "main.c": plain(
            'volatile int i, t = 0; for (i = 0; i < n; i++) t += i; printf("%d", t);', '#include "n.h"'
        ),
    }
    lab("run", "-t", "qemu-604e", "-c", "ppc-gcc", cwd=make_lab(tmp_path / "lab", files))
    tried = (tmp_path / "tried").read_text().split()
    assert rows_of(tmp_path / "lab")[0]["status"] == "ok"
    assert {"500", "501", "1001"} & set(tried) == {"500", "1001"}


@pytest.mark.parametrize(("top", "is_a_banner"), [("/* 3.14 */", False), ('char *pi = "// 3.14";', True)])
def test_an_answer_in_a_comment_is_no_banner(tmp_path, top, is_a_banner):
    bench = 'ops = 5\nvariants.v.sources = ["main.c"]'
    _, detail = outcomes(tmp_path, bench, plain('printf("%.2f", 157 / 50.);', top))["v"]
    assert ("only text that stands in its source" in detail) == is_a_banner


@pytest.mark.parametrize("asking", ['!strcmp(argv[i], "--" NAME(block))', "argv[i][2] == 'b'"])
def test_an_option_need_not_be_spelt_out(tmp_path, asking):
    source = "#define NAME(word) #word\n" + WITH_AN_OPTION.replace('!strcmp(argv[i], "--block")', asking)
    bench = 'params.block = 16\nvariants.v = { sources = ["main.c"], args = ["--block", "{block}"] }'
    assert outcomes(tmp_path, bench, source, target="host")["v"][0] == "ok"
