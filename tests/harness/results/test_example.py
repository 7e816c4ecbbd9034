"""An example of each format, which must stay readable for good. These two commands wrote format 1's:

lab run names multiply -t coco-sim -t qemu-604e
lab run multiply -t coco-xroar -t coco-mame -t coco-sim
"""

import csv
import hashlib
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from retrobench.harness import results
from retrobench.harness.results import load_results, read_results
from retrobench.harness.results.upgrade import upgraded
from retrobench.harness.results.values import COLUMNS
from tests.support.histories import row
from tests.support.repositories import commit, git
from tests.support.tools import ROOT

EXAMPLE = Path(__file__).with_name("example")


def table(path):
    return list(csv.reader(path.read_text(encoding="utf-8-sig").splitlines()))


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(EXAMPLE, tmp_path / "results")


def test_a_format_1_file_keeps_every_value_and_takes_new_rows(released):
    before = read_results(released)
    assert {(each.schema, each.answer) for each in before} == {(1, "bit-exact")}
    new = row(-9000, benchmark="names")  # from a clock that is years behind
    results.append(released, new)
    assert read_results(released) == [*before, new]
    old, now = table(EXAMPLE / "names.csv"), table(released / "names.csv")
    assert now[:-1] == [list(COLUMNS), *old[1:]]
    assert (released / "multiply.csv").read_bytes() == (EXAMPLE / "multiply.csv").read_bytes()


def test_a_file_without_workload_hashes_opens_and_takes_new_rows(tmp_path):
    results.append(tmp_path, row(benchmark="names", emulator="QEMU"))
    before, path = read_results(tmp_path), tmp_path / "names.csv"
    pd.read_csv(path, dtype=str).drop(columns="workload_sha256").to_csv(path, index=False)
    assert read_results(tmp_path) == before
    new = row(1, benchmark="names", workload_sha256="5" * 64)
    results.append(tmp_path, new)
    assert read_results(tmp_path) == [*before, new]


@pytest.mark.parametrize("example", ["example", "example-2"])
def test_an_older_row_that_comes_last_needs_no_line_ending(tmp_path, example):
    """As after a merge with a clone that is not upgraded, and a save in an editor."""
    path = Path(shutil.copy(EXAMPLE.with_name(example) / "names.csv", tmp_path))
    before, new = read_results(tmp_path), row(benchmark="names")
    path.write_bytes(upgraded(path, path.read_bytes(), "\n").rstrip())
    assert read_results(tmp_path) == before
    results.append(tmp_path, new)
    assert read_results(tmp_path) == [*before, new]


def test_an_earlier_versions_note_on_a_file_does_not_cost_a_new_column(tmp_path):
    path = Path(shutil.copy(EXAMPLE.with_name("example-2") / "primes.csv", tmp_path))
    stat = path.stat()
    note = [f"2 {stat.st_ino} {stat.st_size} {stat.st_ctime_ns}", 1798917985, table(path)[0], "\n"]
    (tmp_path / ".primes.csv.sound").write_text(json.dumps(note))
    results.append(tmp_path, row(benchmark="primes", sources_sha256="5" * 64))
    assert [each.sources_sha256 for each in read_results(tmp_path)] == ["", "5" * 64]


