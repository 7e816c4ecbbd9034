import contextlib
import subprocess

import pytest

from retrobench.harness.system import process
from retrobench.targets.unix.ssh.driver import SshDriver
from retrobench.targets.unix.ssh.settings import SshSettings
from tests.support import aix, sshd
from tests.support.labs import wait_until
from tests.support.relay import Relay
from tests.support.tools import need

SERVERS = {
    "openssh": sshd.serve,
    "aix": aix.serve_aix,
    "dropbear": sshd.serve_dropbear,
    "no-group": sshd.serve_without_groups,
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A home of the test's own, and no agent."""
    folder = tmp_path / "my home"
    (folder / ".ssh").mkdir(parents=True)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    return folder


@pytest.fixture
def stack():
    with contextlib.ExitStack() as held:
        yield held


@pytest.fixture
def start(tmp_path, stack):
    """Starts a server, which lasts as long as the test."""

    def start(name="far", kind=sshd.serve, **options):
        return stack.enter_context(kind(tmp_path / name, **options))

    return start


@pytest.fixture
def server(request, start):
    """OpenSSH, unless the test's parameter `server` names another of SERVERS."""
    return start(kind=SERVERS[getattr(request, "param", "openssh")])


@pytest.fixture
def agent(tmp_path_factory, stack, monkeypatch):
    """Starts an agent, and returns a function that gives it keys."""
    path = tmp_path_factory.mktemp("a") / "s"
    stack.enter_context(process.started([need("ssh-agent"), "-D", "-a", path], stdout=subprocess.DEVNULL))
    wait_until(path.exists)
    monkeypatch.setenv("SSH_AUTH_SOCK", str(path))
    return lambda *keys: subprocess.run(["ssh-add", "-q", *keys], check=True)


@pytest.fixture
def relay(server, stack):
    cable = stack.enter_context(Relay(server.port))
    server.trust(cable.port)
    return cable


@pytest.fixture
def driver_for(stack):
    """Makes a driver, not yet open, from a target's keys."""

    def driver_for(keys):
        driver = SshDriver("far", SshSettings(**{"driver": "ssh", "toolchains": ["gcc"]} | keys))
        return stack.enter_context(contextlib.closing(driver))

    return driver_for


@pytest.fixture
def connect(driver_for):
    """Opens a driver, and sees that a command runs through it."""

    def connect(keys):
        driver = driver_for(keys)
        driver.open()
        assert driver.workspace.run(["echo", "hello"], ".", 60).stdout == b"hello\n"
        return driver

    return connect
