"""A fault in one cell, or in what lies around a run, costs no other cell its row."""

import shutil
import subprocess
import time
import uuid

import pytest

from retrobench.harness.config.lab import load_lab
from retrobench.harness.execution.pipeline import execute
from retrobench.harness.execution.plan import Selection, plan
from retrobench.targets.unix.local import LocalDriver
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
from tests.support.repositories import commit
from tests.support.tools import LAB, lab, need

HOST = '[targets.host]\ntoolchains = ["gcc"]\n'
WRONG = ADDER.replace("adda", "suba")


def statuses(folder):
    return {row["variant"]: row["status"] for row in rows_of(folder)}


def referenced_lab(folder, body):
    reference = f"import sys\nfrom retrobench import Workload\ndef prepare(params, _):\n    {body}\n"
    bench = 'reference = "reference.py"\ninput = "in.hex"\nvariants.asm.sources = ["add.asm"]'
    files = {"bench.toml": bench, "reference.py": reference, "add.asm": WRONG, "in.hex": "02 03"}
    return make_lab(folder, files, "[targets.coco-sim]")


@pytest.mark.slow
def test_a_driver_that_raises_in_the_middle_of_a_group_loses_one_cell(tmp_path, monkeypatch):
    need("gcc")
    bench = """expected = "out.txt"
        variants.odd = { sources = ["main.c"], args = ["odd"] }
        variants.right = { sources = ["main.c"] }"""
    make_lab(tmp_path, {"bench.toml": bench, "main.c": GREETING, "out.txt": "hello\n"}, HOST)
    run = LocalDriver.run

    def faulty(driver, program, request):
        if program.args and request.repeats > 1:
            raise RuntimeError("a bug")
        return run(driver, program, request)

    monkeypatch.setattr(LocalDriver, "run", faulty)
    own = load_lab(tmp_path / "lab.toml")
    with pytest.raises(RuntimeError, match="a bug"):
        execute(own, plan(own, Selection()))
    assert statuses(tmp_path) == {"right": "ok"}


def test_a_night_tells_a_wrong_answer_beside_a_misconfigured_cell(tmp_path):
    bench = """expected = "out.hex"
        variants.wrong = { sources = ["add.asm"] }
        variants.odd = { sources = ["add.asm"], peek = ["nonsense"] }"""
    write(adder_lab(tmp_path) / "benchmarks/demo", {"bench.toml": bench})
    done = lab("nightly", cwd=tmp_path)
    assert done.returncode == 1
    assert "WRONG ANSWER: demo/wrong" in done.stdout
    assert "nonsense" in done.stdout


@pytest.mark.parametrize("accuracy", ["{b'\\5': 1}[output]", "float('nan')"])
@pytest.mark.slow
def test_a_wrong_answer_that_has_no_accuracy_is_still_recorded(tmp_path, accuracy):
    referenced_lab(tmp_path, f"return Workload(b'\\5', accuracy=lambda output: {accuracy})")
    assert lab("run", cwd=tmp_path).returncode == 1
    assert [(row["status"], row["accuracy"]) for row in rows_of(tmp_path)] == [("mismatch", "")]


def test_a_reference_that_exits_is_not_a_success(tmp_path):
    done = lab("run", cwd=referenced_lab(tmp_path, "sys.exit()"))
    assert done.returncode == 2
    assert "reference.py, line 4: SystemExit" in done.stderr


@pytest.mark.slow
def test_a_programs_last_words_do_not_command_the_terminal(tmp_path):
    need("gcc")
    source = '#include <stdio.h>\nint main(void) { fputs("\\033[2Jboo", stderr); return 3; }'
    bench = 'expected = "out.txt"\nvariants.c.sources = ["main.c"]'
    done = lab("run", cwd=make_lab(tmp_path, {"bench.toml": bench, "main.c": source, "out.txt": ""}, HOST))
    assert "\\x1b[2Jboo" in done.stdout
    assert "\x1b" not in done.stdout


def test_the_home_of_an_unknown_user(tmp_path):
    bench = 'expected = "out.hex"\nparams.file = ""\npath_params = ["file"]\nvariants.a.sources = ["add.asm"]'
    write(adder_lab(tmp_path) / "benchmarks/demo", {"bench.toml": bench})
    typed = lab("run", "--set", "file=~no-such-user/x", cwd=tmp_path)
    saved = lab("run", cwd=adder_lab(tmp_path, 'results = "~no-such-user/x"'))
    for done in (typed, saved):
        assert done.returncode == 2
        assert "~no-such-user" in done.stderr


@pytest.mark.slow
def test_a_hidden_folder_is_no_benchmark(tmp_path):
    shutil.copytree(adder_lab(tmp_path) / "benchmarks/demo", tmp_path / "benchmarks/.demo")
    assert "1 ok." in lab("run", cwd=tmp_path).stdout
    assert "no benchmark .demo" in lab("run", ".demo", cwd=tmp_path).stderr


def test_a_damaged_note_of_an_interrupted_run(tmp_path):
    done = lab("run", "--resume", cwd=write(adder_lab(tmp_path), {"results/.unfinished/2027.json": ""}))
    assert done.returncode == 2
    assert "2027.json is damaged" in done.stderr


@pytest.mark.parametrize(
    ("before", "after"),
    [(WRONG, None), (ADDER, WRONG)],
    ids=["its earlier rows count", "an edited cell is repeated"],
)
@pytest.mark.slow
def test_a_resumed_run_answers_for_the_whole_run(tmp_path, before, after):
    need("gcc")
    marker = uuid.uuid4().hex
    bench = f"""input = "in.hex"
        expected = "out.hex"
        variants.spin = {{ sources = ["spin.c"], args = ["{marker}"] }}
        variants.asm = {{ sources = ["add.asm"] }}"""
    files = {"bench.toml": bench, "spin.c": SPIN, "add.asm": before, "in.hex": "02 03", "out.hex": "05"}
    with subprocess.Popen([LAB, "run"], cwd=make_lab(tmp_path, files, HOST + "[targets.coco-sim]")) as first:
        wait_until(lambda: processes_with(marker))
        first.terminate()
    edits = {"spin.c": "#include <stdio.h>\nint main(void) { putchar(5); return 0; }"}
    write(tmp_path / "benchmarks/demo", edits | ({"add.asm": after} if after else {}))
    done = lab("run", "--resume", cwd=tmp_path)
    assert statuses(tmp_path) == {"asm": "mismatch", "spin": "ok"}
    assert len(rows_of(tmp_path)) == (3 if after else 2)
    assert done.returncode == 1
    assert "1 mismatch" in done.stdout


@pytest.mark.parametrize("sources", [(GREETING, SPIN), (GREETING, SPIN, "rubbish")])
@pytest.mark.slow
def test_a_bisection_that_is_ended_leaves_no_process(tmp_path, sources):
    need("gcc")
    marker = uuid.uuid4().hex
    bench = f'expected = "out.txt"\nvariants.c = {{ sources = ["main.c"], args = ["{marker}"] }}'
    make_lab(tmp_path, {"bench.toml": bench, "out.txt": "hello\n"}, HOST)
    good, *_ = [commit(tmp_path, "Change", {"benchmarks/demo/main.c": each}) for each in sources]

    def spinning():
        seen = set(processes_with(marker))
        time.sleep(1)
        return seen.intersection(processes_with(marker))

    with subprocess.Popen([LAB, "bisect", "--good", good], cwd=tmp_path) as running:
        wait_until(spinning)
        running.terminate()
    assert running.returncode == 130
    wait_until(lambda: not processes_with(marker), 10)
