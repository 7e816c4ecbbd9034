import socket
import subprocess
import sys

import paramiko
import pytest
from pydantic import ValidationError

from retrobench.harness.errors import Unreachable
from retrobench.targets.unix.ssh import algorithms, route
from retrobench.targets.unix.ssh.settings import SshSettings
from retrobench.targets.unix.ssh.shell import Shell
from tests.support import sshd
from tests.support.labs import wait_until
from tests.support.tools import need

pytestmark = pytest.mark.ssh


def host_block(name, server, *more):
    lines = ["HostName 127.0.0.1", f"Port {server.port}", f"User {sshd.USER}", f"IdentityFile {server.key}"]
    lines += [*more, f"UserKnownHostsFile {server.known_hosts}", "GlobalKnownHostsFile none"]
    return f"Host {name}\n" + "".join(f"  {line}\n" for line in lines)


def test_the_usual_files_in_home_need_no_settings(connect, server, home):
    (home / ".ssh/id_ed25519").write_bytes(server.key.read_bytes())
    (home / ".ssh/known_hosts").write_bytes(server.known_hosts.read_bytes())
    connect({"host": f"{sshd.USER}@127.0.0.1", "port": server.port})


def test_include_alias_and_tokens_in_ssh_config(connect, server, home):
    (home / ".ssh/config").write_text("Include more/*.conf\n")
    (home / ".ssh/more").mkdir()
    (home / ".ssh/more/far.conf").write_text(
        f"Host far\nHostName 127.0.0.1\nPort {server.port}\nUser {sshd.USER}\nHostKeyAlias attic\n"
        f'IdentityFile %d/%r.key\nUserKnownHostsFile {home.parent}/absent "{home}/old hosts"\n'
    )
    (home / f"{sshd.USER}.key").write_bytes(server.key.read_bytes())
    (home / "old hosts").write_text(f"attic {sshd.public(server.host_key())}\n")
    assert connect({"host": "far"}).machine == "far"


def test_an_ssh_before_9_2_which_does_not_print_the_name_as_typed(connect, server, home, monkeypatch):
    (home / "ssh").write_text(f"#!/bin/sh\n{need('ssh')} \"$@\" | grep -v '^host '\n")
    (home / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(home), prepend=":")
    for name in ("Far", "gate"):
        (home / f"{name}.{name}").write_bytes(server.key.read_bytes())
    blocks = host_block("Far", server, "ProxyJump guest@gate:{port}") + host_block("gate", server)
    config = blocks.replace(str(server.key) + "\n", "%d/%n.%k\n").format(port=server.port)
    (home / ".ssh/config").write_text(config)
    connect({"host": "guest@Far"})


def test_a_chain_of_jump_hosts(connect, start, home):
    servers = {name: start(name) for name in ("outer", "inner", "far")}
    jump = {"far": ["ProxyJump outer,inner"]}
    (home / ".ssh/config").write_text(
        "".join(host_block(name, server, *jump.get(name, [])) for name, server in servers.items())
    )
    connect({"host": "far"})
    assert [server.logins() for server in servers.values()] == [1, 1, 1]


def test_a_proxy_command(connect, start, home):
    server, gate, config = start(), start("gate"), home / ".ssh/config"
    proxy = f"ProxyCommand ssh -F '{config}' -W %h:%p gate"
    config.write_text(host_block("far", server, proxy) + host_block("gate", gate))
    connect({"host": "far"})
    assert gate.logins() == 1


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ("Colour blue", "Bad configuration option: colour"),
        ("Host a\nProxyJump b\nHost b\nProxyJump a\nHost *\nHostName 127.0.0.1\nProxyJump a", "loop"),
        ("ProxyCommand false", "no SSH session began"),
    ],
)
def test_a_faulty_ssh_config_is_named(connect, server, monkeypatch, config, words):
    monkeypatch.setattr("retrobench.targets.unix.ssh.workspace.PAUSES", ())
    (server.folder / "ssh_config").write_text(config)
    with pytest.raises(Unreachable, match=words):
        connect(server.settings())


OLD = [
    "KexAlgorithms diffie-hellman-group1-sha1",
    "KexAlgorithms diffie-hellman-group-exchange-sha1",
    "HostKeyAlgorithms ssh-rsa",
    "Ciphers 3des-cbc",
    "MACs hmac-sha1\nCiphers aes128-ctr",
]


