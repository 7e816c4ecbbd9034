import csv
import os
import random
import subprocess
import sys
from datetime import datetime
from unittest import mock

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.harness import results
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.results import csv_reader, load_results, read_results
from tests.support.histories import counted, measured, row
from tests.support.tools import ROOT

ROWS = [
    measured(0, 0.125, load=0.0, accuracy=0.5, detail='said "no, thanks"\n\tthen left'),
    row(1, status="skipped", detail="-t is needed", bit_exact=None),
    counted(2, 123456789012, detail="déjà vu", artifacts="artifacts/run/cell"),
]
TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters=map(chr, range(0x2400, 0x2420))))


def filled(folder, rows=ROWS):
    for each in rows:
        results.append(folder, each)
    return folder / "sum.csv"


def python(code, *args, **options):
    return subprocess.Popen([sys.executable, "-c", code, *map(str, args)], cwd=ROOT, text=True, **options)


def test_rows_come_back_as_they_went_in(tmp_path):
    other = row(0.5, benchmark="other")
    filled(tmp_path, [*ROWS, other])
    assert read_results(tmp_path, "sum") == ROWS
    assert read_results(tmp_path) == [*ROWS, other]
    assert read_results(tmp_path / "absent") == []


@settings(max_examples=60)
@given(st.sampled_from(["", "=", "+", "-", "@", "'", "'=", "''-", "' =", "\t=", "\r"]), TEXT)
def test_any_text_comes_back_and_is_never_a_formula(tmp_path_factory, start, rest):
    folder, written = tmp_path_factory.mktemp("text"), row(detail=f"{start}{rest}.")
    path = filled(folder, [written])
    assert read_results(folder)[0].detail.strip() == written.detail.strip()
    assert path.read_bytes().count(b"\n") == 2
    with path.open(encoding="utf-8", newline="") as file:
        assert next(csv.DictReader(file))["detail"].lstrip()[0] not in "=+-@"


def test_a_header_that_a_merge_repeated_is_passed_over(tmp_path):
    path = filled(tmp_path)
    header, first, *rest = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([header, first, b"\xef\xbb\xbf", header.replace(b"\n", b"\r\n"), *rest]))
    assert read_results(tmp_path) == ROWS
    path.write_bytes(b"".join([header, first, b"mine,", header, *rest]))
    with pytest.raises(UsageError, match="line 3: a second header"):
        read_results(tmp_path)


def test_pandas_reads_the_file_as_it_is(tmp_path):
    plain = pd.read_csv(filled(tmp_path))
    assert list(plain["flags"]) == ["gcc -O2"] * 3
    assert plain["cycles"][2] == 123456789012
    assert list(plain["bit_exact"].dropna()) == [True, True]


def test_load_is_typed_even_with_no_rows(tmp_path):
    empty = load_results(tmp_path)
    filled(tmp_path)
    frame = load_results(str(tmp_path))
    assert frame.dtypes.equals(empty.dtypes)
    kinds = [str(frame[name].dtype) for name in ("started_at", "cycles", "seconds", "bit_exact")]
    assert kinds == ["datetime64[us, UTC]", "Int64", "float64", "boolean"]
    assert frame["cycles"].tolist() == [pd.NA, pd.NA, 123456789012]
    assert frame["detail"].tolist() == [each.detail for each in ROWS]


def test_load_finds_the_nearest_lab(tmp_path, monkeypatch):
    (tmp_path / "lab.toml").write_text('results = "kept"')
    filled(tmp_path / "kept")
    monkeypatch.chdir(tmp_path / "kept")
    assert len(load_results()) == 3


def test_writing_needs_neither_pandas_nor_numpy():
    code = (
        "import sys, retrobench.harness.results; sys.exit('pandas' in sys.modules or 'numpy' in sys.modules)"
    )
    assert python(code).wait() == 0


