import contextlib

import pytest

from retrobench.targets.unix.ssh.driver import SshDriver
from retrobench.targets.unix.ssh.settings import SshSettings
from tests.support import sshd
from tests.support.relay import Relay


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
def server(start):
    return start()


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
