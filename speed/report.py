"""Time `lab report` on 1,000 nights of 50 series, and on ten times as many, beside asv's stated figure.

Also time what keeping the dashboard current adds to `lab run`.
"""

import csv
import hashlib
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.results.values import COLUMNS

LAB = Path(sys.executable).with_name("lab")
ASV_SECONDS = 4.7  # stated for a history of 50,000 results; not measured here
BENCHMARKS = ("mnist", "names", "multiply", "sieve", "crc")
VARIANTS = ("plain", "tuned")
PLACES = (
    ("host", "gcc"),
    ("host", "clang"),
    ("obsidian", "xlc"),
    ("obsidian", "gcc"),
    ("coco-sim", "builtin"),
)

REFRESH = """
import gc, time
gc.set_threshold(100_000)
import retrobench.harness.execution.pipeline
from retrobench import load_lab
lab, start = load_lab(), time.perf_counter()
from retrobench.harness.display.dashboard.refresh import keeping_dashboard_current
with keeping_dashboard_current(lab):
    pass
print(time.perf_counter() - start)
"""

Fields = dict[str, object]


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    page_megabytes: float


def write_history(folder: Path, nights: int) -> None:
    """Made-up rows that end today: a new commit each night, 2% noise, and a step every 300 nights or so."""
    folder.mkdir(parents=True)
    for benchmark in BENCHMARKS:
        with (folder / f"{benchmark}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
            writer.writeheader()
            writer.writerows(_rows(benchmark, nights))


def _rows(benchmark: str, nights: int) -> Iterator[Fields]:
    chance, today = random.Random(benchmark), datetime.now(UTC)
    levels = {cell: chance.uniform(0.1, 0.3) for cell in product(VARIANTS, PLACES)}
    for night, (variant, (target, toolchain)) in product(range(nights), list(levels)):
        cell, start = (variant, (target, toolchain)), today - timedelta(days=nights - night)
        if chance.random() < 1 / 300:
            levels[cell] *= chance.choice((0.8, 1.25))
        yield {
            "schema": 2,
            "run_id": f"{start:%Y%m%d-%H%M%S}-{_hash(night)[:4]}",
            "started_at": f"{start + timedelta(seconds=chance.randrange(600)):%Y-%m-%dT%H:%M:%SZ}",
            "benchmark": benchmark,
            "variant": variant,
            "params": "size=1000",
            "target": target,
            "machine": target,
            "toolchain": toolchain,
            "compiler_version": f"{toolchain} {12 + night // 400}.2.0",
            "flags": f"{toolchain} -O2 -std=c89",
            "commit": _hash(night)[:40],
            "binary_sha256": _hash(levels[cell]),
            "status": "ok",
            "unit": "step",
            "output_sha256": _hash(benchmark),
            "reference_sha256": _hash(benchmark),
            "bit_exact": "true",
            "answer": "bit-exact",
            "sequence": int(start.timestamp()),
            "code_bytes": 4000 + 900 * VARIANTS.index(variant),
            **(_counted(levels[cell]) if target == "coco-sim" else _measured(levels[cell], chance)),
        }


def _counted(seconds: float) -> Fields:
    counts = {"ops": 10, "samples": 1, "cycles": round(seconds * 894_886)}
    return {"timing": "counted", "seconds": seconds, "ops_per_sec": 10 / seconds, **counts}


def _measured(level: float, chance: random.Random) -> Fields:
    tonight = level * chance.gauss(1, 0.02)
    samples = sorted(round(tonight * chance.gauss(1, 0.005), 6) for _ in range(7))
    return {
        "timing": "measured",
        "ops": 100_000,
        "seconds": samples[3],
        "ops_per_sec": 100_000 / samples[3],
        "ops_per_sec_low": 100_000 / samples[-1],
        "ops_per_sec_high": 100_000 / samples[0],
        "samples": 7,
        "sample_seconds": " ".join(map(str, samples)),
        "wall_seconds": round(samples[3] * 1.01, 6),
        "load": round(chance.random(), 2),
    }


def _hash(value: object) -> str:
    return hashlib.sha256(str(value).encode()).hexdigest()


def cost(results: Path) -> Cost:
    start = time.perf_counter()
    process = subprocess.Popen([LAB, "report", "--results", results], cwd=results, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("lab report failed.")
    seconds, page = time.perf_counter() - start, (results / "index.html").stat().st_size
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6, page / 1e6)


def measure(nights: int, runs: int) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        results = Path(scratch) / "results"
        write_history(results, nights)
        median = Cost(*map(statistics.median, zip(*(cost(results) for _ in range(runs)), strict=True)))
    print(
        f"{nights * 50:,} rows: {median.seconds:.2f} s ({median.cpu_seconds:.2f} s of CPU), "
        f"{median.megabytes:.0f} MB of memory, a page of {median.page_megabytes:.2f} MB"
    )
    return median


def added_to_a_run(nights: int) -> float:
    """In a fresh process that has imported what `lab run` has by its end."""
    with tempfile.TemporaryDirectory() as scratch:
        write_history(Path(scratch) / "results", nights)
        cost(Path(scratch) / "results")
        argv = [sys.executable, "-c", REFRESH]
        seconds = float(subprocess.run(argv, cwd=scratch, capture_output=True, check=True).stdout)
        while "will follow in a moment" in (Path(scratch) / "results/index.html").read_text(encoding="utf-8"):
            time.sleep(0.1)
    return seconds


def main() -> None:
    small = measure(1_000, runs=5)
    print(f"  {ASV_SECONDS / small.seconds:.1f}x as fast as asv's stated {ASV_SECONDS} s")
    large = measure(10_000, runs=1)
    ratios = (
        f"{more / less:.1f}x the {name}" for name, less, more in zip(Cost._fields, small, large, strict=True)
    )
    print(f"  ten times the rows: {', '.join(ratios).replace('_', ' ')}")
    for nights in (1, 180, 1_000):
        print(f"With {nights * 50:,} rows, the dashboard adds {added_to_a_run(nights):.2f} s to lab run")


if __name__ == "__main__":
    main()