def test_an_append_does_not_read_the_history_again(tmp_path, monkeypatch):
    filled(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(csv_reader, "parse", None)
        results.check(tmp_path, "sum")
        results.append(tmp_path, row(3))
    assert len(read_results(tmp_path)) == 4


@pytest.mark.slow
def test_a_cut_at_any_byte_keeps_the_whole_rows_and_the_next_append_carries_on(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    path = filled(tmp_path, ROWS[1:])
    data, later = path.read_bytes(), row(9)
    for size in range(len(data)):
        path.write_bytes(data[:size])
        found = read_results(tmp_path)
        assert len(found) >= data[:size].count(b"\n") - 1
        assert found == ROWS[1 : 1 + len(found)]
        results.append(tmp_path, later)
        assert read_results(tmp_path) == [*found, later]


def test_a_torn_row_is_set_aside_and_not_thrown_away(tmp_path, caplog):
    path = filled(tmp_path)
    with path.open("ab") as file:
        file.write(b"1,20260105-031500-7c1e,2026-01")
    results.append(tmp_path, row(9))
    assert (tmp_path / "sum.torn").read_bytes() == b"1,20260105-031500-7c1e,2026-01\n"
    assert "sum.torn" in caplog.text
    assert len(pd.read_csv(path)) == 4


def test_a_write_that_runs_out_of_room_leaves_the_file_as_it_was(tmp_path):
    path = filled(tmp_path)
    before = path.read_bytes()
    code = """if True:
        import pathlib, resource, sys
        from retrobench.harness import results
        from tests.support.histories import row
        resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)
        results.append(pathlib.Path(sys.argv[1]), row(5))"""
    _, said = python(code, tmp_path, len(before) + 50, stderr=subprocess.PIPE).communicate()
    assert "Earlier rows are whole" in said
    assert path.read_bytes() == before
    results.append(tmp_path, row(9))
    assert read_results(tmp_path) == [*ROWS, row(9)]


@pytest.mark.slow
def test_killing_two_writers_at_random_loses_no_finished_row(tmp_path):
    code = """if True:
        import itertools, os, pathlib, sys
        from retrobench.harness import results
        from tests.support.histories import row
        for number in itertools.count():
            name = f"{sys.argv[2]}-{number}"
            results.append(pathlib.Path(sys.argv[1]), row(run_id=name, detail="x" * 9000))
            os.write(1, f"{name}\\n".encode())"""
    rng, finished = random.Random(1), []
    for attempt in range(6):
        writers = [python(code, tmp_path, f"{attempt}{side}", stdout=subprocess.PIPE) for side in "ab"]
        for writer in writers:
            finished += [writer.stdout.readline().strip() for _ in range(rng.randint(1, 8))]
        for writer in writers:
            with writer:
                writer.kill()
                finished += writer.stdout.read().split()
    kept = [each.run_id for each in read_results(tmp_path)]
    assert len(kept) == len(set(kept))
    assert set(kept) >= set(finished)


def test_a_row_that_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(LabError, match="accuracy 'nan'"):
        results.append(tmp_path, row(accuracy=float("nan")))
    assert read_results(tmp_path) == []


def test_check_refuses_a_folder_that_cannot_be_made(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match="cannot be written"):
        results.check(tmp_path / "file" / "results", "sum")


def test_the_files_that_office_programs_leave_are_passed_over(tmp_path):
    filled(tmp_path)
    for name in ("._sum.csv", "~$sum.csv"):
        (tmp_path / name).write_bytes(b"\0\5junk")
    assert read_results(tmp_path) == ROWS


@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from("ab"), st.integers(-9000, 9000)), min_size=1, max_size=6), st.randoms()
)
def test_the_order_of_recording_outlasts_any_clock_and_any_sorting(tmp_path_factory, moments, dice):
    folder = tmp_path_factory.mktemp("order")
    rows = [row(night, benchmark=name, detail=str(number)) for number, (name, night) in enumerate(moments)]
    for each in rows:
        with mock.patch("time.time", return_value=datetime.fromisoformat(each.started_at).timestamp()):
            results.append(folder, each)
        path = folder / f"{each.benchmark}.csv"
        header, *lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join([header, *dice.sample(lines, len(lines))]))
    assert read_results(folder) == rows
    assert load_results(folder)["detail"].tolist() == [each.detail for each in rows]
