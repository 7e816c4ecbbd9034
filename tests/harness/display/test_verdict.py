"""What the report says of right, wrong, slower and silent."""

import pytest

from retrobench.harness.display.report.sections import speed_up
from retrobench.harness.display.report.verdict import machine_states
from tests.support.histories import counted, measured, row
from tests.support.reports import TONIGHT, nights, report_on, wrong
from tests.support.repositories import commit, git

OBSIDIAN = {"target": "obsidian", "machine": "obsidian", "toolchain": "xlc"}


def said(report):
    return [each.words for each in (report.headline, *report.answers.values())]


def steady(count=5, **fields):
    return [measured(night, 0.1, **fields) for night in nights(count)]


def test_no_rows(tmp_path):
    assert said(report_on(tmp_path, [], set_to_run=steady())) == ["No results yet"]


def test_one_run_is_too_early_to_compare(tmp_path):
    assert said(report_on(tmp_path, steady(1))) == [
        "Every answer is right",
        "Yes",
        "Too early to say",
        "None to blame",
    ]


def test_a_quiet_lab_has_no_notices(tmp_path):
    report = report_on(tmp_path, steady())
    assert (said(report), report.notices) == (["Every answer is right", "Yes", "No", "None to blame"], [])


def test_one_more_cycle_is_traced_to_its_commit(tmp_path):
    good, bad = commit(tmp_path, "Start"), commit(tmp_path, "Add a NOP")
    report = report_on(
        tmp_path, [counted(TONIGHT - 1, 1000, commit=good), counted(TONIGHT, 1002, commit=bad)]
    )
    assert said(report) == ["1 slowdown", "Yes", "Yes", bad[:10]]
    assert (report.notices[0].commits, report.notices[0].next_step) == ((f"{bad[:10]} Add a NOP",), "")


def test_several_commits_are_all_suspects(tmp_path):
    good, *_, bad = (commit(tmp_path, f"Change {number}") for number in range(8))
    report = report_on(
        tmp_path, [counted(TONIGHT - 1, 1000, commit=good), counted(TONIGHT, 1002, commit=bad)]
    )
    assert said(report)[-1] == f"{good[:10]}..{bad[:10]}"
    assert report.notices[0].listed_commits[-1] == "and 2 more"
    assert f"--good {good[:10]} --bad {bad[:10]}" in report.notices[0].next_step


@pytest.mark.parametrize(
    ("old", "new", "words", "detail"),
    [
        ("a" * 40, "a" * 40, "No new commit", "the compiler and the machine"),
        ("a" * 40, "a" * 40 + "-dirty", "No new commit", "uncommitted edits"),
        ("a" * 40, "b" * 40, "aaaaaaaaaa..bbbbbbbbbb", "in this range"),
        ("", "", "Not known", "no earlier good run"),
    ],
)
def test_a_commit_is_not_named_without_grounds(tmp_path, old, new, words, detail):
    report = report_on(tmp_path, [counted(TONIGHT - 1, 1000, commit=old), counted(TONIGHT, 1002, commit=new)])
    *_, reply = report.answers.values()
    assert reply.words == words
    assert detail in reply.detail


def test_one_slow_run_is_shown_but_raises_no_alarm(tmp_path):
    report = report_on(tmp_path, [*steady(20)[:-1], measured(TONIGHT, 0.13)])
    assert said(report)[:3] == ["Every answer is right", "Yes", "Nothing certain"]
    assert "Looks 30% slower" in report.notices[0].text


@pytest.mark.parametrize(("ago", "tone"), [(0, "bad"), (3, "warn"), (10, "good")])
def test_a_slowdown_becomes_the_new_level_after_a_week(tmp_path, ago, tone):
    rows = [counted(night, 1000 + (night >= TONIGHT - ago)) for night in nights(20)]
    assert report_on(tmp_path, rows).headline.tone == tone


def test_a_wrong_answer_is_dated_from_its_first_night(tmp_path):
    rows = [measured(TONIGHT - 3, 0.1), *(wrong(night, flags="gcc -O3") for night in nights(3))]
    report = report_on(tmp_path, rows)
    (notice,) = report.notices
    assert said(report)[:2] == ["1 wrong answer", "No"]
    assert (notice.first.span.good, notice.first.span.bad, notice.date) == (
        rows[0].commit,
        rows[1].commit,
        rows[1].started_at[:10],
    )
    assert notice.notes[1] == "The flags changed from gcc -O2 to gcc -O3."


