"""The charts, and `lab plot`."""

from xml.etree import ElementTree

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.cli.plot import command
from retrobench.harness.display.dashboard import axes, charts
from retrobench.harness.errors import UsageError
from tests.support.histories import counted, measured
from tests.support.reports import TONIGHT, nights, report_on

SVG = "{http://www.w3.org/2000/svg}"


def charts_of(folder, rows, kind):
    (section,) = report_on(folder, rows).sections
    return list(kind(section, section.cells))


def widths(variant, cycles, **fields):
    return [
        counted(
            TONIGHT,
            cycles * width,
            variant=variant,
            params=f"seed=1 width={width}",
            ops_per_sec=9.0,
            **fields,
        )
        for width in (3, 10, 1)
    ]


@pytest.fixture
def plot(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def texts(rows, *args):
        report_on(tmp_path, rows)
        done = CliRunner().invoke(command, [*args, "-o", "out.svg"], catch_exceptions=False)
        assert done.exit_code == 0
        return [each.text for each in ElementTree.parse("out.svg").iter(f"{SVG}text")]

    return texts


def test_a_sweep_is_a_curve_for_each_variant_in_the_order_of_its_values(tmp_path):
    wrong = counted(TONIGHT, 1, params="seed=1 width=5", status="mismatch")
    (chart,) = charts_of(tmp_path, [*widths("plain", 100), *widths("tuned", 10), wrong], charts.sweeps)
    assert chart.title == "Cycles per step against width, on coco-sim"
    assert {line.label: [point[:2] for point in line.points] for line in chart.lines} == {
        "plain (builtin)": [(1, 100), (3, 300), (10, 1000)],
        "tuned (builtin)": [(1, 10), (3, 30), (10, 100)],
    }


@pytest.mark.parametrize(
    ("values", "places"),
    [((4, 64, 1024), [0, 50, 100]), ((1, 11, 21), [0, 50, 100]), (("-O1", "-O2", "-Os"), [0, 50, 100])],
)
def test_doublings_steps_and_words_are_all_spread_evenly(tmp_path, values, places):
    rows = [counted(TONIGHT, 5, params=f"kib={value}") for value in values]
    (chart,) = charts_of(tmp_path, rows, charts.sweeps)
    assert chart.x.ticks == list(zip(places, map(str, values), strict=True))


def test_a_sweep_outlasts_the_labs_next_run_and_says_that_its_commits_differ(tmp_path):
    rows = [counted(TONIGHT - 9, 5, params=f"width={width}") for width in (1, 2)]
    rows += [counted(TONIGHT - 8, 5, params="width=3"), counted(TONIGHT, 5)]
    (chart,) = charts_of(tmp_path, rows, charts.sweeps)
    assert (len(chart.lines[0].points), "From 2 different commits" in chart.note) == (3, True)


@pytest.mark.parametrize(("tuned_bytes", "count"), [(900, 1), (400, 0)])
def test_size_is_drawn_where_it_is_traded_for_speed(tmp_path, tuned_bytes, count):
    rows = [
        counted(TONIGHT, 100, code_bytes=500),
        counted(TONIGHT, 10, variant="tuned", code_bytes=tuned_bytes),
    ]
    assert len(charts_of(tmp_path, rows, charts.sizes)) == count


@given(st.lists(st.floats(1e-12, 1e15), min_size=1, max_size=5))
def test_an_axis_holds_its_values_and_has_distinct_labels(values):
    for axis in (axes.cost_axis(values, "s"), axes.log_axis(values)):
        assert axis.low <= min(values) * (1 + 1e-9) and max(values) <= axis.high
        labels = [label for _, label in axis.ticks]
        assert len(set(labels)) == len(labels) > 1


@pytest.mark.parametrize("kind", ["sweep", "speed", "size", "compilers", "history"])
def test_each_chart_stands_alone_and_names_its_kind_of_number(plot, kind):
    awkward = "<b>&\x01"
    rows = [*widths("plain", 100, code_bytes=50), *widths("tuned", 10, code_bytes=90, unit="step")]
    rows += widths("plain", 90, toolchain=awkward)
    texts = plot(rows, "sum", "--chart", kind)
    assert any("Counted by an emulator" in text for text in texts)
    assert kind == "size" or any("<b>&?" in text for text in texts)


def test_plot_draws_the_sweep_if_there_is_one_and_takes_filters(plot):
    rows = [*widths("plain", 100), *(measured(night, 0.1) for night in nights(2))]
    curves = plot(rows, "sum")
    assert ("against width" in curves[0], "300" in curves) == (True, True)
    speeds = plot(rows, "sum", "-t", "host")
    assert {"10,000 steps/s, measured", "600 steps/s, published"} < set(speeds)
    assert not any("coco-sim" in text for text in speeds)


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["sun"], "Did you mean sum"),
        (["mnist"], "lab run mnist"),
        (["sum", "--chart", "sweep"], "--set KEY=1,2,3"),
    ],
)
def test_a_chart_that_cannot_be_drawn_says_why(plot, args, message):
    with pytest.raises(UsageError, match=message):
        plot([measured(TONIGHT, 1)], *args)
