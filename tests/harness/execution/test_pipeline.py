"""From cells to rows, on a target that needs no compiler."""

import os
import tracemalloc
from dataclasses import replace

import pytest

from retrobench import UsageError, read_results
from retrobench.harness import results
from retrobench.harness.execution.connection import job_of
from retrobench.harness.execution.pipeline import Watcher, execute, measure
from retrobench.harness.execution.plan import Selection, left_out, plan
from tests.support.labs import write
from tests.support.python_target import python_lab


def test_measuring_records_nothing(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(1)", {"out": "2"})
    assert [row.status for row in measure(lab, plan(lab, Selection()))] == ["mismatch"] * 2
    assert not lab.results.exists()


def test_a_run_does_not_clear_a_failure_that_came_while_it_ran(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(end='1')", {"out": "1"})
    cells = plan(lab, Selection(targets=["one"]))

    class Overtaken(Watcher):
        def working(self, cell, stage):
            if stage == "sample 1":
                results.append(lab.results, replace(first, run_id="newer", status="mismatch"))

    [first] = execute(lab, cells)
    execute(lab, cells, watcher=Overtaken())
    execute(lab, cells)
    _, failure, overtaken, next_row = read_results(lab.results)
    assert (overtaken.known_failures, next_row.known_failures) == ("none", f"newer/{failure.sequence}")


def test_nothing_can_be_added_to_a_ready_built_program(tmp_path):
    write(tmp_path, {"it.bin": "", "more.asm": ""})
    with pytest.raises(UsageError, match=r"more\.asm cannot be added"):
        job_of([tmp_path / "it.bin", tmp_path / "more.asm"])


@pytest.mark.parametrize("answer", ['agree_with = "one"', 'reference = "reference.py"'])
@pytest.mark.slow
def test_memory_follows_the_cells_in_progress(tmp_path, monkeypatch, answer):
    megabyte = "from retrobench import Workload\ndef prepare(p, _): return Workload(b'%d' % p['n'] * 500_000)"
    source = "print(end=f'{defines.get(\"N\", 0)}' * 500_000)  # N"
    lab = python_lab(tmp_path, monkeypatch, f"{answer}\nparams.n = 1", source, {"reference.py": megabyte})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    cells = plan(lab, Selection(settings=[f"n={','.join(map(str, range(10, 50)))}"]))
    tracemalloc.start()
    try:
        assert len(measure(lab, cells)) == 80
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def test_each_benchmark_gets_its_own_module_of_a_name(tmp_path, monkeypatch):
    reference = """import os, sys, retrobench
sys.path.append(os.path.dirname(__file__))
import helper
def prepare(*_):
    import helper as again
    assert again is helper
    return retrobench.Workload(helper.RIGHT)"""
    statuses = []
    for right in (42, 41):
        files = {"reference.py": reference, "helper.py": f"RIGHT = b'{right}\\n'"}
        lab = python_lab(tmp_path / str(right), monkeypatch, 'reference = "reference.py"', "print(42)", files)
        statuses.append(measure(lab, plan(lab, Selection()))[0].status)
    assert statuses == ["ok", "mismatch"]


def test_a_named_benchmark_that_has_no_cell_does_not_pass_unseen(tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "benchmarks/k/bench.toml": 'agree_with = "host"\nvariants.c.sources = ["k.c"]',
            "benchmarks/k/k.c": "",
        },
    )
    lab = python_lab(tmp_path, monkeypatch, 'agree_with = "one"', "print(42)")
    with pytest.raises(UsageError, match="k/c: it runs with -t"):
        plan(lab, Selection(["demo", "k"]))
    narrowed = Selection(["demo", "k"], ["one"])
    assert next(left_out(lab, narrowed, plan(lab, narrowed))).startswith("k did not run")


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ("input='abc'", "input must be bytes"),
        ("generated={'t.h': 'int x;'}", "t.h must be bytes"),
        ("ops=10 / 4", "ops is 2.5"),
        ("layout=Field('x', 'B')", "layout is a list"),
        ("layout=[Field('x', 'B', 2)]", "a shape is a tuple"),
    ],
)
def test_a_slip_in_a_workload_is_reported_with_its_line(run, keys, words):
    reference = f"from retrobench import *\ndef prepare(*_): return Workload(b'1', {keys})"
    with pytest.raises(UsageError, match=f"reference.py, line 2: .*{words}"):
        run('reference = "reference.py"', **{"reference.py": reference})
