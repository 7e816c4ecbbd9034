"""The page, the text, the Markdown and the JSON."""

import json
import os
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from retrobench.harness.display.dashboard import artifacts
from retrobench.harness.display.report.data import as_json
from retrobench.harness.display.report.text import as_markdown
from speed.report import cost, write_history
from tests.support import labs
from tests.support.histories import counted, measured, row
from tests.support.reports import BENCH, TONIGHT, nights, page_of, report_on, wrong
from tests.support.tools import lab

AWKWARD = '</script><i>x</i> it\'s "a|b" *c* [red]d[/] `e` &amp; {{ f }} \\ é'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(re.sub(r"<(script|style).*?</\1>", "", html, flags=re.DOTALL))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, name):
        return [attrs[name] for _, attrs in self.tags if name in attrs]


def with_step():
    return [counted(night, 1000 + 100 * (night == TONIGHT), ops_per_sec=900.0) for night in nights(3)]


def test_the_page_reads_without_its_script_and_needs_no_other_file(tmp_path):
    rows = [*with_step(), measured(TONIGHT, 0.1)]
    report_on(tmp_path, rows)
    page = Page(page_of(tmp_path))
    words = [
        "1 slowdown",
        "bit-exact",
        "counted",
        "measured",
        "10,000",
        "9,901 to 10,101",
        "gcc -O2",
        "gcc 12.2.0",
    ]
    for each in (*words, rows[-1].commit, "A magazine's figure", "600 steps a second", "not from this lab"):
        assert each in page.text
    links = page.values("href") + page.values("src")
    assert all(link.startswith(("#", "data:")) for link in links)
    assert {link[1:] for link in links if link.startswith("#")} <= set(page.values("id"))


def test_a_step_is_marked_where_the_line_falls(tmp_path):
    report_on(tmp_path, with_step())
    tags = [attrs for _, attrs in Page(page_of(tmp_path)).tags]
    assert [each["d"] for each in tags if each.get("class") == "trace"] == ["M0 0l0 0 1 0 1 100"]
    assert {(each["x"], each["y"]) for each in tags if each.get("class") == "slower"} == {
        ("100.0%", "100.0%")
    }


def test_users_text_stays_text(tmp_path):
    columns = ("variant", "params", "target", "machine", "toolchain", "unit", "flags", "compiler_version")
    texts = dict.fromkeys(columns, AWKWARD)
    rows = [measured(TONIGHT - 1, 0.1, **texts), wrong(TONIGHT, detail=f"{AWKWARD}\n# \x1b[2J", **texts)]
    report = report_on(
        tmp_path, [*rows, measured(TONIGHT, 0.1, **texts | {"toolchain": "cc", "commit": AWKWARD})]
    )
    markdown = MarkdownIt("commonmark").enable("table").render(as_markdown(report))
    for page in map(Page, (page_of(tmp_path), markdown)):
        assert AWKWARD in page.text
        assert not {"i", "em"} & {tag for tag, _ in page.tags}
    assert f"<td>{AWKWARD}</td>" in markdown.replace("&lt;", "<").replace("&gt;", ">").replace(
        "&quot;", '"'
    ).replace("&amp;", "&")
    text = lab("report", cwd=tmp_path).stdout
    assert AWKWARD in text
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("benchmark", "bench", "note"), [("gone", BENCH, "not in the lab"), ("sum", "unit = ", "bench.toml")]
)
def test_rows_outlive_their_benchmark(tmp_path, benchmark, bench, note):
    report_on(tmp_path, [measured(TONIGHT, 0.1, benchmark=benchmark)], bench)
    text = Page(page_of(tmp_path)).text
    assert note in text
    assert "10,000" in text


