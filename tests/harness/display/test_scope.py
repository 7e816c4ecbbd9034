"""The verdict is of what the lab is set to run today. It is green only if all of that ran and was right."""

import random
from dataclasses import replace
from itertools import product

import pytest

from retrobench.harness.analysis import stopped
from retrobench.harness.config.lab import load_lab
from retrobench.harness.display.dashboard import refresh, write_dashboard
from retrobench.harness.display.report.model import build
from retrobench.harness.results import frame
from tests.support import histories
from tests.support.histories import row
from tests.support.labs import ADDER, adder_lab, make_lab, wait_until, write
from tests.support.reports import TONIGHT, lab_for, nights, page_of, report_on, wrong
from tests.support.tools import lab

OBSIDIAN = {"target": "obsidian", "machine": "obsidian", "toolchain": "xlc"}
GREEN = "Every answer is right"
REFERENCE = """
from retrobench import Workload
def prepare(params, variant):
    return Workload(input=bytes([2, 3]), expected=bytes([5]))
"""
DEMO = {
    "bench.toml": 'reference = "reference.py"\n[variants.asm]\nsources = ["add.asm"]\n',
    "reference.py": REFERENCE,
    "add.asm": ADDER,
}


def headline_of(folder):
    return page_of(folder).partition("<title>")[2].partition(" · ")[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "command"), [("reference.py", "nightly"), ("bench.toml", "nightly"), ("reference.py", "run")]
)
def test_a_broken_benchmark_did_not_run_and_the_page_says_why(tmp_path, file, command):
    make_lab(tmp_path, DEMO, "[targets.coco-sim]")
    assert (lab(command, cwd=tmp_path).returncode, headline_of(tmp_path)) == (0, GREEN)

    write(tmp_path / "benchmarks/demo", {file: "oops ="})
    assert (lab(command, cwd=tmp_path).returncode, headline_of(tmp_path)) == (2, "demo did not run")
    report = write_dashboard(load_lab(tmp_path / "lab.toml"))
    assert (report.headline.tone, file in report.notices[0].text) == ("bad", True)

    write(tmp_path / "benchmarks/demo", DEMO)
    assert (lab("run", cwd=tmp_path).returncode, headline_of(tmp_path)) == (0, GREEN)


@pytest.mark.slow
def test_a_run_leaves_the_page_current(tmp_path):
    lab("run", cwd=adder_lab(tmp_path))
    assert headline_of(tmp_path) == GREEN
    write(tmp_path, {"benchmarks/demo/add.asm": ADDER.replace("adda", "suba")})
    assert (lab("run", cwd=tmp_path).returncode, headline_of(tmp_path)) == (1, "1 wrong answer")


def test_a_compiler_that_used_to_run_shows_as_skipped(tmp_path):
    gone = row(TONIGHT, toolchain="clang", status="skipped", detail="clang is not installed.")
    report = report_on(tmp_path, [row(TONIGHT - 1, toolchain="clang"), row(TONIGHT), gone])
    assert (report.headline.words, report.notices[0].text) == ("1 skipped cell", gone.detail)
    assert sorted(cell.answer for cell in report.state.cells) == ["bit-exact", "skipped"]


@pytest.mark.parametrize(
    ("table", "tone"),
    [("", "good"), ("[targets.host]", "good"), ('[targets.host]\ntoolchains = ["gcc", "clang"]', "warn")],
)
def test_a_cell_that_was_only_ever_skipped_matters_if_the_lab_names_it(tmp_path, table, tone):
    bench = 'expected = "a.c"\n[variants.plain]\nsources = ["a.c"]\ntargets = ["host"]'
    make_lab(tmp_path, {"bench.toml": bench, "a.c": ""}, table)
    rows = [
        row(TONIGHT, benchmark="demo"),
        row(TONIGHT, benchmark="demo", toolchain="clang", status="skipped"),
    ]
    assert build(load_lab(tmp_path / "lab.toml"), frame.of(rows)).headline.tone == tone


