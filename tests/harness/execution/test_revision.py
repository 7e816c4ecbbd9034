"""`lab compare --run`."""

import json
import re

import pytest
from click.testing import CliRunner

from retrobench import UsageError
from retrobench.harness.cli.compare import command
from tests.support.labs import write
from tests.support.python_target import LAB, python_lab
from tests.support.repositories import commit, git

SOURCE = "benchmarks/demo/main.py"


@pytest.fixture
def committed(tmp_path, monkeypatch):
    def make(bench='agree_with = "one"', source="print(42)"):
        python_lab(tmp_path, monkeypatch, bench, source)
        commit(tmp_path, "Start")
        monkeypatch.chdir(tmp_path)

    return make


def compared(*args):
    done = CliRunner().invoke(command, ["--run", "-t", "two", "--json", *args], catch_exceptions=False)
    return done.exit_code, [each["verdict"] for each in json.loads(done.stdout)]


@pytest.mark.parametrize(
    ("edit", "outcome"),
    [
        ("print(42)", (0, ["same"])),
        ("print(42); cycles = 50", (0, ["faster"])),
        ("print(42); cycles = 101", (1, ["slower"])),
        ("print(41); cycles = 50", (1, ["wrong"])),  # though every target agrees on it
    ],
)
def test_an_edit_is_judged_and_nothing_is_written(committed, tmp_path, edit, outcome):
    committed()
    write(tmp_path, {SOURCE: edit})
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert compared() == outcome
    assert {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()} == before


@pytest.mark.parametrize(("line", "status"), [("sum=42 took 9 ms", 0), ("sum=41 took 9 ms", 4)])
def test_an_edit_to_an_answer_that_is_dropped_with_a_timing_is_no_pass(committed, tmp_path, line, status):
    committed('agree_with = "one"\nignore_lines = ["took"]', "print(2 * 39); print('sum=42 took 3 ms')")
    write(tmp_path, {SOURCE: f"print(2 * 39); print({line!r})"})
    assert compared() == (status, ["same"])


def test_a_renamed_variant_is_compared_with_what_it_was(committed, tmp_path):
    committed()
    bench = tmp_path / "benchmarks/demo/bench.toml"
    bench.write_text(bench.read_text().replace("variants.v", "variants.w"))
    write(tmp_path, {SOURCE: "print(42); cycles = 200"})
    assert compared() == (1, ["slower"])


def test_a_new_unit_is_no_pass_though_another_cell_compares(committed, tmp_path):
    write(tmp_path, {"benchmarks/other/main.py": "print(42)"})
    bench = 'agree_with = "one"\nvariants.v.sources = ["main.py"]'
    write(tmp_path, {"benchmarks/other/bench.toml": bench})
    committed(bench)
    write(tmp_path, {"benchmarks/other/bench.toml": f'unit = "pass"\n{bench}'})
    status, verdicts = compared()
    assert (status, sorted(verdicts)) == (2, ["inconclusive", "same"])


def test_a_revision_brings_its_own_flags_and_takes_todays_parameters(committed, tmp_path):
    committed('agree_with = "one"\nparams.n = 1', "print(N); cycles = N * 100 + len(flags)")
    bench = tmp_path / "benchmarks/demo/bench.toml"
    bench.write_text(bench.read_text().replace("n = 1", "n = 2"))
    commit(tmp_path, "Change", {"lab.toml": LAB + 'toolchains.builtin.flags = ["-O0"]'})
    assert compared("HEAD~1") == (1, ["slower"])
    bench.write_text(bench.read_text().replace("n = 2", "n = 3"))
    unmeasured = CliRunner().invoke(command, ["--run"])
    assert unmeasured.exit_code == 2
    remedy = re.search(r"went from 2 to 3.*add\s+--set\s+(\w+=3)", unmeasured.stdout, re.DOTALL)[1]
    assert CliRunner().invoke(command, ["--run", "--set", remedy]).exit_code == 0
    assert compared("--set", "n=3,4") == (0, ["same", "same"])


def test_a_submodule_is_taken_at_the_revisions_commit(committed, tmp_path):
    commit(tmp_path / "kernel", "Theirs", {"k.py": "print(42)"})
    committed('agree_with = "one"\nvariants.v.sources = ["../../kernel/k.py"]')
    assert git(tmp_path, "ls-tree", "HEAD", "kernel").startswith("160000")
    commit(tmp_path / "kernel", "Faster", {"k.py": "print(42); cycles = 9"})
    assert compared() == (0, ["faster"])


