import json
import random
import shutil
from dataclasses import replace
from unittest import mock

import pytest
from click.testing import CliRunner

from retrobench import load_lab, read_results
from retrobench.harness import results
from retrobench.harness.analysis import stopped
from retrobench.harness.analysis.comparison import compare_rows, exit_status
from retrobench.harness.cli.compare import command
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.pipeline import execute
from retrobench.harness.execution.plan import Selection, plan
from tests.support.histories import counted, measured, row, write
from tests.support.labs import adder_lab
from tests.support.python_target import python_lab
from tests.support.reports import nights, report_on
from tests.support.tools import lab


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(rows, *args):
        write(tmp_path / "results", rows)
        return CliRunner().invoke(command, args, catch_exceptions=False)

    return run


@pytest.fixture
def verdicts(compare):
    def run(rows, *args):
        done = compare(rows, *args, "--json")
        return [each["verdict"] for each in json.loads(done.stdout)], done.exit_code

    return run


def test_one_more_cycle_is_a_regression(tmp_path):
    write(tmp_path, [counted(0, 5_000_000, ops=1000), counted(1, 5_000_001, ops=1000, flags="asm -x")])
    done = lab("compare", "--results", tmp_path)
    assert done.returncode == 1
    for words in (
        "counted",
        "5,000.001 cycles",
        "+1 cycle",
        "slower",
        "flags changed from gcc -O2 to asm -x",
    ):
        assert words in done.stdout


def test_each_series_has_its_own_latest_two_runs(verdicts):
    rows = [
        measured(0, 1),
        counted(0.1, 90),
        measured(1, 1),
        counted(1.1, 80),
        counted(1.2, 1, status="skipped"),
    ]
    assert verdicts(rows) == (["faster", "same"], 0)


def test_a_cell_that_is_no_longer_run_is_left_out(verdicts):
    rows = [counted(0, 1, params="a=1"), counted(1, 2, params="a=1"), counted(8, 5), counted(9, 5)]
    assert verdicts(rows) == (["same"], 0)


@pytest.mark.parametrize(
    ("seconds", "expected"),
    [(1.01, (["same"], 0)), (1.08, (["inconclusive"], 0)), (1.3, (["slower"], 1)), (0.7, (["faster"], 0))],
)
def test_two_runs_with_tight_intervals_still_allow_for_noise_between_runs(verdicts, seconds, expected):
    assert verdicts([measured(0, 1), measured(1, seconds, binary_sha256="new")]) == expected


@pytest.mark.parametrize(("noise", "verdict"), [(0.002, "slower"), (0.06, "inconclusive")])
def test_the_noise_is_learnt_from_the_history(verdicts, noise, verdict):
    rng = random.Random(2)
    rows = [measured(night, rng.gauss(1, noise)) for night in range(50)]
    assert verdicts([*rows, measured(50, 1), measured(51, 1.08, binary_sha256="new")])[0] == [verdict]


def test_a_wrong_answer_fails_and_has_no_ratio(compare):
    done = compare([counted(0, 100), counted(1, 1, status="mismatch")], "--json")
    [only] = json.loads(done.stdout)
    assert (only["verdict"], only["ratio"], done.exit_code) == ("wrong", None, 1)


def test_runs_and_commits_by_name(verdicts):
    rows = [
        counted(0, 100),
        counted(1, 120),
        counted(2, 110),
        counted(3, 1, commit="a002".ljust(40, "e") + "-dirty"),
    ]
    assert verdicts(rows, rows[0].run_id, rows[1].run_id) == (["slower"], 1)
    assert verdicts(rows, "20260102", "20260103") == (["faster"], 0)
    assert verdicts(rows, "a000", "A002") == (["slower"], 1)
    assert verdicts(rows, "a002", "a002-dirty") == (["faster"], 0)
    assert verdicts(rows, "a000") == (["faster"], 0)


