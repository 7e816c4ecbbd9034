"""The format's example, which must stay readable for good. These two commands wrote it:

lab run names multiply -t coco-sim -t qemu-604e
lab run multiply -t coco-xroar -t coco-mame -t coco-sim
"""

import re
from pathlib import Path

import pandas as pd

from retrobench.harness import results
from retrobench.harness.results import load_results, read_results
from retrobench.harness.results.values import COLUMNS
from tests.support.tools import ROOT

EXAMPLE = Path(__file__).with_name("example")


def test_every_value_is_read_and_would_be_written_the_same_today(tmp_path):
    for row in read_results(EXAMPLE):
        results.append(tmp_path, row)
    for name in ("multiply.csv", "names.csv"):
        assert sorted((tmp_path / name).read_bytes().splitlines()) == sorted(
            (EXAMPLE / name).read_bytes().splitlines()
        )


def test_it_loads_as_pandas_reads_it():
    frame = load_results(EXAMPLE)
    plain = pd.concat(map(pd.read_csv, EXAMPLE.glob("*.csv")))
    assert frame.shape == plain.shape == (8, len(COLUMNS))
    assert sorted(frame["cycles"]) == sorted(plain["cycles"])
    assert frame["bit_exact"].all()
    assert set(frame.query("benchmark == 'multiply'")["cycles"]) == {128470}


def test_the_readme_explains_every_column():
    readme = (ROOT / "results/README.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", readme, re.MULTILINE))
    assert [name for name in COLUMNS if f"`{name}`" not in first_cells] == []