def test_a_source_that_both_sides_would_share_is_refused(committed, tmp_path):
    committed(f'agree_with = "one"\nvariants.v.sources = ["{tmp_path / SOURCE}"]')
    with pytest.raises(UsageError, match="by its full path"):
        compared()


def test_nothing_to_compare_is_no_success(committed, tmp_path):
    committed()
    (tmp_path / "benchmarks/demo").rename(tmp_path / "benchmarks/new")
    with pytest.raises(UsageError, match="nothing to compare"):
        compared()


def test_a_changed_answer_shows_its_first_difference(committed, tmp_path):
    committed()
    write(tmp_path, {SOURCE: "print(41)"})
    assert "got '41" in CliRunner().invoke(command, ["--run"]).stdout


def test_a_cell_that_does_not_build_at_the_revision_is_no_success(committed, tmp_path):
    committed(
        'expected = "out"\nparams.n = 42\nvariants.v.sources = ["main.py"]\nvariants.w.sources = ["w.py"]'
    )
    commit(
        tmp_path, "Two", {SOURCE: "print(N)", "benchmarks/demo/w.py": "BROKEN", "benchmarks/demo/out": "42\n"}
    )
    write(tmp_path, {"benchmarks/demo/w.py": "print(N)"})
    assert compared() == (2, ["same", "inconclusive"])


def test_a_source_in_another_repository_is_refused(tmp_path, monkeypatch):
    commit(tmp_path / "project", "Theirs", {"k.py": "print(42)"})
    bench = f'agree_with = "one"\nvariants.v.sources = ["{tmp_path}/project/k.py"]'
    commit(python_lab(tmp_path / "lab", monkeypatch, bench, "").folder, "Start")
    monkeypatch.chdir(tmp_path / "lab")
    with pytest.raises(UsageError, match="which is outside"):
        compared()


def test_a_library_from_elsewhere_may_be_shared_until_it_is_edited(tmp_path, monkeypatch):
    commit(tmp_path / "project", "Theirs", {"k.py": ""})
    bench = f'agree_with = "one"\nvariants.v.sources = ["main.py", "{tmp_path}/project/k.py"]'
    commit(python_lab(tmp_path / "lab", monkeypatch, bench, "print(42)").folder, "Start")
    monkeypatch.chdir(tmp_path / "lab")
    assert compared() == (0, ["same"])
    write(tmp_path, {"project/k.py": "slower"})
    with pytest.raises(UsageError, match="which is outside"):
        compared()


def test_in_a_hook_it_leaves_what_is_being_committed_alone(committed, tmp_path, monkeypatch):
    committed()
    write(tmp_path, {SOURCE: "print(42); cycles = 50"})
    git(tmp_path, "add", ".")
    with monkeypatch.context() as hook:
        hook.setenv("GIT_DIR", str(tmp_path / ".git"))
        hook.setenv("GIT_INDEX_FILE", str(tmp_path / ".git/index"))
        assert compared() == (0, ["faster"])
    assert git(tmp_path, "diff", "--cached", "--name-only").strip() == SOURCE
    assert git(tmp_path, "branch", "--show-current").strip()


def test_the_revisions_right_answer_comes_from_its_own_flags(committed, tmp_path):
    committed(source="print(flags)")
    write(tmp_path, {"lab.toml": LAB + 'toolchains.builtin.flags = ["-funsigned-char"]'})
    assert compared() == (1, ["wrong"])


def test_a_renamed_variant_is_held_to_the_revisions_answer(committed, tmp_path):
    committed()
    bench = 'agree_with = "one"\nvariants.fast.sources = ["main.py"]'
    write(tmp_path, {SOURCE: "print(41)", "benchmarks/demo/bench.toml": bench})
    assert compared() == (1, ["wrong"])


def test_a_renamed_parameter_is_compared_only_at_the_value_that_it_had(committed, tmp_path):
    committed('agree_with = "one"\nparams.n = 200', "print(42); cycles = N")
    bench = 'agree_with = "one"\nparams.size = 10\nvariants.v.sources = ["main.py"]'
    write(tmp_path, {SOURCE: "print(42); cycles = SIZE + 1", "benchmarks/demo/bench.toml": bench})
    with pytest.raises(UsageError, match="has no parameter size"):
        compared()
    assert compared("--set", "size=200") == (1, ["slower"])


