"""Each command that a message suggests is pasted into a shell, and must do what the message says."""

import os
import re
import socket

import pytest

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from tests.support import sshd
from tests.support.relay import Relay

pytestmark = pytest.mark.ssh

# What the user types at each prompt.
ANSWERS = """#!/bin/sh
case $1 in *"continue connecting"*) echo yes;; "Enter passphrase for /"*) echo secret;; *) echo;; esac
"""


@pytest.fixture(autouse=True)
def no_retries(monkeypatch):
    monkeypatch.setattr("retrobench.targets.unix.ssh.workspace.PAUSES", ())


@pytest.fixture
def refusal(connect):
    def refusal(keys, words):
        with pytest.raises(Unreachable, match=words) as caught:
            connect(keys)
        return str(caught.value)

    return refusal


@pytest.fixture
def paste(tmp_path):
    """Runs every command in a message, and returns their output. A login is given `echo hello`."""
    askpass = tmp_path / "askpass"
    askpass.write_text(ANSWERS)
    askpass.chmod(0o755)

    def paste(message, then=""):
        commands = re.findall(r"(?:with|works): (.*)", message)
        assert commands
        env = os.environ | {"SSH_ASKPASS": str(askpass), "SSH_ASKPASS_REQUIRE": "force", "SHELL": "/bin/sh"}
        script = "\n".join([*commands, then])
        done = process.run(["sh", "-e", "-c", script], input=b"echo hello\n", env=env, timeout=60)
        assert done.returncode == 0, (script, done.stderr)
        return done.stdout.decode()

    return paste


def configure(server, *lines):
    config = server.folder / "ssh_config"
    config.write_text("\n".join([*lines, config.read_text()]))


def serve_like_openssh_3(folder):
    """With its key exchanges, though not its group of 1024 bits, which today's sshd will not propose."""
    kex = "KexAlgorithms diffie-hellman-group-exchange-sha1,diffie-hellman-group1-sha1"
    return sshd.serve(folder, config=[kex, *sshd.LEGACY], host_keys=["rsa"], key="rsa")


@pytest.mark.parametrize(
    "setting",
    [
        "",
        "StrictHostKeyChecking yes",
        "BatchMode yes",
        "NoHostAuthenticationForLocalhost yes",
        "GlobalKnownHostsFile {known}",
        "KnownHostsCommand /bin/cat {known}",
    ],
)
def test_an_unknown_host(connect, refusal, paste, server, tmp_path, setting):
    configure(server, setting.format(known=server.known_hosts))
    keys = server.settings(known_hosts=str(tmp_path / "it's 100% new/hosts"))
    assert "hello" in paste(refusal(keys, "is not in"))
    connect(keys)


@pytest.mark.parametrize("files", ["/dev/null", "none"])
def test_an_ssh_config_that_keeps_no_host_keys(connect, refusal, paste, server, home, files):
    configure(server, f"UserKnownHostsFile {files}", "StrictHostKeyChecking no")
    keys = server.settings(known_hosts=None)
    paste(refusal(keys, "is not in .*/.ssh/known_hosts"))
    connect(keys)
    assert (home / ".ssh/known_hosts").exists()


def test_a_host_that_ssh_knows_by_its_certificate(connect, refusal, paste, start, tmp_path):
    office, host_key = sshd.make_key(tmp_path / "office"), sshd.make_key(tmp_path / "host")
    certificate = sshd.certify(host_key, office, "127.0.0.1", "-h")
    server = start(config=[f"HostKey {host_key}", f"HostCertificate {certificate}"], host_keys=[])
    server.known_hosts.write_text(f"@cert-authority * {sshd.public(office)}\n")
    paste(refusal(server.settings(), "is not in"))
    connect(server.settings())


def test_a_changed_key_that_stands_in_two_files(connect, refusal, paste, server, home):
    for name in "ab":
        (server.folder / name).write_text(f"[127.0.0.1]:{server.port} {sshd.public(server.key)}\n")
    configure(server, f"UserKnownHostsFile {server.folder}/a {server.folder}/b")
    keys = server.settings(known_hosts=None)
    assert "hello" in paste(refusal(keys, "has changed"))
    connect(keys)


@pytest.mark.parametrize("setting", ["", "KexAlgorithms +diffie-hellman-group-exchange-sha1"])
def test_an_unknown_old_server(connect, refusal, paste, start, setting):
    server = start(kind=serve_like_openssh_3)
    server.known_hosts.unlink()
    configure(server, setting)
    output = paste(refusal(server.settings(legacy=True), "is not in").replace(": ssh ", ": 2>&1 ssh -v "))
    assert "hello" in output and "kex: algorithm: diffie-hellman-group1-sha1" in output
    connect(server.settings(legacy=True))


