"""Files that a spreadsheet, an editor or pandas has saved again."""

import csv
import io

import pandas as pd
import pytest

from retrobench.harness import results
from retrobench.harness.errors import UsageError
from retrobench.harness.results import load_results, read_results
from tests.support.histories import counted, measured, row, write

ROWS = [
    measured(0, 0.125, detail="-O2, déjà vu", ops_per_sec_low=7900.5, ops_per_sec_high=8100.5),
    row(1, status="mismatch", bit_exact=False),
    counted(2, 1200000, seconds=1.34),
]


def saved(table, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(table)
    return text.getvalue().encode()


def swap(old, new):
    def change(table):
        assert old in saved(table)
        return saved(table).replace(old, new)

    return change


HARMLESS = {
    "byte-order mark and CRLF": lambda table: b"\xef\xbb\xbf" + saved(table, lineterminator="\r\n"),
    "CR": lambda table: saved(table, lineterminator="\r"),
    "all quoted": lambda table: saved(table, quoting=csv.QUOTE_ALL),
    "no last line ending": lambda table: saved(table)[:-1],
    "columns reversed, no last line ending": lambda table: saved(each[::-1] for each in table)[:-1],
    "column added in front": lambda table: saved(["note", *each] for each in table),
    "last cell of two lines": lambda table: saved([*each, "my\nnote"] for each in table)[:-1],
    "column added to the header alone": lambda table: saved([[*table[0], "note"], *table[1:]]),
    "empty last fields dropped": swap(b",\n", b"\n"),
    "empty last fields added": swap(b",\n", b",,,\n"),
    "blank rows": lambda table: saved([[], table[0], [""] * 42, table[1], [" "], *table[2:], [], [""] * 3]),
    "rows sorted": lambda table: saved([table[0], *table[:0:-1]]),
    "header in capitals": lambda table: saved([[f" {name.upper()}" for name in table[0]], *table[1:]]),
    "TRUE": swap(b"true", b"TRUE"),
    "apostrophe eaten": swap(b"'-O2", b"-O2"),
    "whole number with a point": swap(b"1200000", b"1200000.0"),
    "whole number with an exponent": swap(b"1200000", b"1.200000E+06"),
    "fraction with an exponent": swap(b",0.125,", b",1.25E-01,"),
    "date without T and Z": swap(b"T03:15:00Z", b" 03:15:00"),
    "date in another zone": swap(b"T03:15:00Z", b"T05:15:00+02:00"),
    "pandas": lambda table: pd.read_csv(io.BytesIO(saved(table))).to_csv().encode(),
}
HARMFUL = {
    "line 1: expected the column names": lambda table: saved(table, delimiter=";"),
    "line 1: .* as CSV UTF-8": lambda table: saved(table).decode().encode("utf-16"),
    "line 1: .* nothing above the names": lambda table: saved([["My results"], *table]),
    "line 1: no column is named cycles": swap(b",cycles,", b",Zyklen,"),
    "line 1: two columns are named ops": lambda table: saved([*each, "ops"] for each in table),
    "line 2: detail .* not UTF-8": lambda table: saved(table).decode().encode("cp1252"),
    "line 2: seconds '0,125' is not a plain number": swap(b",0.125,", b',"0,125",'),
    "line 2: seconds '-1'": swap(b",0.125,", b",-1,"),
    "line 3: started_at '1/2/2026 3:15' is not an ISO": swap(b"2026-01-02T03:15:00Z", b"1/2/2026 3:15"),
    "line 3: started_at '2026-01-02' is not": swap(b"2026-01-02T03:15:00Z", b"2026-01-02"),
    "line 3: status 'wrong' is not known": swap(b"mismatch", b"wrong"),
    "line 3: bit_exact 'FALSCH'": swap(b"false", b"FALSCH"),
    "line 3: it has 5 fields": lambda table: saved([*table[:2], table[2][:5], table[3]]),
    "line 3: a quotation mark": lambda table: saved(table).replace(b"mismatch", b'"mismatch')[:-1],
    "line 4: it has 5 fields": lambda table: saved([*table[:3], table[3][:5]]),
    "line 4: it has 45 fields": lambda table: saved([*table[:3], [*table[3], "stray"]]),
    "line 4: cycles '1.2E.06' has been rounded": swap(b"1200000", b"1.2E+06"),
    "line 4: cycles '1.200' is not a plain whole number": swap(b"1200000", b"1.200"),
    "line 4: cycles '9{30}'": swap(b"1200000", b"9" * 30),
    "line 4: schema '3' is newer.*Upgrade": swap(b"\n2,20260103", b"\n3,20260103"),
    "line 4: schema '3' is newer": lambda table: saved([*table[:3], ["3", *table[3][1:], "more"]]),
    "line 2: schema '3' is newer": lambda _: b"schema,something\n3,else\n",
    "line 1: no column is named metrics": lambda table: saved(each[:-4] for each in table),
    "line 3: git left a conflict marker": lambda table: saved([*table[:2], ["<<<<<<< HEAD"], *table[2:]]),
    "line 1: git left a conflict marker": lambda table: saved([["<<<<<<< HEAD"], *table]),
}


def saved_again(folder, change):
    path = write(folder, ROWS) / "sum.csv"
    path.write_bytes(change(list(csv.reader(path.read_text(encoding="utf-8").splitlines()))))
    return path


@pytest.mark.parametrize("name", HARMLESS)
def test_it_reads_the_same_and_takes_more_rows(tmp_path, name):
    path = saved_again(tmp_path, HARMLESS[name])
    before, more = path.read_bytes(), [counted(3, 7, artifacts="artifacts/a/b"), row(4)]
    assert read_results(tmp_path) == ROWS
    results.check(tmp_path, "sum")
    for each in more:
        results.append(tmp_path, each)
    assert read_results(tmp_path) == ROWS + more
    assert path.read_bytes().startswith(before)


@pytest.mark.parametrize("message", HARMFUL)
def test_it_is_refused_by_line_and_cause_and_left_as_it_is(tmp_path, message):
    results.append(tmp_path, row())  # the change comes after an append has found the file sound
    path = saved_again(tmp_path, HARMFUL[message])
    before = path.read_bytes()
    for use, *more in ((read_results,), (load_results,), (results.check, "sum"), (results.append, row(3))):
        with pytest.raises(UsageError, match=f"sum.csv, {message}"):
            use(tmp_path, *more)
    assert path.read_bytes() == before


def test_a_file_with_crlf_keeps_to_it(tmp_path):
    path = saved_again(tmp_path, HARMLESS["byte-order mark and CRLF"])
    results.append(tmp_path, row(3))
    assert path.read_bytes().count(b"\r\n") == path.read_bytes().count(b"\n") == 5


def test_a_very_long_detail_does_not_shut_the_file(tmp_path):
    results.append(tmp_path, row(detail="x" * 200_000))
    assert read_results(tmp_path)[0].detail.startswith("x" * 30_000)
