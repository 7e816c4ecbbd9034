"""Slips in setting a lab up. None may pass unseen, lose a file or show a token."""

import pytest

from retrobench import UsageError, connect, load_lab
from retrobench.harness.analysis.scope import scope_of
from retrobench.harness.display.dashboard import write_dashboard
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.system import cache
from tests.support.labs import adder_lab, make_lab, write


def test_a_misspelt_benchmarks_folder_does_not_run_the_bundled_ones(tmp_path):
    with pytest.raises(UsageError, match="benchs, which is not a folder"):
        plan(load_lab(adder_lab(tmp_path, 'benchmarks = "benchs"') / "lab.toml"), Selection())
    assert write_dashboard(load_lab(tmp_path / "lab.toml")).headline.tone == "bad"


def test_a_benchmark_that_can_run_nowhere_is_not_passed_over(tmp_path):
    bench = 'agree_with = "host"\nvariants.v = { sources = ["a.asm"], cpu = "6390" }'
    write(adder_lab(tmp_path), {"benchmarks/other/bench.toml": bench, "benchmarks/other/a.asm": ""})
    lab = load_lab(tmp_path / "lab.toml")
    with pytest.raises(UsageError, match='cpu = "6390"'):
        plan(lab, Selection())
    assert list(scope_of(lab, []).broken) == ["other"]


def test_a_list_for_a_parameter_gets_one_line_that_points_to_sweeps(tmp_path):
    bench = 'agree_with = "host"\nparams.n = [1, 2]\nvariants.v.sources = ["a.asm"]'
    write(adder_lab(tmp_path), {"benchmarks/other/bench.toml": bench, "benchmarks/other/a.asm": ""})
    with pytest.raises(UsageError, match=r"^.*params\.n: .*--set NAME=1,2\.$"):
        load_lab(tmp_path / "lab.toml").benchmark("other")


def test_the_users_own_index_page_is_not_overwritten(tmp_path):
    write(adder_lab(tmp_path, 'results = "."'), {"index.html": "mine"})
    with pytest.raises(UsageError, match="not a dashboard"):
        write_dashboard(load_lab(tmp_path / "lab.toml"))
    assert (tmp_path / "index.html").read_text() == "mine"


@pytest.mark.parametrize(
    "text",
    [
        '[nightly]\nnotify = "curl -H "Bearer TOKEN""',
        '[nightly]\nnotify = """curl\n \\x TOKEN"""',
        '[nightly]\nupdate = ["git", "pull", "TOKEN"]',
        '[[nightly]]\nnotify = "curl TOKEN"',
    ],
)
def test_a_mistyped_command_is_not_quoted(tmp_path, text):
    with pytest.raises(UsageError, match=r"lab\.toml") as refusal:
        load_lab(write(tmp_path, {"lab.toml": text}) / "lab.toml")
    assert "TOKEN" not in str(refusal.value)


def test_a_sweep_of_no_cases_is_no_pass():
    with connect("coco-sim") as target, pytest.raises(UsageError, match="no cases"):
        target.assemble(" org $3000\ngo rts").sweep("go", lambda a: {"a": a}, a=range(256, 0))


def test_a_sweep_is_true_only_if_no_case_is_wrong():
    with connect("coco-sim") as target:
        routine = target.assemble(" org $3000\ngo rts")
        assert routine.sweep("go", lambda a: {"a": a}, a=range(3))
        assert not routine.sweep("go", lambda a: {"a": a * a}, a=range(3))


def test_a_plain_import_of_a_neighbour_is_given_its_right_form(tmp_path):
    adder_lab(tmp_path)
    write(tmp_path / "benchmarks/demo", {"first.py": "import neighbour", "neighbour.py": ""})
    with pytest.raises(UsageError, match=r"from \. import neighbour"):
        load_lab(tmp_path / "lab.toml").benchmark("demo").module("first.py")


def test_data_that_a_bundled_reference_would_not_read_is_refused(tmp_path):
    make_lab(tmp_path, {"bench.toml": 'extends = "names"', "corpus.txt": "MINE"})
    with pytest.raises(UsageError, match="would not be read"):
        load_lab(tmp_path / "lab.toml").benchmark("demo")
    make_lab(tmp_path, {"bench.toml": 'extends = "names"\nparams.corpus = "corpus.txt"'})
    assert load_lab(tmp_path / "lab.toml").benchmark("demo").default("corpus").read_text() == "MINE"


def test_pruning_the_cache_leaves_other_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(write(tmp_path, {"retrobench/docs/mine": ""})))
    cache.prune(-1)
    assert (tmp_path / "retrobench/docs/mine").exists()


def test_a_ready_built_program_is_not_credited_to_each_toolchain(tmp_path):
    bench = 'agree_with = "host"\nvariants.v = { binary = "program", targets = ["host"] }'
    lab = load_lab(make_lab(tmp_path, {"bench.toml": bench, "program": ""}) / "lab.toml")
    (cell,) = plan(lab, Selection())
    assert scope_of(lab, []).required == {cell.key}
