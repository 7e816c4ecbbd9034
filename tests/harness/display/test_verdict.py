"""What the report says of right, wrong, slower and silent."""

import pytest

from tests.support.histories import counted, measured, row
from tests.support.reports import TONIGHT, nights, report_on, wrong
from tests.support.repositories import commit

OBSIDIAN = {"target": "obsidian", "machine": "obsidian", "toolchain": "xlc"}


def said(report):
    return [each.words for each in (report.headline, *report.replies.values())]


def steady(count=5, **fields):
    return [measured(night, 0.1, **fields) for night in nights(count)]


def test_no_rows(tmp_path):
    assert said(report_on(tmp_path, [])) == ["No results yet"]


def test_one_run_is_too_early_to_compare(tmp_path):
    assert said(report_on(tmp_path, steady(1))) == [
        "Every answer is right",
        "Yes",
        "Too early to say",
        "None to blame",
    ]


def test_a_quiet_lab_has_no_news_and_skipped_cells_are_none(tmp_path):
    skipped = [row(TONIGHT, status="skipped", **OBSIDIAN), row(TONIGHT, status="skipped", toolchain="clang")]
    report = report_on(tmp_path, steady() + skipped)
    assert said(report) == ["Every answer is right", "Yes", "No", "None to blame"]
    assert (report.news, len(report.cells), report.skipped) == ([], 1, ["obsidian"])


def test_one_more_cycle_is_traced_to_its_commit(tmp_path):
    good, bad = commit(tmp_path, "Start"), commit(tmp_path, "Add a NOP")
    report = report_on(
        tmp_path, [counted(TONIGHT - 1, 1000, commit=good), counted(TONIGHT, 1002, commit=bad)]
    )
    assert said(report) == ["1 slowdown", "Yes", "Yes", bad[:10]]
    assert (report.news[0].commits, report.news[0].next_step) == ([f"{bad[:10]} Add a NOP"], "")


def test_several_commits_are_all_suspects(tmp_path):
    good, *_, bad = (commit(tmp_path, f"Change {number}") for number in range(8))
    report = report_on(
        tmp_path, [counted(TONIGHT - 1, 1000, commit=good), counted(TONIGHT, 1002, commit=bad)]
    )
    assert said(report)[-1] == f"{good[:10]}..{bad[:10]}"
    assert report.news[0].suspects[-1] == "and 2 more"
    assert f"--good {good[:10]} --bad {bad[:10]}" in report.news[0].next_step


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
    *_, reply = report.replies.values()
    assert reply.words == words
    assert detail in reply.detail


def test_one_slow_run_is_shown_but_raises_no_alarm(tmp_path):
    report = report_on(tmp_path, [*steady(20)[:-1], measured(TONIGHT, 0.13)])
    assert said(report)[:3] == ["Every answer is right", "Yes", "Nothing certain"]
    assert "Looks 30% slower" in report.news[0].text


@pytest.mark.parametrize(("ago", "words"), [(3, "Not in the latest run"), (10, "No")])
def test_a_slowdown_is_news_for_a_week(tmp_path, ago, words):
    rows = [counted(night, 1000 + (night >= TONIGHT - ago)) for night in nights(20)]
    assert said(report_on(tmp_path, rows))[2] == words


def test_a_wrong_answer_is_dated_from_its_first_night(tmp_path):
    rows = [measured(TONIGHT - 3, 0.1), *(wrong(night, flags="gcc -O3") for night in nights(3))]
    report = report_on(tmp_path, rows)
    (news,) = report.news
    assert said(report)[:2] == ["1 wrong answer", "No"]
    assert (news.span.good, news.span.bad, news.date) == (
        rows[0].commit,
        rows[1].commit,
        rows[1].started_at[:10],
    )
    assert news.notes[-1] == "The flags changed from gcc -O2 to gcc -O3."


def test_a_fault_that_came_and_went_is_told(tmp_path):
    report = report_on(tmp_path, [*steady(), wrong(TONIGHT - 1.5)])
    assert (report.headline.tone, [each.kind for each in report.news]) == ("good", ["mended"])


def test_one_cause_in_many_cells_is_told_once(tmp_path):
    rows = [row(TONIGHT, variant=name, status="build-failed", detail="no stdio.h") for name in "abc"]
    report = report_on(tmp_path, rows)
    assert report.headline.words == "3 failed cells"
    assert [each.subject for each in report.news] == ["sum/a on host (gcc) and 2 more cells"]


def test_a_new_compiler_is_news(tmp_path):
    report = report_on(tmp_path, [*steady()[:-1], measured(TONIGHT, 0.1, compiler_version="gcc 13")])
    assert [each.text for each in report.news] == ["The compiler changed from gcc 12.2.0 to gcc 13."]


def test_a_silent_machine_is_stale(tmp_path):
    report = report_on(tmp_path, steady() + [measured(night, 1, **OBSIDIAN) for night in nights(5, ago=4)])
    assert said(report)[:2] == ["1 stale machine", "Not all answered"]
    assert [each.state for each in report.machines] == ["right", "stale"]


def test_a_machine_is_unreachable_until_it_answers(tmp_path):
    off = row(TONIGHT - 0.5, status="unreachable", **OBSIDIAN)
    assert said(report_on(tmp_path, [off]))[:2] == ["1 unreachable machine", "Not all answered"]
    assert (
        report_on(tmp_path, [off, measured(TONIGHT, 1, variant="tuned", **OBSIDIAN)]).headline.tone == "good"
    )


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
    assert not any(map(section.against, ranking))


def test_a_sweep_is_labelled_by_what_differs_and_compared_like_with_like(tmp_path):
    rows = [
        measured(TONIGHT, seconds * size, variant=variant, params=f"seed=1 size={size}")
        for size in (2, 10)
        for variant, seconds in (("plain", 0.4), ("tuned", 0.1))
    ]
    (section,) = report_on(tmp_path, rows).sections
    assert section.params == ["seed=1"]
    assert list(section.matrix) == ["plain size=2", "plain size=10", "tuned size=2", "tuned size=10"]
    assert {section.against(cell) for cell in section.cells} == {"", "4.00x plain"}


def test_news_names_the_parameters_where_they_vary(tmp_path):
    report = report_on(tmp_path, [*steady(), wrong(TONIGHT, params="size=1")])
    assert report.news[0].subject == "sum/plain on host (gcc) with size=1"
