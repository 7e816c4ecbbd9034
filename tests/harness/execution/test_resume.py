"""Which rows of an interrupted run still stand."""

from contextlib import suppress

from retrobench.harness.execution.pipeline import Watcher, execute
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.execution.resume import interrupted, resumable
from retrobench.harness.execution.run import Run
from tests.support.python_target import python_lab


def cut_short(lab, selection, run):
    with suppress(KeyboardInterrupt), resumable(lab, run, selection, Watcher()) as watcher:
        execute(lab, plan(lab, selection), run, watcher)
        raise KeyboardInterrupt


def test_a_file_that_was_saved_while_its_cell_ran_has_changed(tmp_path, monkeypatch):
    source = "import time; time.sleep(0.05); __file__.write_text('print(41)'); print(42)"
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', source, {"out": "42\n"})
    cut_short(lab, Selection(targets=["one"]), Run.start(lab))
    assert interrupted(lab, Selection()).rows == []


def test_a_row_falls_with_the_reference_that_it_was_held_to(tmp_path, monkeypatch):
    bench = 'agree_with = "one"\nvariants.plain.sources = ["main.py"]\nvariants.v.sources = ["v.py"]'
    lab = python_lab(tmp_path, monkeypatch, bench, "print(42)", {"v.py": "print(6 * 7)"})
    cut_short(lab, Selection(targets=["two"], variants=["v"]), Run.start(lab))
    assert len(interrupted(lab, Selection()).rows) == 1
    main = tmp_path / "benchmarks/demo/main.py"
    before = main.stat().st_ctime_ns
    while main.stat().st_ctime_ns == before:
        main.write_text("print(41)")
    assert interrupted(lab, Selection()).rows == []


def test_a_new_source_beside_its_own_may_belong_to_it(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(42)", {"out": "42\n"})
    cut_short(lab, Selection(targets=["one"]), Run.start(lab))
    (tmp_path / "benchmarks/demo/notes.md").touch()
    assert len(interrupted(lab, Selection()).rows) == 1
    (tmp_path / "benchmarks/demo/more.py").touch()
    assert interrupted(lab, Selection()).rows == []


def test_a_build_that_failed_is_tried_again(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', "BROKEN", {"out": "42\n"})
    cut_short(lab, Selection(targets=["one"]), Run.start(lab))
    assert len(interrupted(lab, Selection()).cells) == 1