def test_variants_toolchains_and_targets(verdicts):
    rows = [
        measured(0, 1),
        measured(0, 1.06, variant="fancy", binary_sha256="fancy"),
        measured(0, 0.5, toolchain="clang", binary_sha256="clang"),
        row(0, target="qemu", toolchain="ppc-gcc", timing="modelled", ops=1, instructions=7),
        counted(0, 10**6, variant="asm"),
        counted(0, 10**6 + 3, variant="asm", target="coco-mame", cycles_error=3),
        counted(0, 10**6 + 1, variant="asm", target="coco", timing="measured"),
    ]
    assert verdicts(rows, "plain", "fancy") == (["slower"], 0)
    assert verdicts(rows, "gcc", "clang") == (["faster"], 0)
    assert verdicts(rows, "coco-sim", "coco-mame") == (["same"], 0)
    assert verdicts(rows, "coco-sim", "coco") == (["slower"], 0)
    assert verdicts(rows, "host", "qemu") == (["inconclusive"], 2)


def test_filters(verdicts):
    rows = [counted(0, 1), counted(1, 2), measured(0, 1), measured(1, 1)]
    assert verdicts(rows, "-t", "host") == (["same"], 0)
    assert verdicts(rows, "-t", "host", "-c", "gcc", "-b", "sum", "-v", "plain") == (["same"], 0)


def test_nothing_to_compare_is_no_success(compare):
    with pytest.raises(UsageError, match="nothing to compare"):
        compare([counted(0, 1)])
    assert exit_status([]) == 2
    assert exit_status(compare_rows([counted(0, 1, status="build-failed")], [counted(1, 1)])) == 2


def test_half_the_cycles_is_twice_as_fast_with_the_size_beside_it(compare):
    rows = [counted(0, 6_009_000, code_bytes=100), counted(1, 3_009_000, code_bytes=130, data_bytes=2)]
    assert all(words in compare(rows).stdout for words in ("2.00x as fast", "132 (+32)"))
    markdown = compare(rows, "--format", "markdown").stdout
    assert markdown.startswith("### 1 faster.")
    assert (
        "| bit-exact | 6,009,000 cycles | 3,009,000 cycles | 2.00x as fast | 132 (+32) | faster |" in markdown
    )


@pytest.mark.parametrize("before", ["", "QEMU 7.2"])
def test_a_new_emulator_is_no_regression(compare, before):
    done = compare(
        [
            counted(night, 100 + night, timing="modelled", emulator=name)
            for night, name in enumerate([before, "QEMU 10"])
        ]
    )
    assert (done.exit_code, "to QEMU 10, so a new level starts" in done.stdout) == (0, True)


def test_counts_from_format_1_are_still_compared(compare):
    assert compare([counted(0, 100), counted(1, 101, emulator="coco-sim 2")]).exit_code == 1


@pytest.mark.parametrize("answer", ["unchecked", "reference"])
def test_an_answer_that_was_not_compared_says_so(compare, answer):
    said = compare([counted(night, 100, answer=answer, bit_exact=None) for night in range(2)]).stdout
    assert (answer in said, "bit-exact" in said) == (True, False)


def test_a_reference_whose_answer_changes_fails(compare):
    done = compare([counted(n, 100, answer="reference", output_sha256=str(n) * 64) for n in range(2)])
    assert (done.exit_code, "reference output changed" in done.stdout) == (1, True)


@pytest.mark.parametrize("stamps", [(9000, 1, 2), (0, -9000, 2), (0, 1, 9000)])
def test_no_clock_hides_a_mismatch(verdicts, stamps):
    rows = [counted(stamps[0], 5), counted(stamps[1], 5, status="mismatch"), measured(stamps[2], 1)]
    assert verdicts([replace(each, sequence=n) for n, each in enumerate(rows, 1)]) == (["wrong"], 1)


def recorded(folder, rows, days_ahead=0):
    """Append them, and return all the rows."""
    for each in rows:
        with mock.patch("time.time", return_value=1_800_000_000 + days_ahead * 86400):
            results.append(folder, each)
    return read_results(folder)


