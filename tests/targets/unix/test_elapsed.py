"""A sample's time is what it would take with the machine to itself."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request
from retrobench.targets.unix import elapsed, waits
from retrobench.targets.unix.elapsed import Waiting
from retrobench.targets.unix.watch import FileWatch
from tests.support.unix import benchmark, plain

TOP = """#include <unistd.h>
#include <sys/wait.h>
void work(void) { volatile int i; for (i = 0; i < 100000000; i++) continue; }"""


def measured(cpu, wall, running, queued=0, pauses=1, load=0, printed=0, disk=False, has=8, **more):
    sample = elapsed.MeasuredSample(
        b"", cpu_seconds=cpu, wall_seconds=wall, load=load, used_a_disk=disk, processors=has
    )
    return elapsed.timed(sample, {"running": running, "queued": queued, "pauses": pauses} | more, printed)


def taken(*numbers, **more):
    sample = measured(*numbers, **more)
    return sample.seconds, sample.notes


def watcher(*shown, processors=1, awake=None, **keys):
    """Takes what each watched run shows of two repeats, or None if it fails. They compute for 1 s."""
    results = iter(shown)

    def run(watch, request):
        watch.waiting, watch.repeats = next(results), 2
        watch.awake = awake or 1 / processors
        watch.asked = watch.awake * processors
        if not watch.waiting:
            raise Crashed("a signal interrupted it.")
        return elapsed.MeasuredSample(b"", seconds=1, cpu_seconds=request.repeats / 2)

    return waits.WaitWatcher(run, **keys)


def settled(by, **more):
    """Two repeats, in which children computed for 1 s of 6."""
    sample = by.settle(measured(1, 6, 0, **{"load": 3, "has": 1} | more), Request(repeats=2))
    return sample.seconds, sample.unchecked


def watched(host, source):
    host.run(source)
    [first_run] = host.driver._known.values()
    watch = FileWatch()
    first_run.waits.run(watch, Request())
    return watch


@given(st.floats(0.001, 10), st.floats(0, 100))
def test_a_busy_machine_adds_nothing(cpu, queued):
    assert taken(cpu, cpu + queued, cpu, queued) == (cpu, [])


def test_only_the_programs_own_waiting_is_counted():
    assert taken(1, 6, 1, queued=2) == (4, [elapsed.WAITS])
    assert taken(1, 6, 1, pauses=0) == (1, [])  # a virtual machine was held up
    assert taken(1, 6, 1, printed=5_000_000) == (1, [])
    assert taken(1, 6, 0, load=3) == (1, [])  # its children may have queued


def test_children_are_not_taken_to_have_queued_on_a_quiet_machine():
    assert taken(1, 3, 0, crowded=0.1) == (pytest.approx(2.94), [elapsed.WAITS])
    assert taken(1, 3, 0, crowded=2) == (1, [])


def test_on_a_busy_machine_the_waiting_that_a_watched_run_shows_is_counted():
    assert settled(watcher(Waiting(2, 2))) == (3, "")
    assert settled(watcher(Waiting(0, 0))) == (1, "")
    assert settled(watcher(Waiting(9, 9))) == (6, "")  # but no more than this run can have waited


def test_queueing_is_not_counted_along_with_a_long_sleep():
    assert settled(watcher(Waiting(2, 2)), load=0) == (3, "")


def test_waiting_that_three_watched_runs_leave_open_is_unchecked():
    assert settled(watcher(Waiting(0, 2), None, Waiting(2, 2))) == (3, "")
    assert settled(watcher(Waiting(0, 2), None, Waiting(1, 3))) == (2, waits.UNTOLD)


def test_a_sample_that_speaks_for_itself_needs_no_watched_run():
    assert settled(watcher(), pauses=0, crowded=0) == (1, "")
    assert settled(watcher(), crowded=-elapsed.CROWDING_STEP) == (6, "")


def test_a_doubtful_sample_among_sure_ones_leaves_the_cell_checked():
    by = waits.WaitWatcher()
    doubts = [settled(by, pauses=pauses)[1] for pauses in (0, 1, 1)]
    assert doubts == ["", "", waits.UNTOLD]


@pytest.mark.parametrize("is_elsewhere", [False, True])
def test_work_for_several_processors_is_unchecked_unless_it_gets_them(is_elsewhere):
    def doubt(wall, processors, awake=None, **more):
        by = watcher(*[Waiting()] * 3, processors=processors, awake=awake, is_elsewhere=is_elsewhere)
        return by.settle(measured(4, wall, 1, load=3, **more), Request()).unchecked

    assert doubt(1.1, processors=4) == doubt(9, processors=1.2) == ""
    assert doubt(2, processors=4) == doubt(9, processors=4) == doubt(9, processors=1.5) == waits.CROWDED
    assert doubt(9, processors=1.5, pauses=1000) == waits.CROWDED
    assert doubt(9, processors=1.1, awake=5) == waits.CROWDED  # queueing has thinned out the overlap
    assert doubt(9, processors=1.02, awake=5) == ""
    assert doubt(2, processors=4, has=2) == doubt(9, processors=4, has=1) == ""
    assert doubt(4, processors=2, foreign=0.5) == ""  # its threads queued behind one another
    assert doubt(4, processors=2, foreign=2) == waits.CROWDED


def test_children_that_cannot_be_watched_may_have_lacked_processors():
    def doubt(by, pauses, load=9):
        return by.settle(measured(4, 4, 0, load=load, pauses=pauses), Request()).unchecked

    assert doubt(watcher(None, None, None), 1) == doubt(waits.WaitWatcher(), 5) == waits.CROWDED
    assert doubt(waits.WaitWatcher(), 1) == doubt(waits.WaitWatcher(), 5, load=1) == ""


@pytest.mark.parametrize("kind", [plain, benchmark])
def test_a_sample_says_how_many_processors_the_machine_has(host, kind):
    assert host.run(kind("")).processors == os.sysconf("SC_NPROCESSORS_ONLN")


def test_another_machine_vouches_for_sleeps_but_not_for_a_disk():
    assert settled(watcher(Waiting(2, 2), is_elsewhere=True)) == (3, "")
    assert settled(watcher(is_elsewhere=True), disk=True) == (1, waits.UNTOLD)
    assert settled(waits.WaitWatcher()) == (1, waits.UNTOLD)


def test_work_on_several_processors_is_timed_by_the_wall_clock():
    assert taken(4, 1, 1) == (1, [elapsed.SIDE_BY_SIDE])


@pytest.mark.emulator
@pytest.mark.parametrize("kind", [plain, benchmark])
def test_sleeping_is_counted(either, kind):
    assert either.run(kind("usleep(100000);", top=TOP), repeats=2).seconds > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", [plain, benchmark])
@pytest.mark.parametrize(
    "child",
    ["usleep(400000);", "int i; for (i = 0; i < 1000; i++) usleep(400);"],
    ids=["long", "short"],
)
def test_a_childs_sleeps_are_not_lost_on_a_busy_machine(one_processor, host, kind, child, monkeypatch):
    """On one processor, the lab's own looks keep a brief sleeper awake."""
    monkeypatch.setattr(elapsed, "CROWDING_STEP", 1000)
    monkeypatch.setattr("os.getloadavg", lambda: (1000, 0, 0))
    sample = host.run(kind(f"if (!fork()) {{ work(); {child} _exit(0); }} wait(0);", top=TOP))
    assert sample.seconds > sample.cpu_seconds + 0.3 or sample.unchecked == waits.UNTOLD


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
    assert watched(host, source).waiting.most < 0.2


@pytest.mark.slow
def test_the_work_of_a_child_that_a_signal_ends_is_no_waiting(host):
    body = "int i; for (i = 0; i < 8; i++) { if (!fork()) work(), raise(SIGKILL); wait(0); usleep(3000); }"
    watch = watched(host, plain(body, TOP))
    assert watch.waiting.least < watch.awake / 2


@pytest.mark.slow
def test_the_watched_run_sees_every_child_that_asks_for_a_processor(host):
    body = "if (!fork()) setsid(), fork(), work(), work(), work(), work(), wait(0), _exit(0); wait(0);"
    watch = watched(host, plain(body, TOP))
    assert watch.waiting.most < watch.awake
    assert watch.asked > watch.awake or len(os.sched_getaffinity(0)) == 1
