"""A sample's time is what it would take with the machine to itself."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.targets.unix import elapsed
from tests.support.unix import benchmark, plain

TOP = """#include <unistd.h>
#include <sys/wait.h>
void work(void) { volatile int i; for (i = 0; i < 100000000; i++) continue; }"""


def taken(cpu, wall, running, queued=0, pauses=1, load=0, printed=0, slept=0, **more):
    numbers = {"seconds": cpu, "wall_seconds": wall, "running": running, "queued": queued, "pauses": pauses}
    return elapsed.time_taken(numbers | {"tick": 1e-6} | more, load, printed, slept)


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


def test_on_a_busy_machine_the_sleep_that_the_watched_run_showed_is_counted():
    assert taken(1, 6, 0, load=3, slept=2) == (3, [elapsed.WAITS])
    assert taken(1, 1.1, 0, load=3, slept=2) == (1, [])  # only the first run slept


def test_work_on_several_processors_is_timed_by_the_wall_clock():
    assert taken(4, 1, 1) == (1, [elapsed.SIDE_BY_SIDE])


@pytest.mark.emulator
@pytest.mark.parametrize("kind", [plain, benchmark])
def test_sleeping_is_counted(either, kind):
    assert either.run(kind("usleep(100000);", top=TOP), repeats=2).seconds > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", [plain, benchmark])
def test_sleeping_after_a_childs_work_is_counted_on_a_busy_machine(host, kind, monkeypatch):
    monkeypatch.setattr(elapsed, "CROWDING_STEP", 1000)
    monkeypatch.setattr("os.getloadavg", lambda: (1000, 0, 0))
    sample = host.run(kind("if (!fork()) work(), _exit(0); wait(0); usleep(400000);", top=TOP), repeats=2)
    assert sample.notes == [elapsed.WAITS]


@pytest.mark.slow
@pytest.mark.parametrize(
    "source",
    [
        plain(
            "if (!fork()) work(), work(), work(), _exit(0); while (!waitpid(-1, 0, WNOHANG)) usleep(20000);",
            TOP,
        ),
        benchmark("work();", setup="usleep(400000);", finish="usleep(400000);", top=TOP),
    ],
    ids=["beside-work", "untimed"],
)
def test_the_watched_run_leaves_out_a_sleep_that_adds_nothing_to_the_time(host, source):
    host.run(source)
    [first_run] = host.driver._known.values()
    assert first_run.slept < 0.2