@pytest.mark.parametrize("clocks", [(0, 400, 1), (400, 1, 2), (0, 2, 1), (0, 1, 2)])
@pytest.mark.parametrize("status", ["mismatch", "crashed"])
def test_a_failure_from_another_clone_stands_until_its_cell_runs_again(tmp_path, verdicts, clocks, status):
    one, two, both = (tmp_path / name for name in ("one", "two", "results"))
    recorded(one, [counted(0, 5), counted(1, 5, status=status), counted(2, 5)], clocks[0])
    shutil.copytree(one, two)
    merged = recorded(one, [counted(3, 5, status=status), counted(4, 5), counted(5, 5)], clocks[1])
    assert verdicts(merged) == (["same"], 0)
    merged += recorded(two, [counted(6, 5, status=status)], clocks[2])[3:]
    assert verdicts(merged) == (["wrong"], 1)
    assert verdicts(recorded(both, [counted(7, 5, status="skipped")])) == (["wrong"], 1)
    assert verdicts(recorded(both, [counted(8, 5)])) == (["same"], 0)


def test_a_failure_that_was_moved_to_another_file_can_be_fixed(tmp_path, verdicts):
    recorded(tmp_path / "results", [counted(0, 5), counted(1, 5, status="mismatch")])
    (tmp_path / "results" / "sum.csv").rename(tmp_path / "results" / "last-year.csv")
    assert verdicts(recorded(tmp_path / "results", [counted(2, 5)])[2:]) == (["same"], 0)


def test_rows_that_were_not_recorded_are_paired_by_cell():
    old = [counted(0, 100), measured(0, 1)]
    new = [measured(0, 1.04, binary_sha256="new"), counted(0, 90), counted(0, 1, variant="added")]
    comparisons = compare_rows(old, new)
    assert [each.verdict for each in comparisons] == ["inconclusive", "faster", "slower"]
    assert exit_status(comparisons) == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["gcc", "bultin"], "Did you mean builtin"),
        (["gcc", "host"], "gcc is a toolchain and host is a target"),
        (["gcc"], "Name a second"),
        (["20260101", "20260102"], "could be 2 runs"),
        (["--by", "commit", "gcc", "builtin"], "No result is of a commit called gcc"),
        (["-t", "hots"], "Did you mean host"),
        (["--results", "nowhere"], "no results"),
    ],
)
def test_bad_names(compare, args, message):
    with pytest.raises(UsageError, match=message):
        compare([measured(0, 1), counted(0.1, 1), counted(1, 1)], *args)


def test_an_unchecked_answer_is_no_success(verdicts):
    rows = [counted(night, 100, answer="unchecked", reference_sha256="") for night in range(2)]
    assert verdicts(rows) == (["same"], 4)


@pytest.mark.parametrize(("source", "status"), [('agree_with = "host"', 1), ('expected = "out.txt"', 0)])
def test_a_new_answer_from_a_reference_target_shows_in_its_followers(tmp_path, verdicts, source, status):
    rows = [counted(night, 100, reference_sha256=f"{night:064}") for night in nights(2)]
    assert report_on(tmp_path, rows, source + "\n").headline.tone == ("bad" if status else "good")
    assert verdicts(rows) == (["same"], status)


def test_a_sweep_is_one_table_in_order(compare):
    rows = [counted(night, 5, params=f"kib={kib} seed=1") for night in range(2) for kib in (16, 256, 4)]
    title, _, *lines = compare(rows).stdout.split("\n\n")[0].splitlines()
    assert title.startswith("sum (seed=1) on coco-sim")
    assert [line.split()[1] for line in lines] == ["kib=4", "kib=16", "kib=256"]


