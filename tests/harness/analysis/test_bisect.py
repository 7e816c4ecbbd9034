import re
import shutil
import subprocess
import sys

import pytest

from retrobench import load_lab
from retrobench.harness.analysis import own_history
from retrobench.harness.execution.scratch_tree import scratch_tree
from tests.support.labs import ADDER, adder_lab, make_lab, write
from tests.support.repositories import commit, git
from tests.support.tools import lab, need

SOURCE = "benchmarks/demo/add.asm"
SLOW = ADDER.replace("        rts", "        nop\n        rts")
WRONG = ADDER.replace("adda", "suba")
BROKEN = ADDER.replace("adda", "oops")


@pytest.fixture
def history(tmp_path):
    """A lab below the top of its repository, with one commit for each source."""
    folder = adder_lab(tmp_path / "my répo" / "the lab")

    def make(*sources):
        files = [{f"the lab/{SOURCE}": f"; {number}\n{text}"} for number, text in enumerate(sources)]
        return folder, [commit(folder.parent, f"Change {number}", each) for number, each in enumerate(files)]

    return make


def everything_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
def test_a_slow_commit_is_found_and_nothing_of_the_users_is_touched(history):
    folder, commits = history(ADDER, ADDER, ADDER, SLOW, SLOW, SLOW)
    (folder / SOURCE).write_text(WRONG)
    before = everything_in(folder.parent)
    done = lab("bisect", "demo", "--good", "HEAD~5", cwd=folder)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, f"The first slow commit is {commits[3]}")
    assert "from 20 cycles to 22 cycles" in done.stdout
    assert everything_in(folder.parent) == before


@pytest.mark.slow
def test_a_wrong_commit_is_found_past_one_that_does_not_build(history):
    folder, commits = history(ADDER, SLOW, BROKEN, SLOW, WRONG, WRONG)
    done = lab("bisect", "--good", commits[0], cwd=folder)
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, f"The first bad commit is {commits[4]}")
    assert "mismatch" in done.stdout


@pytest.mark.slow
def test_a_culprit_behind_a_commit_that_cannot_be_judged_is_not_guessed(history):
    folder, commits = history(ADDER, BROKEN, WRONG)
    done = lab("bisect", "--good", commits[0], cwd=folder)
    assert (done.returncode, done.stdout) == (1, "")
    assert all(each[:10] in done.stderr.partition("one of these")[2] for each in commits[1:])


@pytest.mark.slow
def test_a_commit_with_another_unit_is_not_blamed_for_its_cost(history):
    folder, _ = history(ADDER)
    bench = "the lab/benchmarks/demo/bench.toml"
    usual = (folder.parent / bench).read_text()
    good = commit(folder.parent, "Count ops", {bench: f"ops = 10\n{usual}"})
    commit(folder.parent, "Count runs", {bench: usual})
    commit(folder.parent, "Count ops again", {bench: f"ops = 10\n{usual}"})
    _, [culprit] = history(SLOW)
    assert f"The first slow commit is {culprit}" in lab("bisect", "--good", good, cwd=folder).stdout


@pytest.mark.slow
def test_a_commit_at_which_nothing_checks_the_answer_is_judged_by_its_output(history):
    folder, [good] = history(ADDER)
    bench = "the lab/benchmarks/demo/bench.toml"
    checked = (folder.parent / bench).read_text()
    commit(
        folder.parent, "Relax", {bench: checked.replace('expected = "out.hex"', 'agree_with = "coco-sim"')}
    )
    _, [culprit] = history(WRONG)
    commit(folder.parent, "Check again", {bench: checked})
    said = lab("bisect", "--good", good, cwd=folder).stdout
    assert f"The first bad commit is {culprit}" in said
    assert "the wrong output, unchecked" in said
    assert "nothing checks it" in lab("bisect", "--good", culprit, cwd=folder).stderr


@pytest.mark.slow
def test_the_good_commit_comes_from_the_results_and_a_commit_can_be_named_to_compare(history):
    folder, _ = history(ADDER)
    lab("run", cwd=folder)
    _, [culprit] = history(SLOW)
    lab("run", cwd=folder)
    assert culprit in lab("bisect", cwd=folder).stdout
    assert lab("compare", "HEAD~1", "HEAD", cwd=folder).returncode == 1


def test_a_bundled_benchmark_never_stands_in_for_one_that_a_commit_lacks(history):
    folder, commits = history(ADDER)
    shutil.move(folder / "benchmarks/demo", folder / "benchmarks/names")
    commit(folder.parent, "Rename")
    done = lab("bisect", "names", "--good", commits[0], cwd=folder)
    assert (done.returncode, "has no the lab/benchmarks/names/bench.toml" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--good", "HEAD~2", "--bad", "HEAD~1"], "not slower"),
        (["--good", "HEAD", "--bad", "HEAD~1"], "does not come before"),
        (["--good", "nonesuch"], "has no commit nonesuch"),
        ([], "Name that commit with --good"),
        (["-t", "coco-sim", "-t", "twin", "--good", "HEAD~1"], "That is 2 cells"),
    ],
)
@pytest.mark.slow
def test_a_search_that_cannot_start_says_why(history, args, message):
    folder, _ = history(ADDER, ADDER, SLOW)
    if "twin" in args:
        (folder / "lab.toml").write_text('[targets.twin]\ndriver = "coco-sim"\ntoolchains = ["builtin"]')
    done = lab("bisect", *args, cwd=folder)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert git(folder, "status", "--porcelain", "--", "benchmarks") == ""


