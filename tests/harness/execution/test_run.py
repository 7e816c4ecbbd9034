"""`lab run`, from the outside."""

import os
import pty
import signal
import subprocess
import uuid

import pandas
import pytest

from tests.support.labs import (
    ADDER,
    GREETING,
    SPIN,
    adder_lab,
    make_lab,
    processes_with,
    rows_of,
    wait_until,
    write,
)
from tests.support.repositories import git
from tests.support.tools import LAB, lab, need

HOST = '[targets.host]\ntoolchains = ["gcc"]\nclock_mhz = 1000\n'
KERNEL = """
#include "bench.h"
static int squares[3], passes;
void bench_setup(void) {}
unsigned long bench_run(void)
{
    int i;
    passes++;
    for (i = 0; i < 3; i++) squares[i] = i * i + (FAULT);
    return OPS;
}
void bench_finish(void) { bench_write_i32(squares, 3); }
"""
REFERENCE = """
import struct
from retrobench.harness.model.workload import Field, Workload

def prepare(params, variant):
    return Workload(struct.pack(">3i", 0, 1, 4), ops=3, layout=[Field("squares", "i", (3,))])
"""


def kernel_lab(folder, **variants):
    need("gcc")
    bench = 'reference = "reference.py"\n' + "".join(
        f'[variants.{name}]\nsources = ["kernel.c"]\ndefines = {{ FAULT = "{fault}", OPS = {ops} }}\n'
        for name, (fault, ops) in variants.items()
    )
    return make_lab(folder, {"bench.toml": bench, "kernel.c": KERNEL, "reference.py": REFERENCE}, HOST)


def spinning_lab(folder, marker):
    need("gcc")
    bench = f"""expected = "out.txt"
        variants.spin = {{ sources = ["spin.c"], args = ["{marker}"], targets = ["host"] }}
        variants.asm = {{ sources = ["add.asm"] }}"""
    files = {"bench.toml": bench, "spin.c": SPIN, "add.asm": ADDER, "out.txt": b"\0"}
    return make_lab(folder, files, HOST + "[targets.coco-sim]")


def test_a_counted_row(tmp_path):
    done = lab("run", cwd=adder_lab(tmp_path))
    assert done.returncode == 0, done.stderr
    assert "demo/asm on coco-sim (builtin): bit-exact" in done.stdout
    assert "\x1b" not in done.stdout
    (row,) = pandas.read_csv(tmp_path / "results/demo.csv").itertuples()
    assert (row.status, row.timing, row.cycles, row.samples, row.params) == (
        "ok",
        "counted",
        20,
        1,
        "default",
    )
    assert row.seconds == pytest.approx(20 / 894_886, rel=1e-5)
    assert row.bit_exact
    assert row.output_sha256 == row.reference_sha256
    assert pandas.isna(row.accuracy)


@pytest.mark.slow
def test_a_measured_row(tmp_path):
    assert lab("run", cwd=kernel_lab(tmp_path, right=(0, 3))).returncode == 0
    (row,) = rows_of(tmp_path)
    assert (row["timing"], row["samples"], int(row["ops"]) % 3) == ("measured", "7", 0)
    assert float(row["ops_per_sec_low"]) <= float(row["ops_per_sec"]) <= float(row["ops_per_sec_high"])
    assert int(row["cycles"]) == pytest.approx(float(row["seconds"]) * 1e9, rel=1e-4)


@pytest.mark.slow
def test_each_failure_becomes_a_row_and_the_others_go_on(tmp_path):
    kernel_lab(
        tmp_path,
        wrong=("i == 2", 3),
        stale=("passes > 1", 3),
        lazy=(0, 2),
        broken=("no_such_name", 3),
        crash=("*(volatile int *)0", 3),
        right=(0, 3),
    )
    done = lab("run", cwd=tmp_path)
    rows = {row["variant"]: row for row in rows_of(tmp_path)}
    assert done.returncode == 1
    assert [row["status"] for row in rows.values()] == ["mismatch"] * 3 + ["build-failed", "crashed", "ok"]
    assert "(squares[2]): got 0x00000005, expected 0x00000004" in done.stdout
    assert (rows["wrong"]["bit_exact"], rows["wrong"]["ops_per_sec"]) == ("false", "")
    assert "did 2 ops, where 3 were due" in rows["lazy"]["detail"]
    kept = {name: tmp_path / "results" / row["artifacts"] for name, row in rows.items()}
    assert [(kept["wrong"] / name).read_bytes()[-1] for name in ("output.bin", "expected.bin")] == [5, 4]
    assert "no_such_name" in (kept["broken"] / "log.txt").read_text()


