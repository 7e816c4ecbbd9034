"""`lab tune`, on a Python target whose speeds are made up, and with real compilers."""

import json
import random
import tomllib
from dataclasses import replace

import pytest

from retrobench import UsageError, load_lab
from retrobench.harness.analysis.tune import tune
from retrobench.harness.errors import Mismatch
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.model.dialect import Choice, Dialect
from tests.support.labs import make_lab, rows_of
from tests.support.python_target import PythonDriver, python_lab
from tests.support.tools import lab as run_lab
from tests.support.tools import need
from tests.support.unix import plain

CHOICES = [
    Choice((name,), name, name == "loose") for name in ("usual", "idle", "good", "wrong", "loose", "x")
]
SPEEDS = """
cycles = 1000 - 100 * ("usual" in flags) - 200 * ("good" in flags) - 400 * ("wrong" in flags)
cycles -= 250 * ("loose" in flags)
"""
PRINTS = SPEEDS + 'print("bad" if "wrong" in flags else "fine")'
AGREE = 'agree_with = "one"'


@pytest.fixture
def tuned(tmp_path, monkeypatch):
    monkeypatch.setattr(PythonDriver, "dialect", lambda *_: Dialect(CHOICES, CHOICES[:1], [], None))

    def run(bench, source, files=()):
        lab = python_lab(tmp_path, monkeypatch, bench, source, files)
        return tune(lab, plan(lab, Selection(["demo"], ["one"]))[0], 100)

    return run


@pytest.fixture
def noisy(monkeypatch):
    """Makes the target a measured one, whose times wander by 5%."""
    run, noise = PythonDriver.run, random.Random(1)

    def measured(self, program, request):
        sample = run(self, program, request)
        return replace(sample, cycles=None, seconds=sample.cycles * noise.uniform(0.95, 1.05))

    for name, value in {"run": measured, "exact": False, "parallel": False, "timing": "measured"}.items():
        monkeypatch.setattr(PythonDriver, name, value)


def test_the_reference_cell_is_judged_by_its_untuned_answer(tuned, tmp_path):
    found = tuned(AGREE, PRINTS)
    assert (found.flags, found.speedup, found.interval) == (["usual", "good"], 1000 / 700, None)
    assert found.rejected == {"mismatch": 1}
    assert not (tmp_path / "results").exists()


def test_a_wrong_file_counts_too(tuned):
    found = tuned(f'{AGREE}\noutputs = ["f"]', SPEEDS + 'files["f"] = b"1" if "wrong" in flags else b"0"')
    assert found.flags == ["usual", "good"]


def test_flags_that_round_differently_need_a_tolerance(tuned):
    bench = f'{AGREE}\n[variants.v]\nsources = ["main.py"]\ntolerance.absolute = 1'
    assert tuned(bench, PRINTS).flags == ["usual", "good", "loose"]


@pytest.mark.parametrize("bench", [AGREE, 'expected = "empty"'])
def test_an_answer_that_nothing_checks_is_refused(tuned, bench):
    with pytest.raises(UsageError, match="no output to compare"):
        tuned(bench, SPEEDS, {"empty": ""})


def test_an_untuned_build_that_is_wrong_is_refused(tuned):
    with pytest.raises(Mismatch, match=r"(?s)fails before any tuning.*lab explain"):
        tuned('expected = "right"', PRINTS, {"right": "bad\n"})


def test_a_measured_gain_is_confirmed(tuned, noisy):
    found = tuned(AGREE, PRINTS)
    assert {"usual", "good"} <= set(found.flags) <= {"usual", "good", "idle", "x"}
    assert found.interval[0] < 1000 / 700 < found.interval[1]


def test_noise_alone_is_no_gain(tuned, noisy):
    found = tuned(AGREE, "print(1)")
    assert (found.flags, found.speedup) == ([], 1)


def test_it_judges_an_answer_as_a_run_does(tuned):
    assert tuned(AGREE, "print(1)").answer == "reference"
    with pytest.raises(UsageError, match="the same answer with no input"):
        tuned(f'{AGREE}\ninput = "in.txt"', PRINTS, {"in.txt": "5"})


def test_a_target_with_no_known_flags_is_refused(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, AGREE, PRINTS)
    with pytest.raises(UsageError, match="needs a Unix target"):
        tune(lab, plan(lab, Selection(["demo"], ["one"]))[0], 100)


@pytest.mark.emulator
def test_the_pasted_lines_give_the_speed_that_was_promised(tmp_path):
    need("powerpc-linux-gnu-gcc")
    loop = 'unsigned i, n = argc * 50000, x = 1; for (i = 0; i < n; i++) x ^= i; printf("%u\\n", x);'
    bench = 'agree_with = "host"\nvariants.c.sources = ["main.c"]'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": plain(loop)}, 'toolchains.ppc-gcc.flags = ["-static"]')
    cell = ["demo", "-t", "qemu-604e", "-c", "ppc-gcc"]
    found = json.loads(run_lab("tune", *cell, "--budget", 6, "--json", cwd=tmp_path).stdout)
    assert found["speedup"] > 1.1 and found["builds"] <= 6 and "-O3" in found["flags"]
    lines = "[" + run_lab("tune", *cell, "--budget", 6, cwd=tmp_path).stdout.partition("\n[")[2]
    own = load_lab(tmp_path / "lab.toml").toolchain("ppc-gcc").flags
    assert tomllib.loads(lines)["toolchains"]["ppc-gcc"]["flags"] == [*own, *found["flags"]]
    run_lab("run", *cell, cwd=tmp_path)
    (tmp_path / "lab.toml").write_text(lines)
    run_lab("run", *cell, cwd=tmp_path)
    before, after = (int(row["cycles"]) for row in rows_of(tmp_path))
    assert before / after == pytest.approx(found["speedup"])