@pytest.mark.parametrize("example", ["example", "example-2"])
@pytest.mark.parametrize("shared", [True, False], ids=["from one file", "each made its own"])
@pytest.mark.parametrize("sides", [("old", "new"), ("new", "old")])
def test_it_merges_with_a_clone_that_is_not_upgraded(tmp_path, example, shared, sides):
    lines = (EXAMPLE.with_name(example) / "names.csv").read_text().splitlines(keepends=True)
    base = {"names.csv": "".join(lines[:-1])} if shared else {}
    commit(tmp_path, "Start", base | {".gitattributes": "*.csv merge=union", ".gitignore": ".*.*"})
    git(tmp_path, "branch", "new")
    git(tmp_path, "switch", "--create", "old")
    commit(tmp_path, "Old", {"names.csv": "".join(lines), ".gitignore": ".*.*"})
    old = read_results(tmp_path)
    git(tmp_path, "switch", "new")
    new = [row(night, benchmark="names", sources_sha256="5" * 64) for night in (0, 1)]
    results.append(tmp_path, new[0])
    commit(tmp_path, "New", {".gitignore": ".*.*"})
    git(tmp_path, "switch", sides[0])
    git(tmp_path, "merge", "--no-edit", sides[1])
    results.append(tmp_path, new[1])
    assert sorted(read_results(tmp_path), key=lambda each: each.started_at) == [*new, *old]
    assert len(pd.read_csv(tmp_path / "names.csv")) == len(old) + 2 + (not shared)


def test_the_users_own_columns_survive_even_under_a_new_columns_name(released):
    path = released / "names.csv"
    pd.read_csv(path).assign(emulator="mine", **{"my\nnote": "a, b"}).to_csv(
        path, index=False, encoding="utf-8-sig", lineterminator="\r\n"
    )
    path.chmod(0o640)
    assert {each.emulator for each in read_results(released)} == {""}
    results.append(released, row(benchmark="names", emulator="QEMU"))
    frame = pd.read_csv(path, keep_default_na=False)[["emulator (own)", "my\nnote", "emulator"]]
    assert frame.values.tolist() == [["mine", "a, b", ""]] * 4 + [["", "", "QEMU"]]
    assert (path.read_bytes()[:3], path.read_bytes().count(b"\r\n")) == (b"\xef\xbb\xbf", 6)
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("step", range(3))
def test_a_kill_at_any_step_of_the_upgrade_loses_nothing(released, step):
    before = read_results(released)
    code = f"""if True:
        import os, pathlib, sys
        from retrobench.harness import results
        from tests.support.histories import row
        steps = iter(range(9))
        os.fsync = lambda _: next(steps) == {step} and os._exit(9)
        results.append(pathlib.Path(sys.argv[1]), row(benchmark="names"))"""
    assert subprocess.run([sys.executable, "-c", code, released], cwd=ROOT).returncode == 9
    results.append(released, row(1, benchmark="names"))
    after = read_results(released)
    assert (after[:8], after[-1]) == (before, row(1, benchmark="names"))


def test_a_format_1_row_that_compared_nothing_reads_unchecked(released):
    path, first = released / "names.csv", read_results(released, "names")[0]
    path.write_text(path.read_text().replace(first.output_sha256, hashlib.sha256().hexdigest()))
    assert {each.answer for each in read_results(released, "names")} == {"unchecked"}


def test_every_value_of_format_2_is_read_and_would_be_written_the_same(tmp_path):
    example = EXAMPLE.with_name("example-2")
    for each in read_results(example):
        results.append(tmp_path, each)
    for name in ("names.csv", "primes.csv"):
        written, pinned = (pd.read_csv(folder / name, dtype=str) for folder in (tmp_path, example))
        assert written[pinned.columns].drop(columns="sequence").equals(pinned.drop(columns="sequence"))
    assert load_results(example)["code_bytes"].tolist()[:2] == [3477, 982]


def test_it_loads_as_pandas_reads_it():
    frame = load_results(EXAMPLE)
    plain = pd.concat(map(pd.read_csv, EXAMPLE.glob("*.csv")))
    assert (frame.shape, plain.shape) == ((8, len(COLUMNS)), (8, 34))
    assert sorted(frame["cycles"]) == sorted(plain["cycles"])
    assert frame["bit_exact"].all()
    assert set(frame.query("benchmark == 'multiply'")["cycles"]) == {128470}


def test_the_readme_explains_every_column():
    readme = (ROOT / "results/README.md").read_text(encoding="utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", readme, re.MULTILINE))
    assert [name for name in COLUMNS if f"`{name}`" not in first_cells] == []
