"""What a revision's side of `lab compare --run` leaves out."""

import pytest
from click.testing import CliRunner

from retrobench.harness.cli.compare import command
from tests.support.labs import write
from tests.support.python_target import python_lab
from tests.support.repositories import commit

BENCH = 'expected = "out"\nvariants.v.sources = ["main.py"]\nvariants.w.sources = ["w.py"]'
RIGHT = "print(6 * 7)"


@pytest.mark.parametrize(
    ("old", "status", "words"),
    [
        ("from retrobench import Crashed; raise Crashed('no data.')", 2, "crashes at HEAD"),
        ("from retrobench import TimedOut; raise TimedOut('too long.')", 2, "times out at HEAD"),
        ("print(6 * 8)", 2, "is wrong at HEAD"),
        ("print(7 * 6)", 0, "2 same"),
    ],
)
def test_a_cell_that_fails_at_the_revision_is_no_success(tmp_path, monkeypatch, old, status, words):
    python_lab(tmp_path, monkeypatch, BENCH, RIGHT, {"w.py": old, "out": "42\n"})
    commit(tmp_path, "Start")
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"benchmarks/demo/w.py": RIGHT})
    done = CliRunner().invoke(command, ["--run", "-t", "two"], catch_exceptions=False)
    assert (done.exit_code, words in done.stdout) == (status, True)
