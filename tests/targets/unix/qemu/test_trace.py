import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import TimedOut, UsageError
from retrobench.harness.model.job import Request
from retrobench.targets.unix.qemu.counter import read_counts
from retrobench.targets.unix.qemu.trace import Trace
from tests.support.tools import need
from tests.support.unix import MACHINES, benchmark, machine, plain, script

pytestmark = pytest.mark.emulator

WORK = """char text[40]; volatile double x = 1;
__attribute__((noinline)) void work(int n) { while (n--) sprintf(text, "%d %g", n * 7919, x *= 1.5); }"""
REFUSE = """case "$*" in *-plugin*) echo "qemu: unknown option 'plugin'" >&2; exit 1;; esac"""


def wrapped(name, path, first=""):
    return script(path, f'{first}\nexec {need("env")} -i {need(MACHINES[name][1])} "$@"')


def without_plugins(name, folder):
    return machine(name, folder, qemu=wrapped(name, folder / "qemu", REFUSE))


@pytest.mark.parametrize("name", ["m68k", "arm"])
@pytest.mark.parametrize(
    "source",
    [benchmark("work(300);", "work(9);", "work(2);", WORK), plain("work(300); puts(text);", WORK)],
    ids=["runtime", "plain"],
)
def test_the_log_gives_what_the_plugin_gives(name, source, tmp_path):
    def count(target):
        program, request = target.build(source), Request(repeats=2)
        return target.driver.run(program, request), target.driver.profile(program, request)

    usual = wrapped(name, tmp_path / "usual")  # the same environment, and so the same count
    with machine(name, tmp_path, qemu=usual) as one, without_plugins(name, tmp_path) as other:
        (expected, expected_profile), (sample, profile) = count(one), count(other)
    assert (sample.output, sample.instructions) == (expected.output, expected.instructions)
    assert profile == expected_profile
    assert (sample.cycles, sample.seconds) == (None, None)
    assert "unknown option 'plugin'" in sample.notes[-1]


def test_the_604e_has_the_same_speed_with_a_qemu_that_loads_no_plugin(ppc, tmp_path):
    source = benchmark("work(30);", top=WORK)
    with without_plugins("604e", tmp_path) as target:
        sample = target.run(source)
    assert sample == ppc.run(source)
    assert sample.seconds == sample.cycles / 250e6


@pytest.mark.parametrize(
    ("source", "flags", "reason"),
    [
        (benchmark(), ["-s"], "without -s"),
        (plain("if (fork() == 0) _exit(0);"), [], "other programs"),
        (plain('execl("/bin/true", "true", (char *)0);'), [], "other programs"),
        (
            plain(
                "pthread_t it; pthread_create(&it, 0, idle, 0); pthread_join(it, 0);",
                "#include <pthread.h>\nvoid *idle(void *p) { return p; }",
            ),
            ["-pthread"],
            "threads",
        ),
    ],
    ids=["stripped", "fork", "exec", "threads"],
)
def test_what_the_plugin_cannot_count_the_log_does_not(source, flags, reason, tmp_path):
    with without_plugins("arm", tmp_path) as target:
        program = target.build(source, flags=flags)
        assert target.driver.run(program, Request()).instructions is None
        with pytest.raises(UsageError, match=reason):
            target.driver.profile(program, Request())


def test_a_hang_gets_no_extra_time(tmp_path):
    with without_plugins("arm", tmp_path) as target, pytest.raises(TimedOut, match="over 1 s"):
        target.run(benchmark("for (;;);"), timeout=1)


def listing(instructions):
    return "OP:\n ld_i32 loc1,env\n" + "\n ---- 0000000010000394\n mov_i32 r9,r1\n" * instructions + "\n"


def ran(function):
    return f"Trace 0: 0x7f55cfc000c0 [00000000/0000000010000394/00006000/00000200] {function}\n"


LOG = "".join(
    [
        *(listing(3), ran("loop"), ran("loop"), listing(9), ran("bench_passes")),
        *(ran("loop") * 5, "Stopped execution of TB chain before 0x7f55cfc000c0 [10000394] loop\n"),
        *(listing(512), listing(256), ran("long"), "77 write(1,0x100,2) = 2\n"),
        *(listing(1), ran("main"), ran("loop") * 3),
    ]
).encode()


@given(st.lists(st.integers(0, len(LOG))))
def test_the_count_does_not_depend_on_where_the_pipe_cuts_the_log(cuts):
    trace, ends = Trace(whole=False), [0, *sorted(cuts), len(LOG)]
    for start, end in itertools.pairwise(ends):
        trace.feed(LOG[start:end])
    assert read_counts(trace.log()) == {"loop": 4 * 3, "long": 256}