@pytest.mark.parametrize("only", OLD)
def test_an_old_algorithm_needs_legacy_and_says_so(connect, start, only):
    server = start(config=[only], host_keys=["rsa"], key="rsa")
    (server.folder / "ssh_config").write_text(only.replace(" ", " +"))  # which is not enough
    with pytest.raises(Unreachable, match="set legacy = true"):
        connect(server.settings())
    connect(server.settings(legacy=True, ssh_config=None))


def test_legacy_is_not_suggested_where_it_would_not_help(connect, start):
    server = start(config=["Ciphers chacha20-poly1305@openssh.com"])
    with pytest.raises(Unreachable, match=r"no cipher in common.*\nAdd aes128-\S+ to Ciphers"):
        connect(server.settings())


def test_without_legacy_a_key_never_signs_with_sha1(connect, start):
    server = start(config=["PubkeyAcceptedAlgorithms ssh-rsa"], key="rsa")
    with pytest.raises(Unreachable, match=r"cannot log in(.|\n)*legacy = true"):
        connect(server.settings())
    connect(server.settings(legacy=True))


def test_without_legacy_a_host_signature_with_sha1_is_refused(server):
    [hop] = route.resolve("far", SshSettings(**server.settings(toolchains=["gcc"])))
    key = paramiko.RSAKey.generate(1024)
    with socket.socket() as unused:
        transport = algorithms.make_transport(unused, hop, [])
    transport.H, transport.host_key_type = b"the exchange", "rsa-sha2-512"
    transport._verify_key(key.asbytes(), key.sign_ssh_data(transport.H, "rsa-sha2-512").asbytes())
    with pytest.raises(paramiko.SSHException, match="SHA-1"):
        transport._verify_key(key.asbytes(), key.sign_ssh_data(transport.H, "ssh-rsa").asbytes())


def test_legacy_is_for_the_target_and_not_its_jump_host(server):
    settings = SshSettings(**server.settings(toolchains=["gcc"], legacy=True, jump="127.0.0.1:1"))
    gate, target = (algorithms.allowed(hop, algorithms.KEX) for hop in route.resolve("far", settings))
    assert not any("sha1" in name for name in gate)
    assert target[: len(gate)] == gate and "diffie-hellman-group1-sha1" in target


@pytest.mark.parametrize("ends_first", [False, True])
def test_a_login_that_gives_no_shell_is_quoted(connect, start, monkeypatch, ends_first):
    def send_too_late(shell, commands, send=Shell.send):
        wait_until(lambda: shell._channel.closed)
        send(shell, commands)

    if ends_first:
        monkeypatch.setattr(Shell, "send", send_too_late)
    server = start(config=["ForceCommand echo This account is closed"])
    with pytest.raises(Unreachable, match="It said: This account is closed"):
        connect(server.settings())


def test_a_silent_server_is_given_up_after_one_try(connect, server, relay):
    relay.plugged = False
    with pytest.raises(Unreachable, match=r"silent for 0.5 s"):
        connect(server.settings(port=relay.port, connect_timeout=0.5))
    assert relay.connections == 1


@sshd.on_servers("openssh", "dropbear")
@pytest.mark.parametrize("bytes_before", [100, 700, 1000, 1300, 1600, 2000, 3000])
def test_a_link_cut_at_any_point_of_the_login_is_made_again(connect, server, relay, bytes_before):
    relay.cut_after, relay.cuts_left = bytes_before, 1
    connect(server.settings(port=relay.port))
    assert relay.connections == 2


def test_a_closed_port(connect, server):
    with socket.socket() as closed, pytest.raises(Unreachable, match="Connection refused"):
        closed.bind(("127.0.0.1", 0))
        connect(server.settings(port=closed.getsockname()[1]))


@pytest.mark.parametrize("host", ["", "-v", "pi:22", "two words", "ssh://pi"])
def test_what_is_not_a_host_name(host):
    with pytest.raises(ValidationError, match="not a host name"):
        SshSettings(driver="ssh", toolchains=["gcc"], host=host)


def test_planning_starts_nothing_looks_up_nothing_and_loads_no_fabric():
    program = """
import sys
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.unix.ssh.driver import SshDriver
events = []
sys.addaudithook(lambda event, _: events.append(event))
driver = SshDriver("far", SshDriver.Settings(driver="ssh", toolchains=["gcc"], host="me@localhost"))
assert driver.machine == "localhost"
assert driver.missing(Toolchain(name="xlc", cc="xlc", builds_on="target")) is None
driver.close()
assert not [event for event in events if event.startswith(("socket.", "subprocess."))]
assert not {"fabric", "paramiko"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