def test_a_cell_that_has_never_run_is_no_pass(tmp_path):
    report = report_on(tmp_path, [row(TONIGHT)], set_to_run=[row(), row(variant="tuned")])
    assert (report.headline.tone, report.headline.words) == ("warn", "1 cell not run yet")


def test_a_wrong_answer_stays_red_while_other_cells_run(tmp_path):
    rows = [wrong(TONIGHT - 9, variant="tuned"), *(row(night) for night in nights(5))]
    assert report_on(tmp_path, rows).headline.words.startswith("1 wrong answer")


@pytest.mark.parametrize(
    "removed", [OBSIDIAN, {"variant": "tuned"}, {"toolchain": "clang"}, {"benchmark": "old"}]
)
@pytest.mark.parametrize("ago", [0, 90])
def test_what_has_left_the_lab_leaves_the_verdict(tmp_path, removed, ago):
    report = report_on(tmp_path, [row(TONIGHT), wrong(TONIGHT - ago, **removed)], set_to_run=[row()])
    assert (report.headline.words, report.notices) == (GREEN, [])
    assert report.headline.detail == "Left out: 1 failed cell that the lab is not set to run."


def test_a_built_in_target_counts_only_until_the_labs_own_cells_run(tmp_path):
    own = row(TONIGHT - 1, benchmark="demo", variant="c", toolchain="gcc")
    by_hand = wrong(TONIGHT, benchmark="demo", variant="c", target="qemu-604e", toolchain="ppc-gcc")
    bench = 'expected = "a.c"\n[variants.c]\nsources = ["a.c"]'
    make_lab(tmp_path, {"bench.toml": bench, "a.c": ""}, '[targets.host]\ntoolchains = ["gcc"]')
    the_lab = load_lab(tmp_path / "lab.toml")
    by_hand = replace(by_hand, machine=the_lab.driver("qemu-604e").machine)
    together = replace(by_hand, run_id=own.run_id)
    tones = [
        build(the_lab, frame.of(rows)).headline.tone
        for rows in ([own, by_hand], [by_hand, own], [own, together])
    ]
    assert tones == ["bad", "good", "good"]

    the_lab.results.mkdir()
    with stopped.noting(the_lab, lambda: [own.key, together.key]):  # as `lab run -t host -t qemu-604e` does
        pass
    assert build(the_lab, frame.of([own, together])).headline.tone == "bad"


def test_a_trial_counts_until_its_cell_runs_as_the_lab_sets_it(tmp_path):
    rows = [row(TONIGHT - 1), wrong(TONIGHT - 0.5, params="size=0"), row(TONIGHT - 0.4, params="size=5")]
    assert report_on(tmp_path, rows).headline.tone == "bad"
    assert report_on(tmp_path, [*rows, row(TONIGHT)]).headline.tone == "good"


@pytest.mark.parametrize("stamps", [(900, 0, 0), (0, -9000, 0), (0, 0, 9000), (0, -1, -2)])
def test_no_clock_hides_a_mismatch(tmp_path, stamps):
    first, second, third = (TONIGHT + each for each in stamps)
    rows = [row(first, sequence=1), wrong(second, sequence=2), row(third, variant="tuned", sequence=3)]
    assert report_on(tmp_path, rows).headline.words.startswith("1 wrong answer")


def test_unreadable_results_do_not_leave_a_green_page(tmp_path):
    report_on(tmp_path, [row(TONIGHT)])
    write(tmp_path / "results", {"other.csv": "junk\n"})
    with pytest.raises(Exception, match=r"other\.csv"):
        report_on(tmp_path, [row(TONIGHT)])
    assert (headline_of(tmp_path), "other.csv" in page_of(tmp_path)) == ("the report did not run", True)


def test_another_labs_results_are_judged_by_their_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    histories.write(tmp_path / "results", [row(TONIGHT), wrong(TONIGHT, variant="tuned")])
    assert write_dashboard(load_lab()).headline.words == "1 wrong answer"


