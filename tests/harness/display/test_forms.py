"""The page, the text, the Markdown and the JSON."""

import base64
import io
import json
import os
import re
from html.parser import HTMLParser
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from PIL import Image

from retrobench.harness.analysis.filtering import Filter
from retrobench.harness.display import document
from retrobench.harness.display.dashboard import artifacts
from retrobench.harness.display.report.data import as_json
from retrobench.harness.display.report.text import parts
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


def as_markdown(report, **wanted):
    return document.as_markdown(parts(report, Filter(**wanted)))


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
    report_on(tmp_path, [measured(TONIGHT, 0.1, benchmark=benchmark)], bench, set_to_run=[row()])
    text = Page(page_of(tmp_path)).text
    assert note in text
    assert "10,000" in text


def picture(form, size=(4, 3), mode="RGB", colour=200):
    file = io.BytesIO()
    Image.new(mode, size, colour).save(file, form)
    return file.getvalue()


def report_with(folder, files):
    """One cell for each folder that these files are in."""
    labs.write(folder / "results", files)
    kept = dict.fromkeys(name.rpartition("/")[0] for name in files)
    report_on(folder, [row(TONIGHT, variant=f"v{n}", artifacts=each) for n, each in enumerate(kept)])
    return Page(page_of(folder))


def test_pictures_are_embedded_once_and_within_the_limit(tmp_path):
    files = {"artifacts/r/a/montage.gif": b"GIF89a", "artifacts/r/b #1/montage.gif": b"GIF89a"}
    files |= {f"artifacts/r/c/{n}.png": bytes(artifacts.LARGEST_AS_IS) for n in range(4)}
    page = report_with(tmp_path, files | {"artifacts/../../photo.png": b"not the lab's"})
    assert [each.split(",")[0] for each in page.values("alt")] == ["montage.gif", "0.png", "1.png", "2.png"]
    assert "data:image/gif;base64,R0lGODlh" in page.values("src")
    assert {"artifacts/r/b%20%231/montage.gif", "artifacts/r/c/3.png"} < set(page.values("href"))
    assert "photo.png" not in page.text


def test_the_pictures_that_c_programs_write_are_converted(tmp_path):
    files = {
        "a.ppm": b"P3\n# text\n1 1\n255\n200 0 0\n",
        "b.pgm": b"P5 1 1 65535\n\xc8\xc8",
        "c.BMP": picture("bmp"),
        "d.ppm": picture("ppm", (960, 480)),
        "cut.ppm": picture("ppm")[:-5],
        "junk.bmp": b"BM",
    }
    page = report_with(tmp_path, {f"artifacts/r/a/{name}": data for name, data in files.items()})
    shown = [Image.open(io.BytesIO(base64.b64decode(each.split(",")[1]))) for each in page.values("src")]
    assert [each.size for each in shown] == [(1, 1), (1, 1), (4, 3), (480, 240)]
    assert [each.getpixel((0, 0)) for each in shown[:3]] == [(200, 0, 0), (200, 200, 200), (200, 0, 0)]
    assert "artifacts/r/a/junk.bmp" in page.values("href")


def test_metrics_are_self_reported_and_no_speed_under_an_emulator(tmp_path):
    report = report_on(
        tmp_path, [measured(TONIGHT, 1, metrics="copy=51"), counted(TONIGHT, 9, metrics="copy=7")]
    )
    for text in (Page(page_of(tmp_path)).text, as_markdown(report)):
        assert "copy=51 (self-reported)" in text
        assert "copy=7 (self-reported under an emulator: not the machine's speed)" in text


def test_a_wrong_run_in_the_past_shows_its_difference_its_files_and_its_fix(tmp_path):
    labs.write(tmp_path / "results", {"artifacts/r/a/output.bin": ""})
    rows = [wrong(TONIGHT - 30, detail="differs at byte 350", artifacts="artifacts/r/a")]
    rows += [measured(night, 1) for night in nights(30)]
    report_on(tmp_path, rows)
    page = Page(page_of(tmp_path))
    assert "differs at byte 350" in page.text
    assert "artifacts/r/a/output.bin" in page.values("href")
    assert f"Passing again at commit {rows[1].commit[:10]}" in page.text


def test_a_compilers_log_keeps_its_lines(tmp_path):
    log = "a.c:1:9: error: ```\n    1 | int a = b;\n      |         ^"
    report = report_on(tmp_path, [row(TONIGHT, status="build-failed", detail=log)])
    markdown = MarkdownIt("commonmark").render(as_markdown(report))
    for html in (page_of(tmp_path), markdown):
        assert any(log in each for each in re.findall(r"<pre.*?</pre>", html, re.DOTALL))


def test_markdown_has_cycles_and_sizes_and_takes_a_filter(tmp_path):
    rows = [counted(TONIGHT, 500 * width, params=f"width={width}", code_bytes=1200) for width in (10, 1, 2)]
    report = report_on(tmp_path, [*rows, measured(TONIGHT, 1)])
    heads, _, *lines = re.findall(r"^\|.*", as_markdown(report, target=["coco-sim"]), re.MULTILINE)
    assert "| cycles per op | bytes |" in heads
    assert [line.split(" | ")[1] for line in lines] == ["plain width=1", "plain width=2", "plain width=10"]
    assert "| 5,000 | 1,200 |" in lines[-1]
    assert as_markdown(report, settings=["width=2"]).count("coco-sim |") == 1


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


@pytest.mark.slow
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
    assert json.loads(as_json(report, Filter()), parse_constant=pytest.fail)["rows"] == len(rows)
    assert not re.search(r"\b(nan|inf|None)\b(?! to blame)", Page(page_of(folder)).text + as_markdown(report))


def test_text_lists_every_alert_and_leaves_the_rest_to_the_page(tmp_path):
    alarms = [wrong(TONIGHT, variant=f"v{number}", detail=f"byte {number}") for number in range(12)]
    gains = [counted(night, 10**6 - night) for night in nights(4)]
    markdown = as_markdown(report_on(tmp_path, alarms + gains))
    assert (markdown.count("**Wrong:**"), markdown.count("**Faster:**")) == (12, 0)
    assert "**3 more** on the dashboard." in markdown