@pytest.mark.slow
def test_a_hang_is_a_timeout_and_leaves_no_process(tmp_path):
    marker = uuid.uuid4().hex
    done = lab("run", "--timeout=1", cwd=spinning_lab(tmp_path, marker))
    assert done.returncode == 1
    assert {row["variant"]: row["status"] for row in rows_of(tmp_path)} == {"spin": "timeout", "asm": "ok"}
    wait_until(lambda: not processes_with(marker), 10)


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
@pytest.mark.slow
def test_an_interrupted_run_tidies_up_and_can_be_finished(tmp_path, ending):
    marker = uuid.uuid4().hex
    spinning_lab(tmp_path, marker)
    with subprocess.Popen([LAB, "run"], cwd=tmp_path) as running:
        wait_until(lambda: processes_with(marker))
        assert lab("run", "--resume", cwd=tmp_path).returncode == 2  # it is still running
        running.send_signal(ending)
    assert running.returncode == 130
    wait_until(lambda: not processes_with(marker), 10)
    assert [row["variant"] for row in rows_of(tmp_path)] == ["asm"]

    write(tmp_path, {"benchmarks/demo/spin.c": "#include <stdio.h>\nint main(void) { return putchar(0); }"})
    assert "just those cells" in lab("run", "--resume", "-t", "host", cwd=tmp_path).stderr
    assert lab("run", "demo", "--resume", cwd=tmp_path).returncode == 0
    first, second = rows_of(tmp_path)
    assert (second["variant"], second["status"], second["run_id"]) == ("spin", "ok", first["run_id"])
    assert "No run" in lab("run", "--resume", cwd=tmp_path).stderr


@pytest.mark.slow
def test_agreement_with_a_named_target(tmp_path):
    need("qemu-ppc")
    order = '#include <stdio.h>\nint main(void) { int one = 1; printf("%d", *(char *)&one); return 0; }'
    bench = 'agree_with = "host"\n[variants.c]\nsources = ["main.c"]'
    for source, status in ((GREETING, "ok"), (order, "mismatch"), ("rubbish", "build-failed")):
        make_lab(tmp_path, {"bench.toml": bench, "main.c": source})
        lab("run", "-t", "qemu-604e", "-c", "ppc-gcc", cwd=tmp_path)
        assert rows_of(tmp_path)[-1]["status"] == status


def test_only_the_target_that_failed_is_blamed_for_a_missing_answer(tmp_path):
    need("qemu-ppc")
    bench = 'agree_with = "host"\n[variants.c]\nsources = ["main.c"]'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": "int main(void) { return 1; }"})
    assert lab("run", "-c", "gcc", "-c", "ppc-gcc", cwd=tmp_path).returncode == 1
    assert {row["target"]: row["status"] for row in rows_of(tmp_path)} == {
        "host": "crashed",
        "qemu-604e": "skipped",
    }


@pytest.mark.slow
def test_an_empty_answer_is_pointed_out(tmp_path):
    need("qemu-ppc")
    bench = 'agree_with = "host"\n[variants.c]\nsources = ["main.c"]'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": "int main(void) { return 0; }"})
    assert "no output to compare" in lab("run", "-c", "ppc-gcc", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("spelled", "status", "says"),
    [
        ("\ufeff$05\r\n", 0, "bit-exact"),
        ("0x05,", 0, "bit-exact"),
        ("41", 1, "(output[0]): got 0x05, expected 0x41"),
        ("5", 2, "'5' is not pairs of hexadecimal digits"),
    ],
)
def test_an_answer_in_hexadecimal(tmp_path, spelled, status, says):
    done = lab("run", cwd=write(adder_lab(tmp_path), {"benchmarks/demo/out.hex": spelled}))
    assert done.returncode == status
    assert says in done.stdout + done.stderr


@pytest.mark.slow
def test_a_spare_toolchain_runs_only_when_named(tmp_path):
    spare = '[toolchains.second]\n[targets.coco-sim]\nspare_toolchains = ["second"]'
    for named in ([], ["-c", "second"]):
        lab("run", *named, cwd=adder_lab(tmp_path, spare))
    assert [row["toolchain"] for row in rows_of(tmp_path)] == ["builtin", "second"]


