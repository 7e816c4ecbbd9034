"""Faults as the user meets them, through `lab run`."""

import random
import signal
import socket
import subprocess

import pytest

from retrobench.harness.config.lab import load_lab
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.system import process
from tests.support import sshd
from tests.support.labs import make_lab, rows_of, wait_until
from tests.support.tools import LAB, ROOT, lab

pytestmark = pytest.mark.ssh

INPUT = random.Random(1).randbytes(600_000)
BENCH = 'input = "input"\nexpected = "sum"\n[variants.c]\nsources = ["sum.c"]\n'
# Adds up its input. While there is a file called hold in the folder that it is given, it says so and waits.
PROGRAM = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
int main(int argc, char **argv) {
    long sum = 0;
    int byte;
    if (chdir(argv[1]) == 0 && access("hold", F_OK) == 0) {
        signal(SIGTERM, SIG_IGN);
        signal(SIGHUP, SIG_IGN);
        fclose(fopen("held", "w"));
        if (fork()) for (;;) pause(); else for (;;) pause();
    }
    while ((byte = getchar()) != EOF) sum += byte;
    printf("%ld", sum);
    return 0;
}
"""


@pytest.fixture
def lab_for(tmp_path):
    def lab_for(server, more="", program=PROGRAM, **changes):
        bench = f'{BENCH}args = ["{server.home}"]\n'
        files = {"bench.toml": bench, "sum.c": program, "input": INPUT, "sum": str(sum(INPUT))}
        return make_lab(tmp_path / "lab", files, server.table("far", toolchains=["gcc"], **changes) + more)

    return lab_for


@pytest.fixture
def held_run(server, stack):
    """Starts `lab run`, and returns once the program is waiting. Later starts of it will not wait."""

    def held_run(folder):
        (server.home / "hold").touch()
        argv = [LAB, "run", "-t", "far"]
        child = stack.enter_context(process.started(argv, cwd=folder, stdout=-1, stderr=subprocess.STDOUT))
        wait_until((server.home / "held").exists)
        (server.home / "hold").unlink()
        return child

    return held_run


def assert_outcome(folder, server, code, status, words=""):
    """Checks the only row, and that the machine is left tidy."""
    [row] = rows_of(folder)
    assert (code, row["status"]) == ({"ok": 0, "unreachable": 3}.get(status, 1), status), row["detail"]
    assert words in row["detail"]
    assert (row["bit_exact"], bool(row["seconds"])) == (("true", True) if status == "ok" else ("", False))
    server.assert_tidy()


def run(folder, *options):
    result = lab("run", "-t", "far", *options, cwd=folder)
    assert "Traceback" not in result.stderr
    return result.returncode


@sshd.on_servers("openssh", "dropbear")
def test_a_link_cut_during_a_transfer(lab_for, server, relay):
    relay.cut_after, relay.cuts_left = len(INPUT) // 2, 1
    folder = lab_for(server, port=relay.port)
    assert_outcome(folder, server, run(folder), "ok")
    assert relay.connections == 2


@pytest.mark.parametrize("fault", ["cut", "mute"])
def test_a_link_lost_during_a_run_is_made_again(lab_for, held_run, server, relay, fault):
    folder = lab_for(server, port=relay.port, connect_timeout=2)
    child = held_run(folder)
    getattr(relay, fault)()
    assert b"the link dropped" in child.communicate(timeout=120)[0]
    assert_outcome(folder, server, child.returncode, "ok")


def test_a_machine_that_dies_during_a_run(lab_for, held_run, server, relay):
    folder = lab_for(server, port=relay.port, connect_timeout=2)
    child = held_run(folder)
    relay.plugged = False
    relay.cut()
    assert_outcome(folder, server, child.wait(120), "unreachable", "silent")


def test_a_host_key_that_changes_during_a_run(lab_for, held_run, start, server, relay):
    folder = lab_for(server, port=relay.port)
    child, other = held_run(folder), start("other")
    relay.to_port = other.port
    relay.cut()
    assert_outcome(folder, server, child.wait(120), "unreachable", "has changed")
    assert sshd.USER not in other.log.read_text()


@sshd.on_servers("openssh", "no-group")
def test_a_hung_program(lab_for, server):
    (server.home / "hold").touch()
    folder = lab_for(server)
    assert_outcome(folder, server, run(folder, "--timeout", "1"), "timeout")
    assert (server.home / "held").exists()


@sshd.on_servers("openssh", "no-group")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_lab_ends_the_program_and_frees_the_lock(lab_for, held_run, server, ending):
    folder = lab_for(server)
    child = held_run(folder)
    child.send_signal(ending)
    assert b"Traceback" not in child.communicate(timeout=120)[0]
    assert child.returncode != 0 and not (folder / "results/demo.csv").exists()
    server.assert_tidy()


WRITER = """
#include <stdio.h>
int main(void) {
    FILE *file = fopen("scratch", "w");
    while (fputc(0, file) != EOF) continue;
    return 1;
}
"""


@pytest.mark.parametrize(
    ("size", "program"), [("256k", PROGRAM), ("2m", WRITER)], ids=["shipping", "running"]
)
def test_a_full_disk(lab_for, start, tmp_path, size, program):
    (disk := tmp_path / "disk").mkdir()
    mount = f'mount -t tmpfs -o size={size} disk "$0" && exec "$@"'
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("this machine allows no private mount")
    server = start(launcher=launcher)
    folder = lab_for(server, program=program, work_dir=str(disk))
    assert_outcome(folder, server, run(folder), "unreachable", "the disk is full")


def test_a_limit_on_file_size(lab_for, start):
    server = start(config=['ForceCommand ulimit -f 200; eval "$SSH_ORIGINAL_COMMAND"'])
    folder = lab_for(server)
    assert_outcome(folder, server, run(folder), "unreachable", "over a limit")
    assert list(server.home.rglob("retrobench-*")) == []


def test_a_dead_host_does_not_stop_the_others(lab_for, server):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        folder = lab_for(server, server.table("dead", toolchains=["gcc"], port=closed.getsockname()[1]))
        assert run(folder, "-t", "dead") == 3
    assert {row["target"]: row["status"] for row in rows_of(folder)} == {"far": "ok", "dead": "unreachable"}


def test_the_shipped_lab_plans_nothing_for_obsidian_away_from_kootenai(monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "laptop")
    cells = plan(load_lab(ROOT / "lab.toml"), Selection(benchmarks=["mnist"]))
    assert {cell.obstacle.status for cell in cells if cell.target == "obsidian"} == {"skipped"}


def test_a_target_attached_elsewhere_is_left_alone(lab_for, server):
    folder = lab_for(server, attached_to="some-other-machine")
    for command in ("run", "check", "list"):
        lab(command, cwd=folder)
    assert [row["status"] for row in rows_of(folder) if row["target"] == "far"] in ([], ["skipped"])
    assert "Connection from" not in server.log.read_text()
