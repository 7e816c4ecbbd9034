"""A session holds the machine's lock, and ends all that it started and nothing else.

Every server also checks, as its test ends, that it is still running.
"""

import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from retrobench.harness.errors import Crashed, TimedOut, Unreachable
from retrobench.harness.system.locks import lock_machine
from retrobench.targets.unix.ssh import route, scripts
from retrobench.targets.unix.ssh.link import SshLink
from retrobench.targets.unix.ssh.settings import SshSettings
from tests.support import aix, sshd
from tests.support.labs import wait_until
from tests.support.relay import Relay
from tests.support.tools import need

pytestmark = pytest.mark.ssh

# All ignore the gentle signals. One child has closed its descriptors; in ORPHANS, two have lost their parent.
FAMILY = "trap '' TERM HUP; sleep 999 8<&- & sleep 999 & sleep 999"
ORPHANS = f"trap '' TERM HUP; (sleep 999 &); ({{setsid}} sleep 999 &); {FAMILY}"


@pytest.fixture
def bystander(stack):
    """Starts a command in another login to the same account, and returns its process id."""

    def bystander(server, name="neighbour"):
        link = SshLink(route.resolve("far", SshSettings(**server.settings(toolchains=["gcc"], legacy=True))))
        stack.callback(link.close)
        link.open()
        return int(link.start(f"exec sh -c 'echo $$; read line' {name}").makefile().readline())

    return bystander


def assert_a_time_out_leaves_nothing(connect, server, script):
    workspace = connect(server.settings(legacy=True)).workspace
    with pytest.raises(TimedOut):
        workspace.run(["sh", "-c", script.format(setsid=need("setsid"))], ".", 0.3)
    server.assert_tidy()
    assert workspace.run(["id"], ".", 60).returncode == 0


@sshd.on_servers()
def test_a_time_out_ends_the_whole_family_and_work_goes_on(connect, server):
    assert_a_time_out_leaves_nothing(connect, server, ORPHANS)


