"""Reports on made-up rows that end tonight."""

from datetime import UTC, datetime, timedelta

from retrobench.harness.config.lab import load_lab
from retrobench.harness.display.dashboard import write_dashboard
from tests.support import histories, labs

TONIGHT = (datetime.now(UTC) - histories.FIRST_NIGHT) // timedelta(days=1)

BENCH = """
expected = "out.txt"
unit = "step"
baseline = ["plain"]
[variants.plain]
sources = ["sum.c"]
[variants.tuned]
sources = ["sum.c"]
[[published]]
label = "A magazine's figure"
source = "a magazine"
ops_per_sec = 600
"""


def nights(count, ago=0):
    return range(TONIGHT - ago - count + 1, TONIGHT - ago + 1)


def wrong(night, **fields):
    return histories.row(night, **{"status": "mismatch", "bit_exact": False, "detail": "byte 3"} | fields)


def report_on(folder, rows, bench=BENCH):
    """Make a lab with the benchmark `sum`, give it these rows, and write its dashboard."""
    files = {"bench.toml": bench, "sum.c": "", "out.txt": ""}
    labs.write(folder, {"lab.toml": ""} | {f"benchmarks/sum/{name}": text for name, text in files.items()})
    histories.write(folder / "results", rows)
    return write_dashboard(load_lab(folder / "lab.toml"))


def page_of(folder):
    return (folder / "results" / "index.html").read_text(encoding="utf-8")
