import re
import subprocess
import tempfile

import pytest

from retrobench.harness.model.job import Request
from tests.support.unix import benchmark, machine, plain

pytestmark = pytest.mark.emulator

WORK = """char text[40]; volatile double x = 1;
__attribute__((noinline)) void work(int n) { while (n--) sprintf(text, "%d %g", n * 7919, x *= 1.5); }"""
BUSY = benchmark("work(5);", setup="work(9);", finish="work(2);", top=WORK)
EMULATED = ["604e", "m68k", "arm"]


def stepped(target, program, arguments, folder):
    """The function of each instruction that runs, from QEMU's own log, with one instruction to a block."""
    qemu, cpu = target.driver.settings.qemu, target.driver.settings.cpu
    target.driver.workspace.put(
        "0" * 16, {"retrobench/program": program.binary}
    )  # a path as long as the driver's
    help_text = subprocess.run([qemu, "-h"], capture_output=True, text=True).stdout
    options = [
        "-one-insn-per-tb" if "one-insn" in help_text else "-singlestep",
        *(["-cpu", cpu] if cpu else []),
    ]
    log = ["-d", "exec,nochain", "-D", str(folder / "trace")]
    target.driver.workspace.run(
        ["env", "-i", qemu, *options, *log, "./retrobench/program", *arguments], "0" * 16, 120
    )
    return re.findall(r"^Trace .*\] ?(.*)$", (folder / "trace").read_text(), re.MULTILINE)


@pytest.mark.parametrize("name", EMULATED)
def test_the_timed_part_agrees_with_single_stepping(name, tmp_path):
    with machine(name, tmp_path) as target:
        program = target.build(BUSY)
        trace = stepped(target, program, ["0" * 16, "0000000001", "0000000060"], tmp_path)
        start = trace.index("bench_run")
        timed = trace[start : trace.index("bench_passes", start)]
        sample = target.driver.run(program, Request())
        (table,) = target.driver.profile(program, Request())
    assert sample.instructions == len(timed) > 5000
    assert {function: row[-1] for function, row in table.counts.items() if function in timed} == {
        function: timed.count(function) for function in set(timed) if function
    }
    assert (sample.cycles is None, sample.seconds is None) == (name != "604e",) * 2
    assert (sample.wall_seconds, sample.load) == (None, None)


@pytest.mark.parametrize("name", EMULATED)
def test_a_whole_process_agrees_with_single_stepping(name, tmp_path):
    with machine(name, tmp_path) as target:
        program = target.build(plain("work(3);", WORK))
        expected = len(stepped(target, program, [], tmp_path))
        sample = target.driver.run(program, Request(repeats=2))
    assert sample.instructions == 2 * expected
    assert "kernel" in sample.notes[0]


@pytest.mark.parametrize("flags", [[], ["-O3", "-flto"]])
def test_nothing_of_the_runtime_is_counted(ppc, flags):
    assert ppc.run(benchmark(), repeats=3, flags=flags).instructions == 3 * 2  # li, blr


def test_a_dynamic_program_is_counted(tmp_path):
    with machine("604e", tmp_path, qemu_args=["-L", "/usr/powerpc-linux-gnu"]) as target:
        assert target.using(flags=["-O2"]).run(benchmark()).instructions == 2


def test_the_profile_adds_up_to_the_row(ppc):
    program = ppc.build(BUSY)
    sample, (table,) = ppc.driver.run(program, Request()), ppc.driver.profile(program, Request())
    assert table.columns == ["modelled cycles", "instructions"]
    assert [sum(column) for column in zip(*table.counts.values(), strict=True)] == [
        sample.cycles,
        sample.instructions,
    ]
    assert sample.seconds == sample.cycles / 250e6


@pytest.mark.parametrize("source", [BUSY, plain("work(3);", WORK)], ids=["runtime", "plain"])
def test_counts_do_not_depend_on_the_surroundings(source, tmp_path, monkeypatch):
    def counts(timeout):
        with machine("604e", tmp_path) as target:
            sample = target.run(source, timeout=timeout)
        return sample.instructions, sample.cycles

    first = counts(60)
    monkeypatch.setenv("PADDING", "x" * 1234)
    with tempfile.TemporaryDirectory() as elsewhere:  # pytest's own folders can outgrow the padded path
        monkeypatch.setattr("tempfile.tempdir", elsewhere)
        assert counts(86400) == first


@pytest.mark.parametrize(
    ("source", "flags", "reason"),
    [
        (benchmark(finish='bench_write_bytes("ok", 2);'), ["-s"], "without -s"),
        (plain('if (fork() == 0) _exit(0); printf("ok");'), [], "other programs"),
        (
            plain(
                "pthread_t it; pthread_create(&it, 0, say, 0); pthread_join(it, 0);",
                '#include <pthread.h>\nvoid *say(void *p) { printf("ok"); return p; }',
            ),
            ["-pthread"],
            "threads",
        ),
    ],
    ids=["stripped", "fork", "threads"],
)
def test_what_cannot_be_counted_is_still_checked(ppc, source, flags, reason):
    sample = ppc.run(source, flags=flags)
    assert (sample.output, sample.instructions, sample.cycles) == (b"ok", None, None)
    assert reason in sample.notes[0]


def test_a_missing_emulator_is_named(ppc):
    ppc.driver.settings = ppc.driver.settings.model_copy(update={"qemu": "qemu-absent"})
    assert "qemu-absent is not installed" in ppc.driver.missing(ppc.toolchain)