@pytest.mark.parametrize("shell", ["bash", "ksh"])
def test_likewise_in_other_shells_with_no_group(connect, start, tmp_path, shell):
    (tmp_path / "sh").symlink_to(need(shell))
    server = start(kind=sshd.serve_without_groups, env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    assert_a_time_out_leaves_nothing(connect, server, ORPHANS)


@sshd.on_servers("aix", "no-group")
def test_likewise_on_a_machine_without_proc(connect, server, monkeypatch):
    monkeypatch.setattr(scripts, "FUNCTIONS", scripts.FUNCTIONS.replace("/proc/", "/absent/"))
    assert_a_time_out_leaves_nothing(connect, server, FAMILY)


@sshd.on_servers("no-group")
def test_the_rest_of_the_servers_group_is_left_alone(connect, server, bystander):
    neighbour, driver = bystander(server), connect(server.settings())
    assert {os.getpgid(pid) for pid in server.processes()} == {server.pid}
    driver.close()
    wait_until(lambda: list(server.processes()) == [neighbour], 10)
    connect(server.settings())


def test_a_process_with_the_number_of_our_last_session_is_left_alone(connect, server, bystander):
    neighbour, session = bystander(server, "retrobench"), connect(server.settings()).workspace.session()
    session.lock(evict=f"{neighbour} session-before-the-restart")
    assert session.shell.run_short(f"kill -0 {neighbour}").status == 0
    assert neighbour in server.processes()


@sshd.on_servers()
def test_a_new_session_ends_the_one_whose_link_fell_silent(connect, server, relay):
    workspace = connect(server.settings(port=relay.port, legacy=True, connect_timeout=100)).workspace
    session, old = workspace.session(), set(server.processes())
    session.shell.call("sleep 999 >/dev/null 2>&1 &", 60)
    relay.mute()
    session.link.close()
    workspace.wipe()
    assert workspace.run(["id"], ".", 60).returncode == 0
    wait_until(lambda: not old & set(server.processes()), 10)
    workspace.close()
    server.assert_tidy()


@sshd.on_servers("openssh", "no-group")
def test_a_transfer_on_a_silent_link_is_ended_too(connect, server, relay):
    workspace = connect(server.settings(port=relay.port)).workspace
    with ThreadPoolExecutor() as pool:
        shipping = pool.submit(workspace.put, "one", {"data": bytes(30_000_000)})
        wait_until(lambda: relay.sent > 100_000)
        relay.mute()
        workspace.session().link.close()
        assert isinstance(shipping.exception(60), Unreachable)
    workspace.wipe()
    workspace.run(["id"], ".", 60)
    workspace.close()
    server.assert_tidy()


def test_a_session_outlives_its_lease_only_while_it_hears_from_us(connect, start, stack, monkeypatch):
    """On all the kinds of server at once, since it is mostly waiting."""
    monkeypatch.setattr("retrobench.targets.unix.ssh.session.lease_seconds", lambda hop: 2)
    monkeypatch.setattr("socket.gethostname", lambda: "another controller")

    def visit(kind):
        server = start(kind.__name__, kind=kind)
        relay = stack.enter_context(Relay(server.port))
        server.trust(relay.port)
        workspace = connect(server.settings(port=relay.port, legacy=True, connect_timeout=2.5)).workspace
        assert workspace.run(["/bin/sleep", "4.3"], ".", 60).returncode == 0
        relay.mute()
        with pytest.raises(Unreachable, match="the link was lost"):
            workspace.run(["id"], ".", 600)
        server.assert_tidy()

    with ThreadPoolExecutor() as pool:
        list(pool.map(visit, [sshd.serve, aix.serve_aix, sshd.serve_without_groups]))


@sshd.on_servers("openssh", "no-group")
def test_endless_output_is_stopped(connect, server, monkeypatch):
    monkeypatch.setattr("retrobench.targets.unix.ssh.shell.OUTPUT_LIMIT", 1 << 20)
    with pytest.raises(Crashed, match="printed over 1 MiB"):
        connect(server.settings()).workspace.run(["yes"], ".", 60)
    server.assert_tidy()


@sshd.on_servers()
def test_closing_from_another_thread_ends_the_command(connect, server):
    driver = connect(server.settings(legacy=True))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(driver.workspace.run, ["sh", "-c", ": >$HOME/began; sleep 999"], ".", 600)
        wait_until((server.home / "began").exists)
        driver.close()
        assert isinstance(running.exception(60), Unreachable)
    server.assert_tidy()


@sshd.on_servers("openssh", "aix", "no-group")
def test_runs_take_turns_by_the_machines_own_lock(driver_for, server, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "another controller")

    def visit(_):
        driver = driver_for(server.settings(legacy=True))
        driver.open()
        result = driver.workspace.run(
            ["sh", "-c", 'mkdir "$HOME/in" && /bin/sleep 0.3 && rmdir "$HOME/in"'], ".", 60
        )
        driver.close()
        return result.returncode

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(visit, range(3))) == [0, 0, 0]
    server.assert_tidy()


def test_different_machines_are_held_side_by_side(connect, start):
    servers = [start(), start("old", kind=aix.serve_aix)]
    for server in servers:
        connect(server.settings(legacy=True))
    assert all(list(server.locks.iterdir()) for server in servers)


def test_this_machine_over_ssh_waits_for_the_host_target(driver_for, server, caplog):
    held, driver = lock_machine(os.uname().nodename), driver_for(server.settings())
    opening = threading.Thread(target=driver.open)
    opening.start()
    wait_until(lambda: "waiting for another run" in caplog.text)
    held.release()
    opening.join()


def test_the_leftovers_of_a_machine_that_crashed_are_cleared(connect, server, monkeypatch):
    monkeypatch.setattr("socket.gethostname", lambda: "another controller")
    connect(server.settings()).workspace.put("junk", {"file": b""})
    for pid in sorted(server.processes()):
        os.kill(pid, signal.SIGKILL)
    assert list(server.home.rglob("junk"))
    with subprocess.Popen(["cat", "-", "retrobench/README.md"], stdin=subprocess.PIPE) as other:
        (server.locks / f"ssh.{other.pid}").mkdir()  # after a restart, that number is some other process
        connect(server.settings()).close()
    server.assert_tidy()
