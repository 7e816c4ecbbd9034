"""The figures that a program prints about itself."""

import re

import pytest

from retrobench.harness.execution import metrics


def test_metrics_are_read_from_lines_that_the_comparison_ignores(run):
    bench = """expected = "out"
        ignore_lines = ["MB/s"]
        metrics = { copy = 'Copy: +(\\S+)', nodes = '[\\d,]+ nodes', absent = 'none (.*)' }"""
    row, _ = run(bench, "print('42\\nCopy:  12.50 MB/s, 1,234,567 nodes')", out="42\n")
    assert (row.answer, row.metrics) == ("bit-exact", "copy=12.50 nodes=1234567")
    assert "no figure for the metric absent" in row.detail


@pytest.mark.parametrize("printed", ["1:23.5", "0x1F", "Mark 1.0 : 7"])
def test_a_metric_is_never_a_part_of_what_was_printed(printed):
    assert metrics.find({"a": re.compile("is (.*)")}, f"it is {printed}") == {}


@pytest.mark.parametrize(
    ("pattern", "line", "figure"),
    [
        (r"(\d+) MB/s", "12.5 MB/s", "12.5"),
        (r"took (\d+)", "took 1,234", "1234"),
        (r"run-(\d+)", "run-5", "5"),
        (r"(\d+) cells", "grid(64,64): 1,234,567 cells/s", "1234567"),
        (r"^xs,\d+,([\d.]+)", "xs,4,250.5", "250.5"),
        (r"^xs,(\d+)", "xs,4,250.5", "4"),
        (r"^\d+,([\d.]+)", "4,250.5", "250.5"),
        (r"^(\d+),", "4,250.5", "4"),
        (r"(\d+) nodes, ", "1,234 nodes, 5 leaves", "1234"),
    ],
)
def test_a_metric_is_taken_whole(pattern, line, figure):
    assert metrics.find({"a": re.compile(pattern)}, line) == {"a": figure}


@pytest.mark.parametrize(
    ("pattern", "figures"), [(r"(\d+)$", {}), (r"^(\d+)", {}), (r"([\d,]+)", {"a": "512125"})]
)
def test_a_comma_that_may_part_two_fields_joins_them_only_if_the_pattern_says_so(pattern, figures):
    assert metrics.find({"a": re.compile(pattern)}, "512,125") == figures