def test_a_copy_of_the_results_file_hides_no_slowdown(verdicts, tmp_path):
    rows = [counted(0, 100), counted(1, 200)]
    (write(tmp_path / "results", rows) / "sum.csv").rename(tmp_path / "results/sum (copy).csv")
    assert verdicts(rows) == (["slower"], 1)


def test_runs_of_other_binaries_are_not_pooled(verdicts):
    clean = [measured(night, 1.0, commit="a" * 40) for night in range(3)]
    dirty = [measured(night, 1.0, commit="a" * 40 + "-dirty") for night in range(3, 8)]
    slow = measured(8, 2.0, commit="a" * 40 + "-dirty", binary_sha256="d" * 64)
    assert verdicts([*clean, *dirty, slow], "aaaa", "aaaa-dirty") == (["slower"], 1)


@pytest.mark.parametrize("names", [[], ["a000"], ["a000", "a001"]])
@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"status": "mismatch"}, 1),
        ({"status": "unreachable"}, 3),
        ({"answer": "unchecked", "bit_exact": None, "reference_sha256": ""}, 4),
        ({"status": "skipped"}, 0),
    ],
)
def test_a_cell_with_no_earlier_row_still_counts(verdicts, names, fields, status):
    rows = [counted(0, 100), counted(1, 100), counted(1, 100, variant="new", **fields)]
    assert verdicts(rows, *names)[1] == status


def test_old_rows_do_not_pass_for_a_run_that_gave_none(verdicts):
    assert verdicts([counted(0, 100), counted(1, 100), counted(2, 100, status="skipped")])[1] == 3


def test_a_wrong_answer_on_the_first_side_fails_too(verdicts):
    right = [counted(0, 100, variant=name, params="n=1") for name in "ab"]
    other = [counted(0, 100, variant="a", status="mismatch"), counted(0, 100, variant="b")]
    assert verdicts([*right, *other], "a", "b")[1] == 1


def test_a_run_that_stopped_before_its_rows_is_no_success(compare, tmp_path):
    adder_lab(tmp_path)
    machine = load_lab().driver("coco-sim").machine
    rows = [counted(night, 100, benchmark="demo", variant="asm", machine=machine) for night in range(2)]
    assert compare(rows).exit_code == 0
    with pytest.raises(OSError, match="full"), stopped.noting(load_lab(), lambda: [rows[0].key]):
        raise OSError("full")
    done = compare(rows)
    assert (done.exit_code, "The latest run of demo stopped" in done.stdout) == (2, True)


def test_a_reference_that_nothing_was_compared_with_is_no_pass(verdicts):
    lone = [counted(night, 100, answer="reference", bit_exact=None) for night in (0, 1)]
    assert verdicts(lone) == (["same"], 4)
    assert verdicts([*lone, measured(1, 1.0)], "-t", "coco-sim") == (["same"], 0)


def test_nor_is_one_that_was_compared_only_before_its_answer_changed(verdicts):
    lone = [counted(night, 100, answer="reference", bit_exact=None) for night in (1, 2)]
    assert verdicts([measured(0, 1.0, reference_sha256="d" * 64), *lone], "-t", "coco-sim") == (["same"], 4)


@pytest.mark.parametrize(("once_together", "verdict"), [(False, "inconclusive"), (True, "faster")])
def test_variants_with_different_right_answers_must_have_run_together(verdicts, once_together, verdict):
    fast = {"variant": "fast", "reference_sha256": "d" * 64}
    rows = [counted(0, 100), *[counted(0, 5, **fast)] * once_together, counted(1, 5, **fast)]
    assert verdicts(rows, "plain", "fast")[0] == [verdict]


@pytest.mark.parametrize(
    ("edit", "verdict"), [("print(42)", "same"), ("print(42); cycles = 9", "inconclusive")]
)
def test_an_edit_between_two_runs_is_not_credited_to_the_target(tmp_path, monkeypatch, edit, verdict):
    own = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(42)", {"out": "42\n"})
    monkeypatch.chdir(tmp_path)
    execute(own, plan(own, Selection(targets=["one"])))
    (tmp_path / "benchmarks/demo/main.py").write_text(edit)
    execute(own, plan(own, Selection(targets=["two"])))
    (pair,) = json.loads(CliRunner().invoke(command, ["one", "two", "--json"]).stdout)
    assert pair["verdict"] == verdict


