"""A program that sizes its work by the clock is refused, and no other is, however noisy the machine."""

import os
from dataclasses import dataclass, replace
from itertools import chain, repeat

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request
from retrobench.targets.unix import fixed_work
from retrobench.targets.unix.elapsed import MeasuredSample
from tests.support.unix import benchmark, plain

TOP = """#include <poll.h>
#include <pthread.h>
#include <time.h>
#include <sys/epoll.h>
#include <sys/time.h>
volatile int rung; void ring(int number) { rung = 1; }
double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
void work(int count) { volatile int i; for (i = 0; i < count; i++) continue; }
void *work_until_rung(void *none) { while (!rung) work(9999); return none; }
void work_for(long ticks) { clock_t end = clock() + ticks; while (clock() < end) work(9999); }"""
REFUSED = "sizes its work by the clock"


@pytest.mark.emulator
@pytest.mark.parametrize(
    "source",
    [
        plain("work_for(100000);", TOP),
        plain("double end = now() + 0.5; while (now() < end) work(9999);", TOP),
        plain("signal(SIGALRM, ring); alarm(1); work_until_rung(0);", TOP),
        plain("work_for(45000);", TOP),
        benchmark("work_for(50000);", setup="work(9999999);", top=TOP),
    ],
    ids=["cpu", "wall", "alarm", "brief", "runtime"],
)
def test_a_program_that_sizes_its_work_by_the_clock_is_refused(either, source):
    with pytest.raises(Crashed, match=REFUSED):
        either.run(source)


@pytest.mark.emulator
def test_so_is_one_that_reads_the_cycle_counter(either):
    if either.driver.exact:
        counter, ticks = "__builtin_ppc_get_timebase()", 10**6
    elif os.uname().machine == "x86_64":
        counter, ticks = "__builtin_ia32_rdtsc()", 10**9
    else:
        pytest.skip("this processor's counter is read in another way")
    with pytest.raises(Crashed, match=REFUSED):
        either.run(plain(f"long long end = {counter} + {ticks}; while ({counter} < end) work(9999);", TOP))


@pytest.mark.emulator
def test_a_fixed_part_before_it_does_not_hide_it(ppc):
    with pytest.raises(Crashed, match=REFUSED):
        ppc.run(plain("work(9999999); work_for(100000);", TOP))


@pytest.mark.slow
@pytest.mark.parametrize(
    "body",
    [
        'if (argc == 1) return system("retrobench/program inner"); work_for(200000);',
        """struct itimerval timer = {{0, 0}, {0, 400000}};
        signal(SIGVTALRM, ring); setitimer(ITIMER_VIRTUAL, &timer, 0); work_until_rung(0);""",
        """timer_t id; struct itimerspec timer = {{0, 0}, {0, 500000000}}; signal(SIGALRM, ring);
        timer_create(CLOCK_MONOTONIC, 0, &id); timer_settime(id, 0, &timer, 0); work_until_rung(0);""",
        """pthread_t id; pthread_create(&id, 0, work_until_rung, 0);
        usleep(500000); rung = 1; pthread_join(id, 0);""",
        """pthread_t id; struct timeval wait = {0, 300000}; pthread_create(&id, 0, work_until_rung, 0);
        select(0, 0, 0, 0, &wait); rung = 1; pthread_join(id, 0);""",
        """pthread_t id; pthread_create(&id, 0, work_until_rung, 0);
        poll(0, 0, 300); rung = 1; pthread_join(id, 0);""",
        """pthread_t id; struct epoll_event event; pthread_create(&id, 0, work_until_rung, 0);
        epoll_wait(epoll_create(1), &event, 1, 400); rung = 1; pthread_join(id, 0);""",
        """struct itimerval timer = {{0, 0}, {0, 200000}};
        signal(SIGPROF, ring); setitimer(ITIMER_PROF, &timer, 0); work_until_rung(0);""",
    ],
    ids=[
        "wrapper",
        "cpu-timer",
        "posix-timer",
        "another-threads-sleep",
        "select",
        "poll",
        "epoll",
        "profiling-timer",
    ],
)
def test_nor_does_another_way_to_follow_the_clock(host, body):
    with pytest.raises(Crashed, match=REFUSED):
        host.run(plain(body, TOP), flags=["-pthread"])


@pytest.mark.emulator
@pytest.mark.parametrize("kind", [plain, benchmark])
def test_a_program_that_only_times_itself_is_not(either, kind):
    body = "int i; for (i = 0; i < 4; i++) now(), usleep(20000), work(2999999);"
    assert either.run(kind(body, top=TOP + "\n#include <unistd.h>")).seconds


@pytest.mark.slow
def test_waiting_for_a_deadline_is_not_work(host):
    body = """struct timespec end; work(99999999); clock_gettime(CLOCK_MONOTONIC, &end); end.tv_sec++;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, 0);"""
    assert host.run(plain(body, TOP)).wall_seconds >= 1


@dataclass
class Racer:
    plain: bool = True
    racing: str = ""


def judge(usual_cpu, waiting=0):
    """Takes the CPU seconds of each usual run. A racing one takes 0.1."""

    def run(program, request):
        cpu = 0.1 if program.racing else next(usual_cpu)
        return MeasuredSample(b"", seconds=cpu + waiting, cpu_seconds=cpu)

    program = Racer()
    fixed_work.require_fixed_work(program, Request(), run(program, Request()), run)


@pytest.mark.parametrize("disturbed", range(7))
def test_one_undisturbed_run_clears_it(disturbed):
    judge(chain(repeat(0.5, disturbed), [0.1]))


def test_a_processor_that_is_slow_after_a_sleep_is_not_taken_for_more_work():
    judge(repeat(0.3), waiting=1)
    with pytest.raises(Crashed, match=REFUSED):
        judge(repeat(0.3))


def test_a_long_program_is_refused_after_one_further_try():
    with pytest.raises(Crashed, match=REFUSED):
        judge(iter([15, 15]))


@pytest.mark.slow
def test_a_program_is_not_held_still_before_it_can_be_let_go(one_processor, host):
    """With one processor and so short a slice, the first holding would come before the tracing has begun."""
    program = replace(host.build(plain('puts("7");')), racing="0.000001 1000")
    assert {host.driver.run(program, Request(timeout=10)).output for _ in range(10)} == {b"7\n"}