def test_a_run_goes_on_when_nobody_reads_its_output(tmp_path):
    with subprocess.Popen([LAB, "run"], cwd=adder_lab(tmp_path), stdout=subprocess.PIPE) as running:
        running.stdout.close()
    assert (running.returncode, len(rows_of(tmp_path))) == (0, 1)


@pytest.mark.slow
def test_compare_forgets_a_trial_that_a_later_run_has_replaced(tmp_path):
    adder_lab(tmp_path)
    bench = 'input = "in.hex"\nexpected = "out.hex"\nparams.offset = 1\nvariants.asm.sources = ["add.asm"]'
    write(tmp_path / "benchmarks/demo", {"bench.toml": bench, "add.asm": ADDER.replace("+1", "+OFFSET")})
    for offset, status, compared in ((1, 0, 2), (0, 1, 1), (1, 0, 0)):
        assert lab("run", "--set", f"offset={offset}", cwd=tmp_path).returncode == status
        assert lab("compare", cwd=tmp_path).returncode == compared


@pytest.mark.slow
def test_parameters_reach_the_sources_and_lines_can_be_ignored(tmp_path):
    need("qemu-ppc")
    bench = 'expected = "out.txt"\nignore_lines = ["^size"]\nparams.size = 1\nvariants.c.sources = ["main.c"]'
    source = '#include <stdio.h>\nint main(void) { printf("size %d\\n%d\\n", SIZE, SIZE % 2); return 0; }'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": source, "out.txt": "1\n"})
    lab("run", "-t", "qemu-604e", "-c", "ppc-gcc", "--set", "size=1,2,3", cwd=tmp_path)
    statuses = {row["params"]: row["status"] for row in rows_of(tmp_path)}
    assert statuses == {"size=1": "ok", "size=2": "mismatch", "size=3": "ok"}


@pytest.mark.slow
def test_an_absent_target_is_skipped_or_if_named_unreachable(tmp_path):
    absent = '[targets.qemu-604e]\nqemu = "no-such-qemu"\ntoolchains = ["ppc-gcc"]'
    bench = 'expected = "out.txt"\n[variants.c]\nsources = ["main.c"]'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": GREETING, "out.txt": "hello\n"}, absent)
    skipped = lab("run", "--expect-cpu=604e", cwd=tmp_path)
    assert skipped.returncode == 3
    assert "no-such-qemu" in skipped.stdout
    assert skipped.stdout.splitlines()[-1].startswith("No 604e ran")
    assert lab("run", "-t", "qemu-604e", cwd=tmp_path).returncode == 3
    assert [row["status"] for row in rows_of(tmp_path)] == ["skipped", "unreachable"]
    assert [lab("check", *named, cwd=tmp_path).returncode for named in ([], ["-t", "qemu-604e"])] == [0, 3]


def test_a_fault_in_the_reference_names_its_line_and_writes_no_row(tmp_path):
    kernel_lab(tmp_path, right=(0, 3))
    write(tmp_path, {"benchmarks/demo/reference.py": "def prepare(params, variant):\n    return 1 / 0\n"})
    done = lab("run", cwd=tmp_path)
    assert done.returncode == 2
    assert "reference.py, line 2: ZeroDivisionError" in done.stderr
    assert not [*tmp_path.glob("results/*.csv"), *tmp_path.glob("results/.unfinished/*")]


@pytest.mark.slow
def test_the_commit_is_recorded_and_marked_when_dirty(tmp_path):
    adder_lab(tmp_path)
    for command in (["init"], ["add", "."], ["commit", "-m", "start"]):
        git(tmp_path, *command)
    for edit in ("", "", "; changed"):
        write(tmp_path, {"benchmarks/demo/add.asm": ADDER + edit})
        lab("run", cwd=tmp_path)
    head = git(tmp_path, "rev-parse", "HEAD")
    assert [row["commit"] for row in rows_of(tmp_path)] == [head, head, f"{head}-dirty"]


def test_a_terminal_gets_a_live_display(tmp_path):
    ours, theirs = pty.openpty()
    env = {key: value for key, value in os.environ.items() if key != "NO_COLOR"} | {"TERM": "xterm"}
    subprocess.run([LAB, "run"], cwd=adder_lab(tmp_path), stdout=theirs, env=env, check=True)
    os.close(theirs)
    shown = os.read(ours, 100_000).decode()
    os.close(ours)
    assert "\x1b[" in shown
    assert "0/1" in shown
