"""Passes that vary without a trend have no speed."""

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Request
from retrobench.targets.unix import spread
from retrobench.targets.unix.elapsed import MeasuredSample
from tests.support.unix import benchmark

TOP = """#include <time.h>
#include <unistd.h>
unsigned count;
void work(int steps) { volatile int i; for (i = 0; i < steps; i++) continue; }
double cpu(void) { /* by a name that the lab does not make race */
    clockid_t id; struct timespec now; clock_getcpuclockid(0, &id); clock_gettime(id, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}
void spin(double seconds) { double end = cpu() + seconds; while (cpu() < end) continue; }"""


def figures(unit, mean=100, compared=100):
    return {f"light_{unit}": 100, f"mean_{unit}": mean, f"compared_{unit}": compared}


def doubt(*reports, repeats=100):
    each = iter(reports)

    def run(request, words):
        numbers = next(each)
        if not numbers:
            raise Crashed("a later pass failed.")
        return numbers

    return spread.doubt(run, Request(repeats=repeats), MeasuredSample(b"", seconds=0.1))


def numbers_of(host, source, repeats, together=1, **keys):
    program = host.build(source, **keys)
    host.driver.run(program, Request())
    [launcher] = host.driver._launchers.values()
    words = ["spread", str(together), "0"]
    return host.driver.runner.spread(launcher, program, Request(repeats=repeats), words)


def test_one_even_run_outweighs_any_noise():
    assert doubt(*[figures("seconds", mean=130)] * (spread.MOST_TRIES - 1), figures("seconds", 115)) == ""


@pytest.mark.parametrize("numbers", [figures("seconds", mean=130), figures("seconds", compared=130), None])
def test_passes_that_are_never_even_are_unchecked(numbers):
    assert doubt(*[numbers] * spread.MOST_TRIES) == spread.VARYING


def test_passes_that_are_timed_together_must_be_stepped_too():
    even, many = figures("seconds"), 10**6
    assert doubt(even | figures("steps"), repeats=many) == doubt({"repeating": 1}, repeats=many) == ""
    assert doubt(even | figures("steps", mean=130), repeats=many) == spread.VARYING
    assert doubt(even, repeats=many) == spread.TOO_BRIEF


@pytest.mark.slow
@pytest.mark.parametrize(
    ("run", "setup"),
    [
        ("count++;", ""),
        ("rand();", ""),
        ("++*block;", "block = calloc(1, 1 << 20);"),
        ("read(count, &byte, 1);", 'count = open("zeros", O_RDONLY);'),
    ],
    ids=["a-variable", "a-library", "the-heap", "a-place-in-a-file"],
)
def test_whatever_a_pass_leaves_for_the_next_is_seen(host, run, setup):
    source = benchmark(run, setup, top=f"{TOP}\n#include <fcntl.h>\nchar *block, byte;")
    assert "repeating" not in numbers_of(host, {"main.c": source, "zeros": "\0" * 99}, 9, files=["zeros"])


@pytest.mark.slow
def test_a_pass_that_starts_afresh_is_proved_to_repeat(host):
    source = benchmark("srand(1); count = rand();", top=TOP)
    # The kernel notes in a process's memory which processor it is on, and that may change.
    assert any("repeating" in numbers_of(host, source, 9) for _ in range(10))


@pytest.mark.slow
@pytest.mark.parametrize(("extra", "is_even"), [(0, True), (200, False)])
def test_brief_passes_have_their_instructions_counted(host, extra, is_even):
    numbers = numbers_of(host, benchmark(f"work(++count % 16 ? 10 : 10 + {extra});", top=TOP), 1000, 30)
    assert (numbers["mean_steps"] < 1.1 * numbers["light_steps"]) == is_even


@pytest.mark.slow
@pytest.mark.parametrize(("extra", "why"), [("0", ""), ("0.06", spread.VARYING)])
def test_a_pass_that_does_more_now_and_then_leaves_the_cell_unchecked(host, extra, why, monkeypatch):
    """Each pass burns a set CPU time, whatever the machine's speed."""
    monkeypatch.setattr(spread, "MOST_TRIES", 1)
    source = benchmark(f"spin(0.005 + (++count % 16 ? 0 : {extra}));", top=TOP)
    assert host.run(source, repeats=24).unchecked == why
