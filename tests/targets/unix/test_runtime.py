"""The C runtime, through the drivers."""

import struct

import pytest

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request
from retrobench.targets.unix.builders.c import RUNTIME
from tests.support.unix import MACHINES, benchmark, machine

pytestmark = pytest.mark.emulator

DOUBLER = benchmark(
    top="short s[2]; int i[2]; bench_i64 q[2]; float f[2]; char b[3]; int left;",
    setup="bench_read_i16(s, 2); i[0] = bench_read_int(); bench_read_i32(i + 1, 1); bench_read_i64(q, 2);"
    "bench_read_f32(f, 2); left = bench_input_left(); bench_read_bytes(b, 3);",
    run="int n; for (n = 0; n < 2; n++) s[n] *= 2, i[n] *= 2, q[n] *= 2, f[n] *= 2;",
    finish="bench_write_i16(s, 2); bench_write_i32(i, 2); bench_write_i64(q, 2); bench_write_f32(f, 2);"
    "bench_write_bytes(b, 3); bench_write_i32(&left, 1);",
)


@pytest.mark.parametrize("name", MACHINES)
def test_values_are_big_endian_on_every_machine(name, tmp_path):
    values = [-129, 0x1234, -70_000, 0x1234_5678, -(3 << 40), 0x0123_4567_89AB_CDEF, -1.5, 1e10]
    with machine(name, tmp_path) as target:
        sample = target.run(DOUBLER, struct.pack(">2h2i2q2f", *values) + b"\0\r\n")
    assert sample.output == struct.pack(">2h2i2q2f3si", *(2 * each for each in values), b"\0\r\n", 3)


def test_ops_add_up_past_32_bits(either):
    assert either.run(benchmark("return 3000000000UL;"), repeats=5).ops == 15_000_000_000


def test_the_time_leaves_out_the_untimed_parts(host):
    spin = "while (clock() < CLOCKS_PER_SEC / 5) {}"
    sample = host.run(benchmark(setup=spin, top="#include <time.h>"))
    assert 0 < sample.seconds < 0.1
    assert 0 < sample.tick < 0.1
    assert sample.load >= 0


def test_a_coarse_clock_reports_its_tick(host):
    coarse = """#include <time.h>
    int __real_clock_gettime(clockid_t, struct timespec *);
    int __wrap_clock_gettime(clockid_t id, struct timespec *now)
    { int status = __real_clock_gettime(id, now); now->tv_nsec -= now->tv_nsec % 10000000; return status; }"""
    sample = host.run(benchmark(top=coarse), libs=["-Wl,--wrap=clock_gettime"])
    assert sample.tick == pytest.approx(0.01)


def test_printing_goes_to_the_log_and_artifacts_come_back(either):
    finish = 'bench_write_bytes("out", 3); bench_artifact("a b.gif", "\\0\\377", 2); printf("no newline");'
    sample = either.run(benchmark('fputs("aside", stderr);', 'puts("x report 3 1");', finish))
    assert (sample.output, sample.artifacts) == (b"out", {"a b.gif": b"\0\xff"})
    assert sample.log.split("\n") == ["x report 3 1", "no newline", "aside"]


def test_an_artifact_cannot_leave_its_folder(host):
    source = benchmark(
        finish='bench_read_bytes(name, bench_input_left()); bench_artifact(name, "", 0);',
        top="char name[99];",
    )
    program = host.build(source)
    for name in (b"../up", b"/tmp/there", b"a/b", b"..", b"", b".hidden", b"line\nfeed"):
        with pytest.raises(Crashed, match="plain file name"):
            host.driver.run(program, Request(name))


@pytest.mark.parametrize(
    ("run", "words"),
    [
        ("*(volatile int *)8 = 1;", "SIGSEGV"),
        ("raise(SIGBUS);", "SIGBUS"),
        ("exit(-1);", "exit status 255"),
        ("exit(0);", "before it had reported"),
        ('bench_fail("the weights are missing");', "the weights are missing"),
        ("bench_read_int();", "past the end of its input"),
        ("bench_alloc((size_t)-1);", "not enough memory"),
        ('bench_write_i64((void *)"", (size_t)-1 / 8 + 2);', "limit of 64 MiB"),
    ],
)
def test_a_bad_end_is_named(host, run, words):
    with pytest.raises(Crashed, match=words):
        host.run(benchmark(run))


def test_a_signal_under_qemu_is_named(ppc):
    with pytest.raises(Crashed, match="SIGSEGV"):
        ppc.run(benchmark("*(volatile int *)8 = 1;"))


def test_a_hang_is_ended_even_if_it_ignores_its_alarm(either):
    with pytest.raises(TimedOut, match=r"over 0\.5 s"):
        either.run(
            benchmark("signal(SIGALRM, SIG_IGN); for (;;) pause();", top="#include <unistd.h>"), timeout=0.5
        )


def test_a_hung_program_ends_itself(host):
    host.driver.workspace.put("alone", {"program": host.build(benchmark("for (;;) {}")).binary})
    assert host.driver.workspace.run(["./program", "token", "1", "1"], "alone", 60).returncode == -14


def test_endless_printing_is_stopped(host):
    with pytest.raises(Crashed, match="printed over"):
        host.run(benchmark("for (;;) fwrite(page, 1, sizeof page, stdout);", top="char page[65536];"))


def test_the_header_needs_no_flag_for_long_long(host):
    strict = ["-ansi", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    assert host.run(benchmark(), flags=strict).ops == 1


def test_unix_calls_are_asked_for_before_any_header():
    """On AIX, strict ANSI mode hides them otherwise, which no compiler here would show."""
    for path in RUNTIME.glob("*.c"):
        assert path.read_text().split("#include ")[1].startswith('"bench_report.h"')
    assert "#define _ALL_SOURCE" in (RUNTIME / "bench_report.h").read_text().split("#include")[0]
