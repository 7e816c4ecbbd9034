"""A sample's time is what it would take with the machine to itself, for a fixed amount of work."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import Crashed
from retrobench.targets.unix import elapsed, executable
from tests.support.unix import benchmark, plain

TOP = """#include <time.h>
#include <unistd.h>
volatile int rung; void ring(int number) { rung = 1; }
double now(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t); return t.tv_sec + t.tv_nsec / 1e9; }
void work(int count) { volatile int i; for (i = 0; i < count; i++) continue; }"""


def taken(cpu, wall, running, queued=0, pauses=1, load=0, printed=0, **more):
    numbers = {"seconds": cpu, "wall_seconds": wall, "running": running, "queued": queued, "pauses": pauses}
    return elapsed.time_taken(numbers | {"tick": 1e-6} | more, load, printed)


@given(st.floats(0.001, 10), st.floats(0, 100))
def test_a_busy_machine_adds_nothing(cpu, queued):
    assert taken(cpu, cpu + queued, cpu, queued) == (cpu, [])


def test_only_the_programs_own_waiting_is_counted():
    assert taken(1, 6, 1, queued=2) == (4, [elapsed.WAITS])
    assert taken(1, 6, 1, pauses=0) == (1, [])  # a virtual machine was held up
    assert taken(1, 6, 1, printed=5_000_000) == (1, [])
    assert taken(1, 6, 0, load=3) == (1, [])  # its children may have queued


def test_children_are_not_taken_to_have_queued_on_a_quiet_machine():
    assert taken(1, 3, 0, crowded=0.1) == (3, [elapsed.WAITS])
    assert taken(1, 3, 0, crowded=2) == (1, [])


def test_work_on_several_processors_is_timed_by_the_wall_clock():
    assert taken(4, 1, 1) == (1, [elapsed.SIDE_BY_SIDE])


@pytest.mark.emulator
@pytest.mark.parametrize("kind", [plain, benchmark])
def test_sleeping_is_counted(either, kind):
    assert either.run(kind("usleep(100000);", top=TOP), repeats=2).seconds > 0.1


@pytest.mark.emulator
@pytest.mark.parametrize(
    "body",
    [
        "while (clock() < CLOCKS_PER_SEC / 5) work(9999);",
        "double end = now() + 1; while (now() < end) work(9999);",
        "signal(SIGALRM, ring); alarm(1); while (!rung) work(9999);",
    ],
    ids=["cpu", "wall", "alarm"],
)
def test_a_program_that_sizes_its_work_by_the_clock_is_refused(either, body):
    with pytest.raises(Crashed, match="sizes its work by the clock"):
        either.run(plain(body, TOP))


@pytest.mark.emulator
def test_a_program_that_only_times_itself_is_not(either):
    assert either.run(
        plain("int i; for (i = 0; i < 4; i++) now(), usleep(20000), work(999999);", TOP)
    ).seconds


@pytest.mark.slow
def test_a_wrapper_does_not_hide_it(host):
    body = 'if (argc == 1) return system("retrobench/program inner");'
    with pytest.raises(Crashed, match="sizes its work by the clock"):
        host.run(plain(body + "double end = now() + 1; while (now() < end) work(9999);", TOP))


@pytest.mark.slow
def test_nor_does_a_timer_of_cpu_time(host):
    body = """struct itimerval timer = {{0, 0}, {0, 900000}};
    signal(SIGVTALRM, ring); setitimer(ITIMER_VIRTUAL, &timer, 0); while (!rung) work(9999);"""
    with pytest.raises(Crashed, match="sizes its work by the clock"):
        host.run(plain(body, TOP + "\n#include <sys/time.h>"))


@pytest.mark.slow
def test_waiting_for_a_deadline_is_not_work(host):
    body = """struct timespec end; work(99999999); clock_gettime(CLOCK_MONOTONIC, &end); end.tv_sec++;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &end, 0);"""
    assert host.run(plain(body, TOP)).wall_seconds >= 1


@pytest.mark.emulator
def test_a_program_for_another_processor_is_never_started(host, ppc):
    foreign = ppc.build(plain("")).binary
    assert not executable.is_foreign(foreign, foreign)
    with pytest.raises(Crashed, match="not built for this machine's processor"):
        host.run({"tool": foreign}, binary="tool")