def test_pictures_are_embedded_once_and_within_the_limit(tmp_path):
    files = {
        "artifacts/a/montage.gif": b"GIF89a",
        "artifacts/b #1/montage.gif": b"GIF89a",
        "artifacts/c/first.png": bytes(artifacts.ROOM // 2),
        "artifacts/c/second.png": bytes(artifacts.ROOM // 2 + 1),
        "../private/photo.png": b"not the lab's",
    }
    labs.write(tmp_path / "results", files)
    folders = ["artifacts/a", "artifacts/b #1", "artifacts/c", "artifacts/pruned", "artifacts/../../private"]
    report_on(tmp_path, [row(TONIGHT, variant=f"v{n}", artifacts=each) for n, each in enumerate(folders)])
    page = Page(page_of(tmp_path))
    assert [each.split(",")[0] for each in page.values("alt")] == ["montage.gif", "first.png"]
    assert "data:image/gif;base64,R0lGODlh" in page.values("src")
    assert {"artifacts/b%20%231/montage.gif", "artifacts/c/second.png"} < set(page.values("href"))
    assert "photo.png" not in page.text


def test_a_failed_write_leaves_the_old_page(tmp_path, monkeypatch):
    report_on(tmp_path, with_step())
    before, names = page_of(tmp_path), set((tmp_path / "results").iterdir())

    def disk_full(_):
        raise OSError("No space left on device")

    monkeypatch.setattr(
        "retrobench.harness.system.files.os", SimpleNamespace(getpid=os.getpid, fsync=disk_full)
    )
    with pytest.raises(OSError, match="No space"):
        report_on(tmp_path, [wrong(TONIGHT)])
    assert (page_of(tmp_path), set((tmp_path / "results").iterdir())) == (before, names)


@pytest.mark.slow
def test_the_command_prints_each_form(tmp_path):
    report_on(tmp_path, with_step())
    text, markdown, data = (
        lab("report", "--format", form, cwd=tmp_path) for form in ("text", "markdown", "json")
    )
    assert [each.returncode for each in (text, markdown, data)] == [0, 0, 0]
    assert text.stdout.startswith("1 slowdown\n")
    assert str(tmp_path / "results" / "index.html") in text.stdout
    assert markdown.stdout.startswith("# 1 slowdown\n")
    (cell,) = json.loads(data.stdout)["benchmarks"][0]["cells"]
    assert (cell["latest"]["cycles"], cell["verdict"], cell["steps"][0]["ratio"]) == (1100, "slower", 1.1)


def test_a_lab_that_has_never_run_says_what_to_do(tmp_path):
    done = lab("report", cwd=tmp_path)
    assert done.returncode == 0
    assert "lab run" in done.stdout
    assert "No results yet" in page_of(tmp_path)


def test_a_real_run_is_reported(tmp_path):
    lab("run", cwd=labs.adder_lab(tmp_path))
    done = lab("report", cwd=tmp_path)
    assert done.stdout.startswith("Every answer is right")
    assert re.search(r"coco-sim +asm +builtin +bit-exact +counted", done.stdout)


@pytest.mark.slow
def test_fifty_thousand_rows_fit_the_page_and_the_memory(tmp_path):
    write_history(tmp_path / "results", 1000)
    spent = cost(tmp_path / "results")
    assert spent.page_megabytes < 3
    assert spent.megabytes < 400


def maybe(values):
    return st.none() | values


speeds, counts = maybe(st.just(0.0) | st.floats(1e-6, 1e12)), maybe(st.integers(0, 10**12))
any_row = st.builds(
    row,
    st.integers(TONIGHT - 12, TONIGHT),
    variant=st.sampled_from(["plain", "tuned"]),
    status=st.sampled_from(["ok", "ok", "ok", "mismatch", "crashed", "unreachable", "skipped"]),
    timing=st.sampled_from([None, "measured", "counted", "modelled"]),
    commit=st.sampled_from(["", "a" * 40, "b" * 40 + "-dirty"]),
    **dict.fromkeys(("seconds", "ops_per_sec", "ops_per_sec_low", "ops_per_sec_high"), speeds),
    **dict.fromkeys(("ops", "cycles", "instructions"), counts),
)


@settings(max_examples=30)
@given(st.lists(any_row, min_size=1, max_size=12))
@pytest.mark.slow
def test_any_rows_make_a_report(tmp_path_factory, rows):
    folder = tmp_path_factory.mktemp("lab")
    report = report_on(folder, rows)
    assert json.loads(as_json(report), parse_constant=pytest.fail)["rows"] == len(rows)
    assert not re.search(r"\b(nan|inf|None)\b(?! to blame)", Page(page_of(folder)).text + as_markdown(report))


def test_text_tells_every_alarm_and_leaves_small_news_to_the_page(tmp_path):
    alarms = [wrong(TONIGHT, variant=f"v{number}", detail=f"byte {number}") for number in range(12)]
    gains = [counted(night, 10**6 - night) for night in nights(4)]
    markdown = as_markdown(report_on(tmp_path, alarms + gains))
    assert (markdown.count("**Wrong:**"), markdown.count("**Faster:**")) == (12, 0)
    assert "**3 more** on the dashboard." in markdown
