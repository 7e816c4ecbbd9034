"""Two variants that ran at different times have a ratio only if they had one task."""

import pytest

from retrobench import load_results
from retrobench.harness.analysis.comparison import Side, compare
from retrobench.harness.analysis.series import analyse
from retrobench.harness.execution.pipeline import execute
from retrobench.harness.execution.plan import Selection, plan
from tests.support.python_target import python_lab

BENCH = """reference = "reference.py"
input = "in"
variants.a = { sources = ["main.py"], args = ["slow", "1000"], files = ["data"] }
variants.b = { sources = ["b.py"], args = ["fast", "1000"], files = ["data"] }
"""
REFERENCE = """from retrobench import Workload
def prepare(params, variant):
    return Workload(b"42\\n", defines={"SIZE": 8, "FORM": variant}, generated={"table": b"old"})
"""
FILES = {"reference.py": REFERENCE, "b.py": "print(42); cycles = 50", "in": "long", "data/words": "many"}


@pytest.mark.parametrize(
    ("edit", "verdict"),
    [
        ({}, "faster"),
        ({"b.py": "print(42); cycles = 5"}, "faster"),
        ({"reference.py": f"{REFERENCE}# a remark"}, "faster"),
        ({"bench.toml": f'{BENCH}variants.c.sources = ["b.py"]'}, "faster"),
        ({"in": "short"}, "inconclusive"),
        ({"data/words": "few"}, "inconclusive"),
        ({"bench.toml": BENCH.replace("1000", "10")}, "inconclusive"),
        ({"reference.py": REFERENCE.replace("8", "2")}, "inconclusive"),
        ({"reference.py": REFERENCE.replace("old", "new")}, "inconclusive"),
    ],
)
def test_an_edit_between_the_runs_of_two_variants(tmp_path, monkeypatch, edit, verdict):
    for variant, files in (("a", FILES), ("b", FILES | edit)):
        lab = python_lab(tmp_path / variant, monkeypatch, BENCH, "print(42)", files)
        execute(lab, plan(lab, Selection(targets=["one"], variants=[variant])))
    sides = [Side(*analyse(load_results(tmp_path / name / "results")), [0]) for name in "ab"]
    assert compare(*sides).verdict == verdict