def test_a_fault_that_came_and_went_is_listed(tmp_path):
    report = report_on(tmp_path, [*steady(), wrong(TONIGHT - 1.5)])
    assert (report.headline.tone, [each.kind for each in report.notices]) == ("good", ["fixed"])


def test_one_cause_in_many_cells_is_said_once(tmp_path):
    rows = [row(TONIGHT, variant=name, status="build-failed", detail="no stdio.h") for name in "abc"]
    report = report_on(tmp_path, rows)
    assert report.headline.words == "3 failed cells"
    assert [each.subject for each in report.notices] == ["sum/a on host (gcc) and 2 more cells"]
    assert machine_states(report.state.machines[0], report.events) == ["failed"]  # it gave no wrong answer


def test_a_new_compiler_is_listed(tmp_path):
    report = report_on(tmp_path, [*steady()[:-1], measured(TONIGHT, 0.1, compiler_version="gcc 13")])
    assert [each.text for each in report.notices] == ["The compiler changed from gcc 12.2.0 to gcc 13."]


def test_a_silent_machine_is_stale(tmp_path):
    report = report_on(tmp_path, steady() + [measured(night, 1, **OBSIDIAN) for night in nights(5, ago=4)])
    assert said(report)[:2] == ["1 stale cell", "Not all answered"]
    assert [machine_states(each, report.events) for each in report.state.machines] == [["right"], ["stale"]]


def test_a_machine_is_unreachable_until_it_answers(tmp_path):
    off = row(TONIGHT - 0.5, status="unreachable", **OBSIDIAN)
    assert said(report_on(tmp_path, [off]))[:2] == ["1 unreachable machine", "Not all answered"]
    assert report_on(tmp_path, [off, measured(TONIGHT, 1, **OBSIDIAN)]).headline.tone == "good"


def test_an_old_experiment_does_not_colour_the_verdict(tmp_path):
    report = report_on(tmp_path, [*steady(), wrong(TONIGHT - 30, params="size=1")])
    assert report.headline.tone == "good"
    assert [cell.row.params for cell in report.sections[0].retired] == ["size=1"]


def test_a_wrong_answer_is_never_ranked_nor_a_baseline(tmp_path):
    fast_but_wrong = measured(TONIGHT, 0.001, status="mismatch", bit_exact=False)
    rows = [fast_but_wrong, measured(TONIGHT, 0.2, variant="slow"), measured(TONIGHT, 0.1, variant="tuned")]
    (section,) = report_on(tmp_path, rows).sections
    (ranking,) = section.rankings.values()
    assert [(cell.row.variant, cell.speed) for cell in ranking] == [
        ("tuned", 1e4),
        ("slow", 5e3),
        ("plain", None),
    ]
    assert not any(map(section.against_baseline, ranking))


def test_a_sweep_is_labelled_by_what_differs_and_compared_like_with_like(tmp_path):
    rows = [
        measured(TONIGHT, seconds * size, variant=variant, params=f"seed=1 size={size}")
        for size in (2, 10)
        for variant, seconds in (("plain", 0.4), ("tuned", 0.1))
    ]
    (section,) = report_on(tmp_path, rows).sections
    assert section.params == ["seed=1"]
    assert list(section.matrix) == ["plain size=2", "plain size=10", "tuned size=2", "tuned size=10"]
    assert {speed_up(section.against_baseline(cell)) for cell in section.cells} == {"", "4.00x plain (gcc)"}


def test_an_alert_names_the_parameters_where_they_vary(tmp_path):
    report = report_on(tmp_path, [*steady(), wrong(TONIGHT + 0.01, params="size=1")])
    assert report.notices[0].subject == "sum/plain on host (gcc) with size=1"