@pytest.mark.parametrize(("commit", "verdict"), [("a" * 40, "faster"), ("b" * 40, "inconclusive")])
def test_nor_is_one_since_a_row_that_has_no_hash_of_its_sources(verdicts, commit, verdict):
    old = counted(0, 100, commit="a" * 40)
    new = counted(1, 50, toolchain="lwasm", commit=commit, sources_sha256="5" * 64)
    assert verdicts([old, new], "builtin", "lwasm")[0] == [verdict]


def test_a_trial_with_set_hides_no_slowdown_of_the_labs_own_cell(tmp_path, monkeypatch):
    own = python_lab(tmp_path, monkeypatch, 'expected = "out"\nparams.n = 1', "", {"out": "42\n"})
    monkeypatch.chdir(tmp_path)
    for cycles, settings in [("N", []), ("9 * N", []), ("9 * N", ["n=2"])]:
        (tmp_path / "benchmarks/demo/main.py").write_text(f"print(42); cycles = {cycles}")
        execute(own, plan(own, Selection(settings=settings)))
    assert CliRunner().invoke(command).exit_code == 1


def test_a_wrong_answer_counts_though_it_has_nothing_to_be_set_against(verdicts):
    wrong = counted(0, 9, variant="tuned", status="mismatch")
    rows = [counted(0, 9), wrong, counted(1, 9), counted(1, 9, toolchain="lwasm")]
    assert verdicts(rows, wrong.commit) == (["same", "wrong"], 1)
    assert verdicts(rows, "builtin", "lwasm") == (["same", "wrong"], 1)


@pytest.mark.parametrize("again", [1, 2, 3])
def test_measuring_a_noisy_slowdown_again_does_not_make_it_the_same(verdicts, again):
    rows = [measured(night, 1) for night in range(3)]
    rows += [measured(3 + run / 100, 1.15, binary_sha256="new") for run in range(1 + again)]
    assert verdicts(rows) == (["slower"], 1)
    assert verdicts([*rows, measured(4, 1.15, binary_sha256="new")]) == (["same"], 0)


@pytest.mark.parametrize(("cycles", "trend"), [(10, ""), (100, ""), (200, "slower")])
def test_a_new_job_is_never_faster_or_the_same_in_the_report_either(tmp_path, cycles, trend):
    first, second = nights(2)
    rows = [counted(first, 100, workload_sha256="1" * 64)]
    rows += [counted(second, cycles, workload_sha256="2" * 64, output_sha256="d" * 64)]
    report = report_on(tmp_path, rows)
    assert (report.state.cells[0].trend, [each.kind for each in report.events]) == (
        trend,
        [trend or "changed"],
    )


def test_nor_are_runs_of_a_smaller_job_pooled(verdicts):
    small = {"commit": "b" * 40, "workload_sha256": "2" * 64}
    rows = [measured(0, 1, commit="a" * 40), measured(1, 0.1, **small), measured(2, 0.1, **small)]
    assert verdicts([*rows, measured(3, 2, commit="b" * 40)], "aaaa", "bbbb") == (["slower"], 1)


def test_a_run_by_hand_that_stopped_is_no_success_either(compare, tmp_path):
    adder_lab(tmp_path)
    where = {"target": "coco3-sim", "machine": load_lab().driver("coco3-sim").machine}
    rows = [counted(night, 100, benchmark="demo", variant="asm", **where) for night in range(2)]
    assert compare(rows).exit_code == 0
    with pytest.raises(OSError, match="full"), stopped.noting(load_lab(), lambda: [rows[0].key]):
        raise OSError("full")
    assert compare(rows).exit_code == 2
