"""The night's decisions, with made-up measurements in place of a machine."""

import json
import os
import random
from xml.etree import ElementTree

import pytest
from click.testing import CliRunner

from retrobench.harness import results
from retrobench.harness.cli.nightly import command
from retrobench.harness.config.lab import load_lab
from retrobench.harness.nightly import runner
from retrobench.harness.results import read_results
from retrobench.harness.system import cache
from tests.support import histories
from tests.support.labs import adder_lab, write
from tests.support.python_target import LAB, python_lab
from tests.support.repositories import commit

CELL = {"benchmark": "demo", "variant": "asm", "target": "coco-sim", "toolchain": "builtin"}


class Nights:
    """Call it with what each of a night's measurements gives: seconds, cycles or a status."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self.results, self.capsys = folder, folder / "results", capsys
        self.day = 0
        self.configure()
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        monkeypatch.setattr(runner, "execute", self.execute)

    def configure(self, more=""):
        adder_lab(self.folder, f"[targets.coco-sim]\n[nightly]\nrecheck_after = [0, 0, 0]\n{more}")

    def past(self, count):
        rng, self.day = random.Random(3), count
        histories.write(self.results, [self.row(day, rng.gauss(1, 0.02)) for day in range(count)])

    def row(self, day, outcome, **fields):
        if isinstance(outcome, str):
            return histories.row(day, status=outcome, detail="the <cause>\x1b", **CELL | fields)
        make = histories.counted if isinstance(outcome, int) else histories.measured
        return make(day, outcome, machine="kootenai", **CELL | fields)

    def by_day(self, outcome, **fields):
        self.day += 0.1
        results.append(self.results, self.row(self.day, outcome, **fields))

    def execute(self, lab, cells, run, watcher):
        self.day += 0.001
        row = self.row(self.day, self.outcomes.pop(0), run_id=run.id, **self.fields)
        results.append(lab.results, row)
        watcher.finished(cells[0], row)

    def __call__(self, *outcomes, **fields):
        self.outcomes, self.fields, self.day = list(outcomes), fields, self.day + 1
        status = runner.NightlyRun(load_lab(self.folder / "lab.toml")).run(self.results / "junit.xml")
        assert not self.outcomes, "it measured fewer times than expected"
        return status, self.capsys.readouterr().out


@pytest.fixture
def nights(tmp_path, monkeypatch, capsys):
    return Nights(tmp_path, monkeypatch, capsys)


def test_a_regression_is_measured_again_and_reported_once(nights):
    nights.past(30)
    assert nights(1.0) == (0, "")
    status, said = nights(1.2, 1.2, binary_sha256="new", flags="gcc -O0")
    assert status == 1
    for words in ("SLOWER: demo/asm on coco-sim", "to gcc -O0", "lab bisect demo -v asm", "--good a01f"):
        assert words in said
    assert nights(1.2) == (0, "")


def test_a_suspect_that_does_not_repeat_is_no_alert(nights):
    nights.past(30)
    assert nights(1.5, 1.0) == (0, "")
    assert nights(1.5, 1.5, 1.0) == (0, "")


def test_drift_is_reported(nights):
    nights.past(60)
    for day in range(14):
        nights.by_day(1.03 + day / 1000, binary_sha256="new")
    judged = {"demo asm default coco-sim kootenai builtin": read_results(nights.results)[59].sequence}
    write(nights.results, {".nightly.json": json.dumps({"judged_until": judged})})
    assert "gradually" in nights(1.04, binary_sha256="new")[1]


def test_a_regression_first_measured_by_day_is_still_reported(nights):
    assert nights(100) == (0, "")
    nights.by_day(101)
    assert "+1 cycle, 1% slower: 100 cycles to 101 cycles" in nights(101)[1]


def test_deleting_old_rows_hides_no_regression(nights):
    assert [nights(100) for _ in range(4)] == [(0, "")] * 4
    header, *rows = (nights.results / "demo.csv").read_text().splitlines(keepends=True)
    write(nights.results, {"demo.csv": header + rows[-1]})
    nights.by_day(101)
    assert "100 cycles to 101 cycles" in nights(101)[1]
    assert nights(101) == (0, "")


def test_the_bundled_benchmarks_do_not_pass_for_lost_ones(nights, monkeypatch):
    assert nights("mismatch")[0] == 1
    (nights.folder / "benchmarks/demo/bench.toml").unlink()
    monkeypatch.setattr(runner.NightlyRun, "_measure", lambda _: None)
    status, said = nights()
    assert (status, "no longer holds demo" in said) == (2, True)


def test_a_failed_notify_is_in_the_junit_file(nights):
    nights.configure('notify = "false"')
    nights("mismatch")
    assert "notify" in ElementTree.parse(nights.results / "junit.xml").find(".//error").text


def test_a_gain_and_an_experiment_that_was_undone_are_no_alert(nights):
    assert [nights(100), nights(90)] == [(0, "")] * 2
    nights.by_day(50)
    assert nights(90) == (0, "")


def test_the_first_night_does_not_dig_up_old_steps(nights):
    nights.by_day(100)
    nights.by_day(200)
    assert nights(200) == (0, "")


def test_a_wrong_answer_is_reported_every_night(nights):
    for _ in range(2):
        status, said = nights("mismatch")
        assert (status, "WRONG ANSWER: demo/asm" in said) == (1, True)


@pytest.mark.parametrize("state", ["unreachable", "skipped"])
def test_a_machine_that_is_off_is_reported_once_each_time(nights, state):
    reported = [nights(outcome) for outcome in (100, state, state, 100, state)]
    assert [(code, bool(said)) for code, said in reported] == [
        (0, False),
        (3, True),
        (3, False),
        (0, False),
        (3, True),
    ]


def test_a_night_with_nothing_but_skips_is_no_success(nights):
    status, said = nights("skipped")
    assert (status, "SKIPPED: coco-sim" in said) == (3, True)


def test_a_night_that_is_cut_short_leaves_no_passes_in_junit(nights, monkeypatch):
    nights(100)
    monkeypatch.setattr(runner, "execute", lambda *_: exit())
    with pytest.raises(SystemExit):
        nights()
    (case,) = ElementTree.parse(nights.results / "junit.xml").iter("testcase")
    assert case.find("error") is not None


def test_a_new_unit_is_no_change_of_speed(nights):
    assert [nights(100, unit="pixel"), nights(9000, unit="frame")] == [(0, "")] * 2


def test_notify_gets_the_alerts_and_nothing_else(nights):
    nights.configure('notify = "cat >> mail"')
    nights(100)
    assert not (nights.folder / "mail").exists()
    assert nights(101)[1] == (nights.folder / "mail").read_text()


def test_alerts_that_notify_could_not_deliver_are_reported_again(nights):
    nights.configure('notify = "echo no route; exit 7"')
    nights(100)
    assert "notify command ended with status 7" in nights(101)[1]
    nights.configure('notify = "true"')
    assert ["SLOWER" in nights(101)[1] for _ in range(2)] == [True, False]


@pytest.mark.parametrize(
    ("outcome", "count"),
    [(101, "failures"), ("mismatch", "failures"), ("crashed", "errors"), ("skipped", "skipped")],
)
def test_junit(nights, outcome, count):
    nights(100)
    nights(outcome)
    [suite] = ElementTree.parse(nights.results / "junit.xml").getroot()
    assert {name for name, value in suite.attrib.items() if value == "1"} == {"tests", count}


def test_only_the_labs_own_old_files_are_pruned(nights):
    cell = {"picture.ppm": "", ".kept": "picture.ppm\n"}
    runs = ("old", "annotated", "latest", "young")
    files = {f"artifacts/{run}/cell/{name}": text for run in runs for name, text in cell.items()}
    mine = ["artifacts/annotated/cell/notes.txt", "artifacts/release/rom.bin", "artifacts/mine/cell/log.txt"]
    write(nights.results, files | dict.fromkeys(mine, ""))
    write(nights.folder, {"outside/cell/log.txt": ""})
    (nights.results / "artifacts/link").symlink_to(nights.folder / "outside")
    build = cache.cached(["old"], lambda folder: None)
    for folder in (*nights.results.glob("artifacts/[!y]*"), build):
        os.utime(folder, (0, 0))
    for run in ("old", "annotated", "young", "link"):
        nights.by_day(100, artifacts=f"artifacts/{run}/cell")
    nights.by_day(100, artifacts="artifacts/latest/cell", params="other=1")
    nights(100)
    left = {str(each.relative_to(nights.results)) for each in nights.results.glob("artifacts/*/**/[!.]*.*")}
    assert left - {"artifacts/link/cell/log.txt"} == {
        *mine,
        *(f"artifacts/{run}/cell/picture.ppm" for run in runs[2:]),
    }
    assert (nights.folder / "outside/cell/log.txt").exists()
    assert not (nights.results / "artifacts/old").exists()
    assert (build.exists(), len(read_results(nights.results))) == (False, 6)


@pytest.mark.parametrize("answer", ["unchecked", "reference"])
def test_an_answer_that_was_not_compared_is_no_pass_in_junit(nights, answer):
    nights(100, answer=answer)
    assert ElementTree.parse(nights.results / "junit.xml").find(".//skipped").get("type") == answer


def test_a_reference_whose_answer_changes_is_reported_once(nights):
    said = [nights(100, answer="reference", output_sha256=each * 64) for each in "aabb"]
    assert [(status, "NEW ANSWER" in text) for status, text in said] == [(4, 0), (4, 0), (1, 1), (4, 0)]
    assert ["UNCHECKED" in text for _, text in said] == [True, False, False, False]


def test_a_new_emulator_is_no_regression(nights):
    assert [nights(100, emulator="old"), nights(150, emulator="new")] == [(0, "")] * 2
    assert nights(151, emulator="new")[0] == 1


def test_a_damaged_file_does_not_hide_a_wrong_answer(nights):
    write(nights.results, {"other.csv": "junk\n"})
    status, said = nights("mismatch")
    assert (status, "WRONG ANSWER" in said, "other.csv, line 1" in said) == (1, True, True)


def test_a_bug_in_the_dashboard_does_not_hide_a_regression(nights, monkeypatch):
    nights(100)
    monkeypatch.setattr(runner, "write_dashboard", lambda lab: 1 / 0)
    status, said = nights(101)
    assert (status, "SLOWER" in said, "ZeroDivisionError" in said) == (1, True, True)


def test_an_unchecked_answer_is_reported_once_and_never_exits_0(nights):
    said = [nights(100, answer="unchecked", reference_sha256="") for _ in range(2)]
    assert [(status, "UNCHECKED" in text) for status, text in said] == [(4, True), (4, False)]


def test_a_lab_that_stops_loading_withdraws_the_last_nights_passes(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.environ["PATH"])
    folder = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(42)", {"out": "42\n"}).folder
    write(folder, {"lab.toml": f'results = "kept"\n{LAB}'})
    arguments = ["--lab", str(folder / "lab.toml")]
    assert CliRunner().invoke(command, arguments).exit_code == 0
    write(folder, {"lab.toml": "bad"})
    assert CliRunner().invoke(command, arguments).exit_code
    suite = ElementTree.parse(folder / "kept/junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("errors")) == ("1", "1")
    assert "could not start" in (folder / "kept/index.html").read_text()


def test_a_night_with_no_record_reports_the_days_slowdown(nights):
    nights.by_day(100)
    nights.by_day(200)
    nights.day -= 0.5
    assert nights(200)[0] == 1
    (nights.results / ".nightly.json").unlink()
    assert nights(200) == (0, "")


def test_a_recheck_names_the_commit_that_its_cells_came_from(nights):
    first = commit(nights.folder, "Start")
    night = runner.NightlyRun(load_lab(nights.folder / "lab.toml"))
    night._start_run()
    commit(nights.folder, "Pulled meanwhile")
    assert night._start_run().checkout.head == first


def test_a_lab_that_does_not_load_leaves_the_users_own_page_alone(nights):
    write(nights.folder, {"lab.toml": "bad", "results/index.html": "mine"})
    assert CliRunner().invoke(command, ["--lab", str(nights.folder / "lab.toml")]).exit_code
    assert (nights.results / "index.html").read_text() == "mine"


def test_a_new_answer_that_came_with_a_mismatch_is_reported_once_that_is_fixed(nights):
    bench = 'agree_with = "coco-sim"\n[variants.asm]\nsources = ["add.asm"]\n'
    write(nights.folder, {"benchmarks/demo/bench.toml": bench})
    assert [nights(100)[0], nights("mismatch", reference_sha256="d" * 64)[0]] == [0, 1]
    assert "NEW ANSWER" in nights(100, reference_sha256="d" * 64)[1]


@pytest.mark.parametrize("option", ["--junit", "--results"])
def test_a_night_by_hand_elsewhere_does_not_keep_the_usual_passes_standing(nights, option):
    def night(*args):
        nights.outcomes, nights.fields = [100], {}
        return CliRunner().invoke(command, ["--lab", str(nights.folder / "lab.toml"), *args]).exit_code

    assert [night(), night(option, str(nights.folder / "elsewhere"))] == [0, 0]
    write(nights.folder, {"lab.toml": "["})
    assert night() != 0
    assert "does not load" in (nights.results / "junit.xml").read_text()


def test_a_first_nights_alert_that_notify_could_not_deliver_is_reported_again(nights):
    nights.by_day(100)
    nights.configure('notify = "false"')
    assert "SLOWER" in nights(101)[1]
    nights.configure('notify = "true"')
    assert ["SLOWER" in nights(101)[1] for _ in range(2)] == [True, False]


@pytest.mark.parametrize("keeps_record", [True, False])
def test_a_new_answer_is_reported_once_though_each_night_has_a_new_machine(nights, keeps_record):
    said = []
    for number, answer in enumerate("aabbb"):
        said.append(nights(100, answer="reference", output_sha256=answer * 64, target=f"runner-{number}")[1])
        if not keeps_record:
            (nights.results / ".nightly.json").unlink()
    assert ["NEW ANSWER" in text for text in said] == [False, False, True, False, False]
    assert "lab bisect demo" in said[2]


def test_a_new_answer_that_another_cell_gave_by_day_is_reported(nights):
    old, new = ({"answer": "reference", "output_sha256": each * 64} for each in "ab")
    nights(100, **old)
    nights.by_day(100, toolchain="spare", **new)
    nights.day += 3
    assert ["NEW ANSWER" in nights(100, variant="renamed", **new)[1] for _ in range(2)] == [True, False]
