import re
import subprocess
import tempfile
from collections import Counter

import pytest

from retrobench.harness.model.job import Request
from tests.support.unix import benchmark, machine, plain

pytestmark = pytest.mark.emulator

WORK = """char text[40]; volatile double x = 1;
__attribute__((noinline)) void work(int n) { while (n--) sprintf(text, "%d %g", n * 7919, x *= 1.5); }"""
BUSY = benchmark("work(5);", setup="work(9);", finish="work(2);", top=WORK)
EMULATED = ["604e", "m68k", "arm"]


def stepped(target, program, folder):
    """The function of each instruction that runs, from QEMU's own log, with one instruction to a block."""
    help_text = subprocess.run([target.driver.settings.qemu, "-h"], capture_output=True, text=True).stdout
    one_by_one = "-one-insn-per-tb" if "one-insn" in help_text else "-singlestep"
    log = ["-d", "exec,nochain", "-D", str(folder / "trace")]
    cpu = ["-cpu", target.driver.settings.cpu] if target.driver.settings.cpu else []
    target.driver.runner.emulated(program, Request(), [target.driver.settings.qemu, *cpu, one_by_one, *log])
    return re.findall(r"^Trace .*\] ?(.*)$", (folder / "trace").read_text(), re.MULTILINE)


@pytest.mark.parametrize("name", EMULATED)
def test_the_timed_part_agrees_with_single_stepping(name, tmp_path):
    with machine(name, tmp_path) as target:
        program = target.build(BUSY)
        trace = stepped(target, program, tmp_path)
        start = trace.index("bench_run")
        timed = trace[start : trace.index("bench_passes", start)]
        sample = target.driver.run(program, Request())
        profile = target.driver.profile(program, Request())
    assert sample.instructions == len(timed) > 5000
    by_function = Counter()
    for site, costs in profile.costs.items():
        by_function[site.function] += costs[profile.columns.index("instructions")]
    assert by_function["work"] == timed.count("work")
    assert by_function.total() == len(timed)
    assert (sample.cycles is None, sample.seconds is None) == (name != "604e",) * 2
    assert (sample.wall_seconds, sample.load) == (None, None)


@pytest.mark.parametrize("name", EMULATED)
def test_a_whole_process_agrees_with_single_stepping(name, tmp_path):
    with machine(name, tmp_path) as target:
        program = target.build(plain("work(3);", WORK))
        expected = len(stepped(target, program, tmp_path))
        sample = target.driver.run(program, Request(repeats=2))
    # The model starts a process as QEMU 7 does. Later ones give the C library more to read through.
    other_start = name == "604e" and b"version 7." not in subprocess.check_output(["qemu-ppc", "--version"])
    assert sample.instructions == pytest.approx(2 * expected, abs=20_000 * other_start)
    assert "kernel" in sample.notes[0]


@pytest.mark.parametrize("flags", [[], ["-O3", "-flto"]])
def test_nothing_of_the_runtime_is_counted(ppc, flags):
    assert ppc.run(benchmark(), repeats=3, flags=flags).instructions == 3 * 2  # li, blr


@pytest.mark.parametrize(
    ("name", "qemu_args"), [("604e", ["-L", "/usr/powerpc-linux-gnu"]), ("604e", []), ("arm", [])]
)
def test_a_dynamic_program_is_counted(name, qemu_args, tmp_path):
    with machine(name, tmp_path, qemu_args=qemu_args) as target:
        sample = target.using(flags=["-O2"]).run(benchmark(finish='bench_write_bytes("ok", 2);'))
    assert (sample.output, sample.instructions) == (b"ok", 2)
    assert bool(sample.cycles) == (name == "604e")


def test_a_row_names_its_emulator_and_the_models_memory(tmp_path):
    with machine("604e", tmp_path, l2_kb=512) as ppc, machine("arm", tmp_path) as arm:
        assert re.fullmatch(r"retrobench 604e model \d+ \(l2_kb=512 .*\)", ppc.run(benchmark()).emulator)
        assert re.fullmatch(r"qemu-arm \d+\.[\d.]+", arm.run(benchmark()).emulator)


UNSTEADY = plain(
    """unsigned noise[2]; struct timeval now; struct timespec cpu; struct rusage used; struct tms ticks;
    getrandom(noise, 4, 0); fread(noise + 1, 4, 1, fopen("/dev/urandom", "r")); gettimeofday(&now, 0);
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu); getrusage(RUSAGE_SELF, &used);
    printf("%u %u %d %d %ld %ld %ld %ld %ld %p", noise[0], noise[1], getpid(), getppid(), (long)time(0),
           (long)now.tv_usec, cpu.tv_nsec, (long)used.ru_utime.tv_usec, (long)times(&ticks), (void *)&now);
    signal(SIGUSR1, SIG_IGN); if (raise(SIGUSR1) || kill(getpid(), SIGUSR1)) return 1;""",
    "".join(
        f"#include <{name}.h>\n" for name in ["time", "sys/random", "sys/resource", "sys/time", "sys/times"]
    ),
)


@pytest.mark.parametrize("name", EMULATED)
def test_a_program_that_reads_the_clock_its_pid_and_random_bytes_counts_alike(name, tmp_path):
    with machine(name, tmp_path) as target:
        program = target.build(UNSTEADY)
        first, second = (target.driver.run(program, Request()) for _ in range(2))
    assert first == second and first.instructions


@pytest.mark.parametrize("name", ["604e", "arm"])
def test_file_times_and_this_machines_state_are_the_same_in_every_run(name, tmp_path):
    body = (
        'struct stat it; stat(argv[0], &it); printf("%ld %d", (long)it.st_mtime, access("/proc/uptime", 0));'
    )
    with machine(name, tmp_path) as target:
        assert target.run(plain(body, "#include <sys/stat.h>")).output == b"1000000000 -1"


def test_a_program_that_lives_in_the_kernel_gets_no_modelled_speed(ppc):
    sample = ppc.run(plain('int i; for (i = 0; i < 5000; i++) write(1, "x", 1);'))
    assert sample.instructions and (sample.cycles, sample.seconds) == (None, None)
    assert "system calls" in sample.notes[-1]


def test_a_program_that_a_timer_interrupts_gets_no_count_from_qemu(tmp_path):
    top = "volatile int rung; void ring(int number) { rung = 1; }"
    with machine("arm", tmp_path) as target:
        sample = target.run(
            plain('signal(SIGALRM, ring); ualarm(9000, 0); while (!rung); printf("ok");', top)
        )
    assert (sample.output, sample.instructions) == (b"ok", None)
    assert "a timer interrupts" in sample.notes[0]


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
@pytest.mark.parametrize("name", ["604e", "arm"])
def test_what_cannot_be_counted_is_still_checked(name, source, flags, reason, tmp_path):
    with machine(name, tmp_path) as target:
        sample = target.run(source, flags=flags)
    assert (sample.output, sample.instructions, sample.cycles, sample.seconds) == (b"ok", None, None, None)
    assert reason in sample.notes[0]


def test_a_missing_emulator_is_named(ppc):
    ppc.driver.settings = ppc.driver.settings.model_copy(update={"qemu": "qemu-absent"})
    assert "qemu-absent is not installed" in ppc.driver.missing(ppc.toolchain)


def test_the_time_base_reads_alike_in_every_run_under_qemu(tmp_path):
    with machine("604e", tmp_path, cpu="750") as target:
        source = plain('printf("%llu", __builtin_ppc_get_timebase());')
        assert target.run(source).output == target.run(source).output