@pytest.mark.slow
def test_a_slow_commit_is_found_by_noisy_timings(tmp_path):
    need("gcc")
    # A chain of multiplications keeps its pace, where a volatile counter's can vary severalfold.
    spin = "unsigned x = 1; int main(void) { int i; for (i = 0; i < %d; i++) x = x * x + 1; return 0; }\n"
    bench = 'expected = "nothing"\n[variants.c]\nsources = ["spin.c"]\n'
    make_lab(tmp_path, {"bench.toml": bench, "nothing": ""}, '[targets.host]\ntoolchains = ["gcc"]')
    loops = [10**6, 4 * 10**7, 3 * 10**7]  # the culprit is well past halfway between the ends
    commits = [commit(tmp_path, "Change", {"benchmarks/demo/spin.c": spin % each}) for each in loops]
    done = lab("bisect", "--good", commits[0], cwd=tmp_path, timeout=900)
    assert f"The first slow commit is {commits[1]}" in done.stdout, done.stderr


def test_in_retrobenchs_own_history_each_commit_runs_with_its_own_entry_points(tmp_path):
    project = """[project]
        version = "0"
        scripts.lab = "harness.cli:main"
        entry-points."retrobench.drivers".old = "targets.old:Old"
    """
    main = (
        "from importlib.metadata import entry_points\n"
        "def main(): print(*(each.value for each in entry_points(group='retrobench.drivers')))"
    )
    tree = write(tmp_path / "tree", {"pyproject.toml": project, "harness/cli.py": main})
    start, path = own_history.install(tree, tmp_path / "site")
    code = f"import pkgutil; pkgutil.resolve_name({start!r})()"
    said = subprocess.check_output([sys.executable, "-Pc", code], env={"PYTHONPATH": path}, text=True)
    assert said == "targets.old:Old\n"


@pytest.mark.slow
def test_a_source_that_every_commit_would_share_is_refused(history, tmp_path):
    header = tmp_path / "my répo/k.inc"
    header.write_text("K equ 1\n")
    folder, commits = history(*(f' include "{header}"\n{source}' for source in (ADDER, SLOW)))
    done = lab("bisect", "--good", commits[0], cwd=folder)
    assert (done.returncode, "by its full path" in done.stderr) == (2, True)


def test_one_commit_leaves_nothing_for_the_next(history):
    folder, commits = history(ADDER, SLOW)
    with scratch_tree(load_lab(folder / "lab.toml")) as copy:
        copy.check_out(commits[0])
        write(copy.tree, {"results/table": "ignored by git"})
        copy.check_out(commits[1])
        assert not (copy.tree / "results").exists()


BENCH = "the lab/benchmarks/demo/bench.toml"
AGREEING = 'input = "in.hex"\nagree_with = "coco-sim"\n[variants.asm]\nsources = ["add.asm"]\n'


@pytest.mark.slow
def test_a_new_answer_is_found_as_the_report_advises_though_the_variant_was_renamed(history):
    folder, _ = history(ADDER)
    commit(folder.parent, "Agree", {BENCH: AGREEING})
    lab("run", cwd=folder)
    _, [_, culprit] = history(ADDER, WRONG)
    commit(folder.parent, "Rename", {BENCH: AGREEING.replace("variants.asm", "variants.quick")})
    lab("run", cwd=folder)
    report = lab("report", "--format", "markdown", cwd=folder).stdout
    advice = re.search(r"lab (bisect demo .* --bad \w+)", report.replace("\\", ""))[1]
    for args in (advice.split(), ["bisect"]):
        done = lab(*args, cwd=folder)
        assert (done.returncode, f"with a new answer is {culprit}" in done.stdout) == (0, True), done.stderr


@pytest.mark.slow
def test_a_new_answer_hides_no_slow_commit_and_a_reference_is_never_called_right(history):
    folder, _ = history(ADDER)
    good = commit(folder.parent, "Agree", {BENCH: AGREEING})
    _, [same, changed, slow] = history(ADDER, WRONG, SLOW.replace("adda", "suba"))
    said = lab("bisect", "--good", good, cwd=folder).stdout
    assert f"with a new answer is {changed}" in said
    assert f"The first slow commit is {slow}" in said
    done = lab("bisect", "--good", good, "--bad", same, cwd=folder)
    assert (done.returncode, done.stdout, "answer reads reference" in done.stderr) == (2, "", True)