@pytest.mark.parametrize("way", ["reference", "args", "source", "compiler"])
def test_an_edited_file_that_both_sides_would_use_is_refused(committed, tmp_path, way):
    data = tmp_path / "data"
    args = [str(data)] if way == "args" else []
    reading = "open('data').close()" if way == "reference" else "pass"
    reference = f"import retrobench\n{reading}\ndef prepare(*_): return retrobench.Workload(b'42\\n')"
    write(tmp_path, {"data": "1", "benchmarks/demo/reference.py": reference})
    bench = f'reference = "reference.py"\nvariants.v = {{ sources = ["main.py"], args = {args} }}'
    committed(bench, f"print(42)  # {data if way == 'source' else ''}")
    if way == "compiler":
        commit(tmp_path, "Wrap", {"lab.toml": f'{LAB}toolchains.builtin.cc = "{data}"'})
    assert compared() == (0, ["same"])
    data.write_text("2")
    with pytest.raises(UsageError, match="both sides used today's copy"):
        compared()


def test_a_benchmark_may_be_a_link_with_another_name(committed, tmp_path):
    committed()
    (tmp_path / "benchmarks/other").symlink_to("demo")
    commit(tmp_path, "Link")
    write(tmp_path, {SOURCE: "print(42); cycles = 50"})
    assert compared("-b", "other") == (0, ["faster"])


def test_a_lab_file_that_the_revision_lacks_is_pointed_out(committed, tmp_path):
    committed()
    git(tmp_path, "rm", "--cached", "lab.toml")
    git(tmp_path, "commit", "-m", "Forget")
    assert "lab.toml is not in HEAD" in CliRunner().invoke(command, ["--run"]).stdout


def test_a_revision_that_does_not_load_is_named(committed, tmp_path):
    committed()
    bench = "benchmarks/demo/bench.toml"
    working = (tmp_path / bench).read_text()
    commit(tmp_path, "Break it", {bench: "= ="})
    write(tmp_path, {bench: working})
    with pytest.raises(UsageError, match=rf"(?s)^At HEAD: {bench}.*Compare with a revision"):
        compared()


def test_a_changed_default_for_one_driver_is_no_pass(committed, tmp_path):
    committed('agree_with = "one"\nparams.n = 1\nparams_on.python.n = 2', "print(42); cycles = N")
    bench = tmp_path / "benchmarks/demo/bench.toml"
    bench.write_text(bench.read_text().replace("n = 2", "n = 3"))
    assert compared() == (2, ["same"])
    assert compared("--set", "n=3") == (0, ["same"])


@pytest.mark.parametrize("kind", ["benchmark", "variant", "toolchain"])
@pytest.mark.parametrize("replaces", [True, False])
def test_a_new_one_is_no_pass_if_another_has_gone(committed, tmp_path, kind, replaces):
    bench, variant = 'agree_with = "one"\nvariants.v.sources = ["main.py"]\n', 'variants.w.sources = ["w.py"]'
    other = {"main.py": "print(42)", "bench.toml": bench}
    write(tmp_path / "benchmarks/other", other)
    committed(bench)
    if kind == "benchmark":
        write(tmp_path / "benchmarks/new", other)
        if replaces:
            (tmp_path / "benchmarks/other/bench.toml").unlink()
    elif kind == "variant":
        kept = 'agree_with = "one"\n' if replaces else bench
        write(tmp_path / "benchmarks/other", {"w.py": "print(42)", "bench.toml": kept + variant})
    else:
        listed = '"mine"' if replaces else '"builtin", "mine"'
        write(tmp_path, {"lab.toml": LAB.replace('"builtin"', listed) + 'toolchains.mine.flags = ["-O0"]'})
    assert compared()[0] == (2 if replaces else 0)


@pytest.mark.parametrize(("cycles", "outcome"), [(50, (2, ["inconclusive"])), (200, (1, ["slower"]))])
def test_a_smaller_job_is_not_faster(committed, tmp_path, cycles, outcome):
    write(tmp_path, {"benchmarks/demo/out": "81\n"})
    bench = 'expected = "out"\nvariants.v = { sources = ["main.py"], args = ["9"] }'
    committed(bench, "print(int(args[0]) ** 2)")
    source = f"print(int(args[0]) ** 2); cycles = {cycles}"
    write(
        tmp_path / "benchmarks/demo", {"bench.toml": bench.replace("9", "2"), "out": "4\n", "main.py": source}
    )
    assert compared() == outcome


@pytest.mark.parametrize(("answer", "status"), [(42, 0), (41, 1)])
def test_a_move_to_agree_with_is_held_to_the_revisions_answer(committed, tmp_path, answer, status):
    write(tmp_path, {"benchmarks/demo/out": "42\n"})
    committed('expected = "out"')
    bench = 'agree_with = "one"\nvariants.v.sources = ["main.py"]'
    write(tmp_path / "benchmarks/demo", {"bench.toml": bench, "main.py": f"print({answer})"})
    assert compared()[0] == status
