"""`lab nightly` as cron runs it."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.labs import ADDER, adder_lab, rows_of, write
from tests.support.repositories import commit, git
from tests.support.tools import lab

NIGHTLY = "[targets.coco-sim]\n[nightly]\n"


@pytest.mark.slow
def test_the_printed_line_runs_silently_in_a_bare_environment(tmp_path):
    folder = adder_lab(tmp_path / "Zoë's 100% lab")
    *when, command = lab("nightly", "--print-cron", cwd=folder).stdout.split(" ", 5)
    assert (when, "%" in command.replace("\\%", "")) == (["15", "3", "*", "*", "*"], False)
    assert not (folder / "results").exists()
    bare = {"HOME": str(tmp_path), "RETROBENCH_LOCKS": os.environ["RETROBENCH_LOCKS"]}
    done = subprocess.run(
        ["/bin/sh", "-c", command.replace("\\%", "%")], env=bare, cwd="/", capture_output=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert [row["status"] for row in rows_of(folder)] == ["ok"]
    assert "demo" in (folder / "results/index.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_what_the_update_brings_is_what_runs(tmp_path):
    origin, folder = adder_lab(tmp_path / "origin", NIGHTLY + 'update = "git pull"'), tmp_path / "clone"
    commit(origin, "Begin")
    git(tmp_path, "clone", origin, folder)
    assert lab("nightly", cwd=folder).stdout == ""
    changes = {
        "lab.toml": NIGHTLY + 'update = "git pull"\nnotify = "cat > results/mail"',
        "benchmarks/demo/add.asm": ADDER.replace("        rts", "        nop\n        rts"),
    }
    head = commit(origin, "Slow down", changes)
    done = lab("nightly", cwd=folder)
    assert (done.returncode, rows_of(folder)[-1]["commit"]) == (1, head)
    assert "20 cycles to 22 cycles" in (folder / "results/mail").read_text()


@pytest.mark.slow
def test_an_update_that_hangs_is_stopped_and_reported_and_the_night_goes_on(tmp_path):
    adder_lab(tmp_path, NIGHTLY + 'update = "sleep 600"\ncommand_timeout = 0.2')
    done = lab("nightly", cwd=tmp_path)
    assert (done.returncode, "update command was stopped after 0.2 s" in done.stdout) == (2, True)
    assert len(rows_of(tmp_path)) == 1


def test_it_never_overlaps_itself(tmp_path):
    adder_lab(tmp_path, NIGHTLY + 'update = "touch updated"')
    with FileLock(tmp_path / "results/.nightly.lock"):
        assert "still at work" in lab("nightly", cwd=tmp_path).stdout
    assert not (tmp_path / "updated").exists()
    assert not (tmp_path / "results/demo.csv").exists()


@pytest.mark.slow
def test_it_goes_on_past_a_missing_machine_and_a_broken_benchmark(tmp_path):
    gone = '[targets.gone]\ndriver = "coco"\ntoolchains = ["builtin"]\nbaud = 57600\n'
    gone += f'port = "{tmp_path}/no-port"\n'
    away = '[targets.away]\ndriver = "coco-sim"\ntoolchains = ["builtin"]\nattached_to = "elsewhere"\n'
    adder_lab(tmp_path, gone + away + NIGHTLY + 'targets = ["gone", "away", "coco-sim"]')
    write(tmp_path, {"benchmarks/broken/bench.toml": "["})
    done = lab("nightly", "--junit", "out/night.xml", cwd=tmp_path)
    assert {row["target"]: row["status"] for row in rows_of(tmp_path)} == {
        "gone": "unreachable",
        "coco-sim": "ok",
    }
    assert (done.returncode, "UNREACHABLE: gone" in done.stdout, "broken/bench.toml" in done.stdout) == (
        2,
        True,
        True,
    )
    assert 'errors="2"' in (tmp_path / "out/night.xml").read_text()


@pytest.mark.slow
def test_a_failed_command_and_its_output_stay_out_of_the_results_and_the_mail(tmp_path):
    leak = "T=s3cr3t; echo $T; echo $T >&2; exit 9"
    adder_lab(tmp_path, NIGHTLY + f'update = "{leak}"\nnotify = "cat > results/mail; {leak}"')
    done = lab("nightly", cwd=tmp_path)
    written = "".join(file.read_text() for file in (tmp_path / "results").rglob("*") if file.is_file())
    assert (done.returncode, "s3cr3t" in done.stdout + done.stderr + written) == (2, False)
    assert "update command ended with status 9" in (tmp_path / "results/index.html").read_text()
    log = Path(re.search(r"output in (\S+),", done.stdout)[1])
    assert (log.read_text(), log.stat().st_mode & 0o777) == ("s3cr3t\ns3cr3t\n", 0o600)
