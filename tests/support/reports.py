"""Reports on made-up rows that end tonight."""

import shutil
from datetime import UTC, datetime, timedelta
from json import dumps as quoted

from retrobench.harness.config.lab import load_lab
from retrobench.harness.display.dashboard import write_dashboard
from retrobench.harness.display.rows import grouped
from tests.support import histories, labs

TONIGHT = (datetime.now(UTC) - histories.FIRST_NIGHT) // timedelta(days=1)

BENCH = """
expected = "out.txt"
unit = "step"
baseline = ["plain"]
[[published]]
label = "A magazine's figure"
source = "a magazine"
ops_per_sec = 600
"""


def nights(count, ago=0):
    return range(TONIGHT - ago - count + 1, TONIGHT - ago + 1)


def wrong(night, **fields):
    return histories.row(night, **{"status": "mismatch", "bit_exact": False, "detail": "byte 3"} | fields)


def lab_for(folder, rows, bench=BENCH):
    """A lab that is set to run the cells of these rows, with no parameters. No machine is ever contacted."""
    files = {"lab.toml": ""}
    for target, own in grouped(rows, lambda row: row.target).items():
        toolchains = list(dict.fromkeys(row.toolchain for row in own))
        files["lab.toml"] += f'[targets.{quoted(target)}]\ndriver = "ssh"\nhost = {quoted(own[-1].machine)}\n'
        files["lab.toml"] += f"toolchains = {quoted(toolchains)}\n"
    for toolchain in {row.toolchain for row in rows}:
        files["lab.toml"] += f'[toolchains.{quoted(toolchain)}]\ncc = "cc"\nbuilds_on = "target"\n'
    for benchmark, own in grouped(rows, lambda row: row.benchmark).items():
        variants = grouped(own, lambda row: row.variant)
        text = bench if "plain" in variants else bench.replace('baseline = ["plain"]', "")
        for variant, runs in variants.items():
            text += f'[variants.{quoted(variant)}]\nsources = ["sum.c"]\n'
            text += f"targets = {quoted(sorted({row.target for row in runs}))}\n"
        for name, content in {"bench.toml": text, "sum.c": "", "out.txt": ""}.items():
            files[f"benchmarks/{benchmark}/{name}"] = content
    shutil.rmtree(folder / "benchmarks", ignore_errors=True)
    return load_lab(labs.write(folder, files) / "lab.toml")


def report_on(folder, rows, bench=BENCH, set_to_run=None):
    """Give these rows to a lab that runs their cells, or those of `set_to_run`, and write its dashboard."""
    histories.write(folder / "results", rows)
    return write_dashboard(lab_for(folder, set_to_run or rows, bench))


def page_of(folder):
    return (folder / "results" / "index.html").read_text(encoding="utf-8")
