"""Every repeat does the same work, all of it is counted, and every answer is seen."""

from contextlib import nullcontext

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request
from retrobench.targets.unix import same_work
from tests.support.unix import benchmark, plain

pytestmark = pytest.mark.slow

TOP = """#include <string.h>
#include <time.h>
#include <unistd.h>
#include <sys/wait.h>
#define N 3000
int given[N], sorted[N];
FILE *file;
char *table;
void fill(void) { int i; for (i = 0; i < N; i++) sorted[i] = given[i] = N - i; }
void sort(int count) {
    int i, j, value;
    for (i = 1; i < count; i++) {
        for (value = sorted[j = i]; j > 0 && sorted[j - 1] > value; j--) sorted[j] = sorted[j - 1];
        sorted[j] = value;
    }
}
double cpu(void) { /* by a name that the lab does not make race */
    clockid_t id; struct timespec now; clock_getcpuclockid(0, &id); clock_gettime(id, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
void spin(void) { double end = cpu() + 0.02; while (cpu() < end) continue; }
"""
THREAD = """#include <pthread.h>
void *idle(void *none) { pause(); return none; } pthread_t thread;
void *brief(void *none) { volatile int i; for (i = 0; i < 100000; i++) continue; return none; }"""
WITH_THREAD = "fill(); pthread_create(&thread, 0, idle, 0);"


@pytest.mark.parametrize(
    ("run", "setup"),
    [
        ("sort(N);", "fill();"),
        ("sort(150);", "fill();"),
        ("static int done; if (!done++) spin();", ""),
        ("sort(9);", "fill();"),
        (
            "static int *volatile t; int i; if (!t) for (t = malloc(4 * N), i = 0; i < N; i++) t[i] = i;",
            "",
        ),
        (
            "int i; sort(1500); for (i = 0; i < 1000; i++) table[i << 12] = i;",
            "fill(); table = memset(malloc(4 << 20), 1, 4 << 20);",
        ),
        ("while (getc(file) != EOF) continue;", 'file = fopen("retrobench/program", "r");'),
    ],
    ids=["in-place", "small-in-place", "once", "tiny", "lazy-table", "among-page-faults", "never-rewound"],
)
def test_work_that_only_the_first_pass_does_is_refused(host, run, setup):
    program = host.build(benchmark(run, setup, top=TOP + THREAD), flags=["-pthread"])
    assert host.driver.run(program, Request()).ops == 1
    with pytest.raises(Crashed, match=r"later passes do less work.*afresh"):
        host.driver.run(program, Request(repeats=20))


@pytest.mark.parametrize(
    ("run", "setup"),
    [
        ("memcpy(sorted, given, sizeof given); sort(N);", "fill();"),
        ("memcpy(sorted, given, sizeof given); sort(N);", WITH_THREAD),
        ("memcpy(sorted, given, 150 * sizeof(int)); sort(150);", "fill();"),
        ("static volatile char big[1 << 24]; int i; for (i = 0; i < 1 << 24; i += 4096) big[i];", ""),
        ('char text[40]; sprintf(text, "%g", atof(getenv("TZ") + 3)); puts(text);', ""),
        ("void *volatile block = malloc(40); free(block);", ""),
        ("pthread_create(&thread, 0, brief, 0); pthread_join(thread, 0);", ""),
    ],
    ids=["afresh", "with-threads", "small", "cold-pages", "cold-library", "first-malloc", "a-thread-a-pass"],
)
def test_a_first_pass_that_is_only_cold_is_accepted(host, run, setup):
    assert host.run(benchmark(run, setup, top=TOP + THREAD), flags=["-pthread"], repeats=20).ops == 20


def test_a_librarys_first_use_leaves_the_passes_warm(host):
    source = benchmark("std::ostringstream text; text << 1.5;", top="#include <sstream>")
    assert not host.run({"main.cpp": source}, sources=["main.cpp"], repeats=3000).notes


@pytest.mark.parametrize("afresh", [False, True])
def test_page_faults_do_not_hide_the_work_that_a_short_library_call_loses(host, afresh):
    top = TOP + "static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }"
    run = "memcpy(sorted, given, 2000 * sizeof(int));" * afresh + "qsort(sorted, 2000, sizeof(int), order);"
    shuffled = "int i; for (i = 0; i < N; i++) sorted[i] = given[i] = rand();"
    with nullcontext() if afresh else pytest.raises(Crashed, match="later passes do less work"):
        assert host.run(benchmark(run, shuffled, top=top), repeats=200).ops == 200


@pytest.mark.parametrize("afresh", [False, True])
def test_a_pass_too_short_to_time_has_its_instructions_counted(host, afresh):
    source = benchmark("memcpy(sorted, given, 20 * sizeof(int));" * afresh + "sort(20);", "fill();", top=TOP)
    with nullcontext() if afresh else pytest.raises(Crashed, match=r"less work.* instructions"):
        assert host.run(source, repeats=200_000).ops == 200_000


@pytest.mark.parametrize(
    ("run", "setup", "finish"),
    [
        ("static int done; if (!done++) spin();", WITH_THREAD, ""),
        ('if (access("memo", 0)) spin(), fclose(fopen("memo", "w"));', "", 'remove("memo");'),
        ("if (!*done) spin(), *done = 1;", "done = mmap(0, 1, 3, MAP_SHARED | MAP_ANON, -1, 0);", ""),
        (
            'file = fopen("table", "r+"); if (getc(file)) spin(); rewind(file); putc(0, file); fclose(file);',
            "",
            "",
        ),
        ("if (read(ends[0], given, 1)) spin();", 'pipe(ends); write(ends[1], "x", 1); close(ends[1]);', ""),
    ],
    ids=["threads", "a-file", "shared-memory", "a-data-file", "a-pipe"],
)
def test_where_copies_cannot_be_compared_only_first_passes_are_timed(host, run, setup, finish):
    source = benchmark(run, setup, finish, f"{TOP}{THREAD}\n#include <sys/mman.h>\nchar *done; int ends[2];")
    sample = host.run({"main.c": source, "table": "1"}, files=["table"], flags=["-pthread"], repeats=20)
    assert sample.ops == 20 and sample.seconds >= 20 * 0.019
    assert "first pass" in sample.notes[0] and sample.unchecked == same_work.COLD


