"""When the `agree_with` target's answer counts as new."""

import pytest
from click.testing import CliRunner

from retrobench import UsageError
from retrobench.harness.analysis import run_answers
from retrobench.harness.cli import compare, run
from tests.support.histories import counted
from tests.support.labs import write
from tests.support.python_target import python_lab
from tests.support.reports import nights, report_on
from tests.support.repositories import commit

AGREEING = 'agree_with = "coco-sim"\n'
SOURCE = "benchmarks/demo/main.py"


def rows_from(*runs):
    """Each run is its answer, and what else is unusual about its row."""
    return [
        counted(night, 100, output_sha256=answer * 64, reference_sha256=answer * 64, **fields)
        for night, (answer, fields) in zip(nights(len(runs)), runs, strict=True)
    ]


def tone(folder, *runs, bench=AGREEING):
    """Of a lab that is set to run the last run's cell."""
    rows = rows_from(*runs)
    return report_on(folder, rows, bench, set_to_run=rows[-1:]).headline.tone


@pytest.mark.parametrize("field", ["variant", "toolchain", "target", "machine"])
def test_a_cell_with_a_new_name_takes_over_the_answer(tmp_path, field):
    first, second = {field: "first"}, {field: "second"}
    assert tone(tmp_path, ("a", {}), ("a", first)) == "good"
    assert tone(tmp_path, ("a", {}), ("b", first)) == "bad"
    assert tone(tmp_path, ("a", {}), ("b", first), ("b", second)) == "warn"
    assert tone(tmp_path, ("a", {}), ("b", first), bench='expected = "out.txt"\n') == "good"


@pytest.mark.parametrize(
    ("runs", "wanted"),
    [
        ([("a", "default"), ("b", "n=2")], "bad"),
        ([("a", "default"), ("a", "n=2")], "good"),
        ([("a", "size=2"), ("b", "n=2")], "bad"),
        ([("a", "size=1"), ("b", "n=2")], "good"),
        ([("a", "n=1"), ("b", "n=2")], "good"),
        ([("a", "m=1 n=2"), ("b", "n=2")], "bad"),
        ([("a", "m=1 n=2"), ("b", "m=2 n=2"), ("a", "n=2")], "good"),
        ([("a", "default"), ("a", "n=1"), ("b", "n=2")], "good"),
        ([("a", "default"), ("b", "n=1"), ("c", "n=2")], "good"),
        ([("a", "default"), ("a", "n=2"), ("b", "n=3")], "good"),
    ],
)
def test_other_parameters_are_another_question_only_with_other_values(tmp_path, runs, wanted):
    rows = rows_from(*((answer, {"params": params}) for answer, params in runs))
    assert report_on(tmp_path, rows, f"{AGREEING}params.n = 2\n").headline.tone == wanted


@pytest.mark.parametrize("tried_at", ["f" * 40, f"{'e' * 40}-dirty"])
def test_a_new_parameter_is_held_to_the_old_answer_at_its_default_alone(tmp_path, tried_at):
    tried, usual = {"params": "n=1", "commit": tried_at}, {"params": "n=2", "commit": "f" * 40}
    bench = f"{AGREEING}params.n = 2\n"
    assert tone(tmp_path, ("a", {}), ("b", tried), ("a", usual), bench=bench) == "good"
    assert tone(tmp_path, ("a", {}), ("b", tried), ("c", usual), bench=bench) == "bad"


@pytest.mark.parametrize(
    "clone",
    [
        lambda side, night: {"machine": side},
        lambda side, night: {"compiler_version": side},
        lambda side, night: {"compiler_version": side, "machine": f"runner-{night}"},
        lambda side, night: {"commit": side * 40},
    ],
)
def test_two_clones_that_each_keep_to_their_answer_fall_quiet(tmp_path, clone):
    runs = [(side, clone(side, night)) for night, side in enumerate("ab" * 8)]
    assert tone(tmp_path, *runs[:2]) == "bad"
    assert tone(tmp_path, *runs) == "good"
    assert tone(tmp_path, *runs, ("c", runs[-1][1])) == "bad"


def test_one_machine_that_takes_up_the_others_answer_is_an_alert(tmp_path):
    one, other = {"machine": "one"}, {"machine": "other"}
    assert tone(tmp_path, *[("a", one), ("b", other)] * 2, ("b", one)) == "bad"


def test_a_fault_that_comes_back_is_an_alert_again(tmp_path):
    assert tone(tmp_path, *((answer, {}) for answer in "abab")) == "bad"


def invoke(command, *args):
    return CliRunner().invoke(command.command, args, catch_exceptions=False)


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return python_lab(tmp_path, monkeypatch, 'agree_with = "one"', "print(2 * 21)")


def rename_variant(lab):
    bench = lab.folder / "benchmarks/demo/bench.toml"
    bench.write_text(bench.read_text().replace("variants.v", "variants.w"))


@pytest.mark.parametrize("is_renamed", [False, True])
def test_the_run_that_records_a_new_answer_says_so(lab, is_renamed):
    runs = [invoke(run), invoke(run)]
    write(lab.folder, {SOURCE: "print(2 * 22)"})
    if is_renamed:
        rename_variant(lab)
    runs += [invoke(run), invoke(run)]
    assert [each.stdout.count("New answer: demo") for each in runs] == [0, 0, 1, 0]
    assert {each.exit_code for each in runs} == {0}


def test_a_run_with_the_usual_answer_does_not_parse_the_history(lab, monkeypatch):
    invoke(run)
    monkeypatch.delattr(run_answers, "_by_the_history")
    assert invoke(run).exit_code == 0


@pytest.mark.parametrize("names", [(), ("HEAD~1",), ("HEAD~1", "HEAD")])
@pytest.mark.parametrize(("source", "status"), [("print(2 * 22)", 1), ("print(21 * 2)", 2)])
def test_compare_sees_a_new_answer_from_a_renamed_variant(lab, names, source, status):
    commit(lab.folder, "Start", {".gitignore": "results"})
    invoke(run)
    rename_variant(lab)
    commit(lab.folder, "Rename", {SOURCE: source})
    invoke(run)
    done = CliRunner().invoke(compare.command, names)
    exit_code = done.exception.exit_code if isinstance(done.exception, UsageError) else done.exit_code
    assert (exit_code, "New answer" in done.stdout) == (status, status == 1)
