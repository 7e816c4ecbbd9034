"""Made-up rows, written without the cost of one flush each."""

import csv
from datetime import UTC, datetime, timedelta

from retrobench.harness.results.row import Row
from retrobench.harness.results.values import COLUMNS, to_text

FIRST_NIGHT = datetime(2026, 1, 1, 3, 15, tzinfo=UTC)


def row(night=0, **fields):
    """A right answer with no speed. `night` may have a fraction."""
    moment = FIRST_NIGHT + timedelta(days=night)
    usual = {
        "run_id": f"{moment:%Y%m%d-%H%M%S}-7c1e",
        "started_at": f"{moment:%Y-%m-%dT%H:%M:%SZ}",
        "benchmark": "sum",
        "variant": "plain",
        "params": "default",
        "target": "host",
        "machine": "kootenai",
        "toolchain": "gcc",
        "compiler_version": "gcc 12.2.0",
        "flags": "gcc -O2",
        "commit": f"{int(night) + 0xA000:x}".ljust(40, "e"),
        "binary_sha256": "b" * 64,
        "status": "ok",
        "unit": "step",
        "output_sha256": "c" * 64,
        "reference_sha256": "c" * 64,
        "bit_exact": True,
    }
    if fields.get("status", "ok") == "ok":
        usual["answer"] = "bit-exact" if fields.get("bit_exact", True) else "in tolerance"
    return Row(**usual | fields)


def measured(night, seconds, **fields):
    """`seconds` for 1,000 ops, with samples that spread 1% each way."""
    speed = {
        "timing": "measured",
        "ops": 1000,
        "seconds": seconds,
        "ops_per_sec": 1000 / seconds,
        "ops_per_sec_low": 1000 / seconds / 1.01,
        "ops_per_sec_high": 1000 / seconds / 0.99,
        "samples": 7,
        "sample_seconds": tuple(round(seconds * (1 + step / 300), 6) for step in range(-3, 4)),
    }
    return row(night, **speed | fields)


def counted(night, cycles, **fields):
    where = {"target": "coco-sim", "machine": "CoCo", "toolchain": "builtin"}
    speed = {"timing": "counted", "ops": 1, "samples": 1, "cycles": cycles, "seconds": cycles / 894886}
    return row(night, **where | speed | fields)


def write(folder, rows):
    """Replace the files of these rows' benchmarks."""
    folder.mkdir(parents=True, exist_ok=True)
    for benchmark in {each.benchmark for each in rows}:
        with (folder / f"{benchmark}.csv").open("w", encoding="utf-8", newline="") as file:
            own = (
                [to_text(getattr(each, name)) for name in COLUMNS]
                for each in rows
                if each.benchmark == benchmark
            )
            csv.writer(file, lineterminator="\n").writerows([COLUMNS, *own])
    return folder