def test_a_slowdown_stands_until_it_is_undone(tmp_path):
    def said_after(*cycles):
        return said(report_on(tmp_path, [counted(*each) for each in zip(nights(4), cycles, strict=True)]))

    since = f"Still slower since {counted(TONIGHT - 2, 1).started_at[:10]}"
    assert said_after(100, 110, 110, 110)[:3] == [since, "Yes", since]
    assert said_after(100, 110, 110, 105)[0] == since
    assert said_after(100, 110, 110, 100)[:3] == ["Every answer is right", "Yes", "Not now"]


def test_a_listed_slowdown_is_never_too_early_to_say(tmp_path):
    rows = [counted(TONIGHT - 2, 100), counted(TONIGHT - 1, 110), counted(TONIGHT, 1, status="mismatch")]
    assert said(report_on(tmp_path, rows))[2].startswith("Still slower")


@pytest.mark.parametrize("has_commits", [False, True])
def test_no_commit_is_blamed_across_branches(tmp_path, has_commits):
    start, on_main = commit(tmp_path, "Start"), commit(tmp_path, "Make it faster")
    git(tmp_path, "checkout", "-q", "-b", "side", start)
    on_side = commit(tmp_path, "Innocent") if has_commits else start
    report = report_on(
        tmp_path, [counted(TONIGHT - 1, 90, commit=on_main), counted(TONIGHT, 99, commit=on_side)]
    )
    (notice,) = report.notices
    assert said(report)[-1] == "The runs are on different branches"
    assert (notice.listed_commits, notice.next_step) == ([], "")


def test_an_exact_change_reads_as_a_count(tmp_path):
    rows = [counted(TONIGHT - 1, 168_089, ops=1000), counted(TONIGHT, 168_091, ops=1000)]
    assert report_on(tmp_path, rows).notices[0].text == "+2 cycles in 1,000 steps (counted)."


@pytest.mark.parametrize("before", ["", "QEMU 7.2"])
def test_a_new_emulator_starts_a_new_level(tmp_path, before):
    rows = [
        counted(TONIGHT - 2, 100, emulator=before, timing="modelled"),
        counted(TONIGHT - 1, 150, emulator="QEMU 10"),
    ]
    report = report_on(tmp_path, rows)
    assert (report.headline.tone, [each.kind for each in report.notices]) == ("good", ["changed"])
    assert "to QEMU 10, so a new level starts" in report.notices[0].text
    assert said(report_on(tmp_path, [*rows, counted(TONIGHT, 151, emulator="QEMU 10")]))[0] == "1 slowdown"


def test_an_answer_that_was_not_compared_is_no_pass(tmp_path):
    unchecked, reference = (row(TONIGHT, answer=each, bit_exact=None) for each in ("unchecked", "reference"))
    for alone in (unchecked, reference):
        assert said(report_on(tmp_path, [alone]))[:2] == ["1 unchecked cell", "Not all were checked"]
    report = report_on(tmp_path, [reference, row(TONIGHT, **OBSIDIAN)])
    assert report.headline.tone == "good"
    assert next(iter(report.answers.values())).detail == "2 cells on 2 machines: 1 bit-exact, 1 reference."


def test_a_reference_whose_answer_changes_is_an_alert(tmp_path):
    rows = []
    for night, answer, tone in zip(nights(3), "abb", ("good", "bad", "warn"), strict=True):
        rows += [row(night, answer="reference", output_sha256=answer * 64), row(night, **OBSIDIAN)]
        if night > TONIGHT - 2:
            headline = report_on(tmp_path, rows).headline
            assert (headline.tone, headline.words) == (tone, "1 changed reference answer")


def test_each_ratio_says_what_it_is_against(tmp_path):
    times = {("plain", "xlc"): 40, ("plain", "gcc"): 30, ("tuned", "xlc"): 1.1, ("tuned", "gcc"): 1}
    rows = [measured(TONIGHT, time, variant=variant, toolchain=cc) for (variant, cc), time in times.items()]
    (section,) = report_on(tmp_path, rows).sections
    ratios = {
        cell.key.toolchain: (
            speed_up(section.against_baseline(cell)),
            speed_up(section.against_compiler(cell)),
        )
        for cell in section.cells
        if cell.key.variant == "tuned"
    }
    assert ratios == {"xlc": ("36.4x plain (xlc)", ""), "gcc": ("30.0x plain (gcc)", "1.10x tuned (xlc)")}