def test_a_first_pass_that_is_as_long_as_later_ones_is_trusted(host):
    sample = host.run(benchmark("spin();", WITH_THREAD, top=TOP + THREAD), flags=["-pthread"], repeats=20)
    assert "first pass" in sample.notes[0] and not sample.unchecked


def test_a_long_first_touch_of_memory_is_no_speed(host):
    run = """static int n; double end = cpu() + 0.2; char *page;
    while (!n && cpu() < end) *(page = mmap(0, 1, 3, MAP_PRIVATE | MAP_ANON, -1, 0)) = 1, munmap(page, 1);
    n = 1; spin();"""
    assert host.run(benchmark(run, top=f"{TOP}#include <sys/mman.h>")).unchecked == same_work.COLD


def test_a_file_that_bench_finish_writes_leaves_the_passes_warm(host):
    sample = host.run(benchmark(finish='fclose(fopen("image", "w"));'), repeats=20, outputs=["image"])
    assert not sample.notes


def test_an_answer_that_comes_and_goes_is_seen(host):
    program = host.build(
        benchmark("answer ^= 1;", finish="bench_write_bytes(&answer, 1);", top="char answer;")
    )
    assert {host.driver.run(program, Request(repeats=3)).output for _ in range(2)} == {b"\0", b"\1"}


def test_work_that_grows_with_each_pass_is_refused(host):
    source = benchmark("static int passes; volatile int i; for (passes++, i = 0; i < passes * 50000; i++) {}")
    with pytest.raises(Crashed, match="later passes do more work"):
        host.run(source, repeats=20)


def test_passes_that_slow_by_less_than_a_refusal_takes_are_unchecked(host):
    """Each pass burns a set CPU time, whatever the machine's speed."""
    run = "static int n; double end = cpu() + (n++ < 3 ? 0.01 : 0.017); while (cpu() < end) continue;"
    program = host.build(benchmark(run, top=TOP))
    for _ in range(2):
        assert "get slower" in host.driver.run(program, Request(repeats=5)).unchecked


def test_each_repeat_gets_the_folder_as_it_was_shipped(host):
    body = """FILE *file = fopen("data/table", "r+");
    printf("%c %d %d", getc(file), access("left/memo", 0), unlink("data/gone"));
    rewind(file); putc('2', file); fclose(file); system("mkdir left; echo >left/memo");"""
    program = host.build({"main.c": plain(body), "data/table": "1", "data/gone": ""}, files=["data"])
    for _ in range(2):
        sample = host.driver.run(program, Request(repeats=3))
        assert (sample.output, sample.other_outputs) == (b"1 -1 0", [])
    assert sample.unnamed_files == ["data/table", "left/memo"]


def test_every_repeats_output_comes_back(host, tmp_path):
    body = """FILE *tally = fopen(argv[1], "a"); long run = ftell(tally); putc(0, tally);
    printf("start %s end", run == 1 ? "wrong" : run == 2 ? "" : "right");"""
    program = host.build(plain(body), args=[str(tmp_path / "tally")])
    host.driver.run(program, Request())  # the watched runs come first
    (tmp_path / "tally").unlink()
    sample = host.driver.run(program, Request(repeats=4))
    assert (sample.output, sample.other_outputs) == (b"start right end", [b"start wrong end", b"start  end"])


@pytest.mark.parametrize(
    "source",
    [
        benchmark("if (!fork()) spin(), _exit(0); wait(0);", top=TOP),
        plain("if (!fork()) spin(), _exit(0); wait(0);", TOP),
        plain("if (!fork()) close(1), spin(), _exit(0);", TOP),
    ],
    ids=["runtime", "plain", "orphan"],
)
def test_a_childs_time_is_counted(host, source):
    assert host.run(source, repeats=3).seconds >= 0.06


@pytest.mark.parametrize(
    "source",
    [
        benchmark(setup="if (!fork()) pause();", top=TOP),
        benchmark("if (!fork()) _exit(0); wait(0);", "signal(SIGCHLD, SIG_IGN);", top=TOP),
        plain("signal(SIGCHLD, SIG_IGN); if (!fork()) _exit(0); wait(0);", TOP),
    ],
    ids=["left-running", "ignored", "ignored-by-a-plain-program"],
)
def test_a_child_that_cannot_be_counted_is_refused(host, source):
    with pytest.raises(Crashed, match="time cannot be counted"):
        host.run(source)


def test_where_orphans_cannot_be_adopted_they_are_refused(host):
    with pytest.raises(Crashed, match="outlived the program"):
        host.using(flags=["-U__linux__"]).run(plain("if (!fork()) spin(), _exit(0);", TOP))


@pytest.mark.parametrize("kind", [plain, benchmark])
def test_peak_memory(host, kind):
    source = kind(
        "static volatile char big[32 << 20]; int i; for (i = 0; i < 32 << 20; i += 512) big[i] = 1;"
    )
    assert 32 << 20 < host.run(source).peak_memory_bytes < 40 << 20