def test_legacy_set_for_a_server_that_is_not_old(refusal, paste, start):
    server = start(key="rsa")
    server.known_hosts.unlink()
    assert "hello" in paste(refusal(server.settings(legacy=True), "is not in"))


def test_each_unknown_host_in_a_chain_of_jump_hosts(connect, refusal, paste, start):
    server, gates = start(kind=sshd.serve_legacy, shell="sh"), [start("outer"), start("inner")]
    for gate in gates:
        (gate.folder / "authorized_keys").write_text(sshd.public(server.key))
    server.known_hosts.unlink()
    keys = server.settings(legacy=True, jump=",".join(f"guest@127.0.0.1:{gate.port}" for gate in gates))
    for words in (f"{gates[0].port}: the host key", f"{gates[1].port}: the host key", "far: the host key"):
        assert "hello" in paste(refusal(keys, words))
    connect(keys)


@pytest.fixture
def old_server_and_relay(start, stack):
    server = start(kind=serve_like_openssh_3)
    relay = stack.enter_context(Relay(server.port))
    server.trust(relay.port)
    return server, relay


@pytest.mark.parametrize(("cut_after", "words"), [(0, "no SSH session began"), (3000, "the link was lost")])
def test_a_link_that_broke(refusal, paste, old_server_and_relay, cut_after, words):
    server, relay = old_server_and_relay
    relay.cut_after, relay.cuts_left = cut_after, 1
    assert "hello" in paste(refusal(server.settings(port=relay.port, legacy=True), words))


def test_a_server_that_was_silent(refusal, paste, old_server_and_relay):
    server, relay = old_server_and_relay
    relay.plugged = False
    message = refusal(server.settings(port=relay.port, legacy=True, connect_timeout=0.2), "silent")
    relay.plugged = True
    assert "hello" in paste(message)


def test_a_server_that_was_off(refusal, paste, start, stack):
    server = start(kind=serve_like_openssh_3)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        message = refusal(server.settings(port=port, legacy=True), "cannot reach")
    server.trust(stack.enter_context(Relay(server.port, port)).port)
    assert "hello" in paste(message)


def test_a_login_that_gave_no_shell(refusal, paste, start):
    server = start(kind=sshd.serve_legacy, shell="bash")
    (server.home / ".bashrc").write_text("exit")
    message = refusal(server.settings(legacy=True), "gave no shell")
    (server.home / ".bashrc").unlink()
    assert paste(message) == "hello\n"


def test_a_faulty_ssh_config(refusal, paste, server):
    configure(server, "Colour blue")
    message = refusal(server.settings(), "cannot use its configuration")
    (server.folder / "ssh_config").write_text("")
    assert f"port {server.port}" in paste(message)


@pytest.mark.parametrize("named_in_config", [False, True])
def test_a_locked_key(connect, refusal, paste, server, agent, home, monkeypatch, named_in_config):
    sshd.lock_with_passphrase(server.key)
    config = f"IdentityAgent {os.environ['SSH_AUTH_SOCK']}" if named_in_config else ""
    (server.folder / "ssh_config").write_text(config)
    if named_in_config:
        monkeypatch.delenv("SSH_AUTH_SOCK")
    keys = server.settings(key=str(server.key.rename(home / "my key")))
    paste(refusal(keys, "has a passphrase"))
    connect(keys)


@pytest.mark.parametrize("config", ["", "IdentityAgent {socket}"])
def test_a_locked_key_and_no_agent(refusal, paste, server, tmp_path_factory, config):
    sshd.lock_with_passphrase(server.key)
    (server.folder / "ssh_config").write_text(config.format(socket=tmp_path_factory.mktemp("a") / "s"))
    message = refusal(server.settings(), "has a passphrase")
    ending = "Stop the agent with: trap 'ssh-agent -k' EXIT\n"
    assert sshd.public(server.key) in paste(ending + message, then="ssh-add -L")


def test_an_old_server_and_no_rsa_key(connect, refusal, paste, start, home):
    server = start(kind=sshd.serve_legacy)
    (home / ".ssh").rmdir()
    paste(refusal(server.settings(legacy=True, key=None), "needs an RSA key"))
    [made] = (home / ".ssh").glob("*.pub")
    (server.folder / "authorized_keys").write_text(made.read_text())
    connect(server.settings(legacy=True, key=str(made.with_suffix(""))))