def random_history(rng, cells):
    """Mostly passes, in runs of some of the cells, by a clock that is sometimes wrong."""
    outcomes = [
        {"status": each, "answer": None} for each in ("mismatch", "crashed", "skipped", "unreachable")
    ]
    outcomes += [{"answer": "unchecked"}, {"answer": "reference"}]
    rows, runs = [], rng.randint(1, 5)
    for run in range(runs):
        night = TONIGHT - rng.choice([0, 0, 0, 0, 0, 0, runs - run, 400, -400])
        params = rng.choice(["default"] * 5 + ["size=1"])
        for cell in cells if rng.random() < 0.6 else rng.sample(cells, 2):
            outcome = rng.choice(outcomes) if rng.random() < 0.15 else {}
            rows.append(row(night, run_id=str(run), params=params, **cell | outcome))
    return rows


@pytest.mark.slow
def test_a_green_verdict_always_meets_the_rule(tmp_path):
    cells = [{"variant": name} | where for name, where in product(("plain", "tuned"), ({}, OBSIDIAN))]
    rng, greens = random.Random(17), 0
    for number, chosen in enumerate([cells, cells[:2], cells[::2], cells[:1]]):
        set_to_run = [row(**cell) for cell in chosen]
        the_lab = lab_for(tmp_path / str(number), set_to_run)
        for _ in range(40):
            rows = random_history(rng, cells)
            if build(the_lab, frame.of(rows)).headline.tone != "good":
                continue
            greens += 1
            latest = {each.key: each for each in rows}
            own = [latest[each.key] for each in set_to_run]
            assert {each.answer for each in own} in ({"bit-exact"}, {"bit-exact", "reference"})
            assert min(each.started_at for each in own) > row(TONIGHT - 300).started_at
            for each in rows:  # nor did the latest run meet a fault in any trial of them
                if each.run_id == rows[-1].run_id and each.key._replace(params="default") in (
                    o.key for o in own
                ):
                    assert each.status in ("ok", "skipped")
    assert 30 < greens < 130


@pytest.mark.slow
def test_a_long_history_gets_its_page_after_the_run_has_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(refresh, "MOST_BYTES", 0)
    the_lab = report_on(tmp_path, [row(TONIGHT - 1)]).lab
    with refresh.keeping_dashboard_current(the_lab) as attempt:
        attempt.rows = [wrong(TONIGHT)]
        histories.write(the_lab.results, attempt.rows)
    assert headline_of(tmp_path) in ("The latest run: 1 mismatch", "1 wrong answer")
    wait_until(lambda: headline_of(tmp_path) == "1 wrong answer")


def test_a_benchmark_that_names_an_unknown_target_did_not_run(tmp_path):
    report = report_on(tmp_path, [row(TONIGHT)], 'agree_with = "hots"\n')
    assert (report.headline.words, "Did you mean host" in report.notices[0].text) == ("sum did not run", True)


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "nightly"])
@pytest.mark.parametrize("stop", ["SIGTERM", "SIGKILL"])
def test_older_rows_do_not_pass_for_a_run_that_was_cut_short(tmp_path, command, stop):
    make_lab(tmp_path, DEMO, "[targets.coco-sim]")
    assert [lab("run", cwd=tmp_path).returncode for _ in range(2)] == [0, 0]
    stopping = f"import os, signal, time\nos.kill(os.getpid(), signal.{stop})\ntime.sleep(60)"
    write(tmp_path, {"benchmarks/demo/reference.py": stopping})
    assert lab(command, cwd=tmp_path).returncode in (130, -9)
    assert headline_of(tmp_path) == ("A run has not finished" if stop == "SIGKILL" else "1 cell not run yet")
    assert GREEN not in page_of(tmp_path)
    assert "has not finished" in lab("report", cwd=tmp_path).stdout
    assert lab("compare", cwd=tmp_path).returncode == 2
    write(tmp_path, {"benchmarks/demo/reference.py": REFERENCE})
    assert [lab(each, cwd=tmp_path).returncode for each in ("run", "compare")] == [0, 0]
    assert headline_of(tmp_path) == GREEN
