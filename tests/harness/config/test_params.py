from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import parse_sets, sets_of, sweep, sweep_on
from retrobench.harness.errors import UsageError

PARAMS = {"width": 3, "heat": 1.0, "task": "train", "fast": False, "corpus": "corpus.txt"}


def settings(*sets, params=PARAMS, cwd=Path("/lab"), lab=Path("/lab")):
    paths = [key for key in params if key == "corpus"]
    config = BenchFile(expected="x", variants={"a": {"binary": "a"}}, params=params, path_params=paths)
    return sweep(Benchmark(Path("/bench"), config), parse_sets(sets), cwd, lab)


def test_the_defaults():
    (only,) = settings()
    assert only.text == "fast=false heat=1 task=train width=3"
    assert only.values == PARAMS | {"corpus": Path("/bench/corpus.txt")}
    assert settings(params={})[0].text == "default"


@pytest.mark.parametrize(
    ("driver", "sets", "text"),
    [("coco", [], "size=10"), ("local", [], "size=1000"), ("coco", ["size=1000"], "size=1000")],
)
def test_a_driver_may_have_defaults_of_its_own(driver, sets, text):
    config = BenchFile(
        expected="x", variants={"a": {"binary": "a"}}, params={"size": 1000}, params_on={"coco": {"size": 10}}
    )
    (only,) = sweep_on(driver, Benchmark(Path("/bench"), config), parse_sets(sets), Path(), Path())
    assert only.text == text


def test_a_default_that_is_spelled_out_is_the_same_series():
    assert settings("width=03", "heat=1.00", "fast=FALSE") == settings()


def test_a_sweep_runs_each_combination_once():
    swept = settings("width=1,2,2", "heat=0", "heat=0.5")
    assert [(each.values["heat"], each.values["width"]) for each in swept] == [
        (0, 1),
        (0, 2),
        (0.5, 1),
        (0.5, 2),
    ]


def test_a_path_is_recorded_from_the_lab_and_can_be_found_again(tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "café, au lait.txt").touch()
    (only,) = settings("corpus=café\\, au lait.txt", cwd=tmp_path / "sub", lab=tmp_path)
    assert only.text.startswith("corpus='sub/café, au lait.txt' ")
    assert settings(*sets_of(only.text), cwd=tmp_path, lab=tmp_path)[0].values == only.values


@given(st.integers(), st.floats(allow_nan=False, allow_infinity=False), st.text("a ,='\"$", max_size=8))
def test_a_rows_params_give_the_same_setting_again(width, heat, task):
    (first,) = settings(f"width={width}", f"heat={heat}", "task=" + task.replace(",", "\\,"))
    assert first.values["task"] == task
    assert [each.values for each in settings(*sets_of(first.text))] == [first.values]


@pytest.mark.parametrize(
    ("sets", "says"),
    [
        (["width"], "KEY=VALUE"),
        (["width=3.5"], "a whole number"),
        (["heat=warm"], "a number"),
        (["fast=maybe"], "true or false"),
        (["corpus=nowhere.txt"], "does not exist"),
        ([f"{key}={','.join(map(str, range(40)))}" for key in ("width", "heat")], "Split the sweep"),
    ],
)
def test_bad_values(sets, says):
    with pytest.raises(UsageError, match=says):
        settings(*sets)
