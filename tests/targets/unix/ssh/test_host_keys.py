import subprocess

import pytest

from retrobench.harness.errors import Unreachable
from tests.support import sshd

pytestmark = pytest.mark.ssh


@pytest.fixture
def stranger(tmp_path):
    return sshd.public(sshd.make_key(tmp_path / "stranger"))


def assert_refused(connect, server, words, keys=None):
    with pytest.raises(Unreachable, match=words) as caught:
        connect(keys or server.settings())
    assert "nothing was sent" in str(caught.value)
    assert sshd.USER not in server.log.read_text()  # not even the user's name
    return str(caught.value)


def test_an_unknown_key_is_refused_whatever_ssh_config_says(connect, server):
    server.known_hosts.unlink()
    (server.folder / "ssh_config").write_text("StrictHostKeyChecking no\nGlobalKnownHostsFile none\n")
    message = assert_refused(connect, server, "is not in")
    listing = subprocess.run(["ssh-keygen", "-lf", server.host_key()], capture_output=True, text=True)
    assert listing.stdout.split()[1] in message
    assert not server.known_hosts.exists()


@sshd.on_servers("openssh", "dropbear")
def test_a_changed_key_is_refused(connect, server, stranger):
    server.known_hosts.write_text(f"[127.0.0.1]:{server.port} {stranger}\n")
    assert "ssh-keygen -R" in assert_refused(connect, server, "has changed")


@pytest.mark.parametrize("names", ["[127.0.0.1]:{port}", "*"])
def test_a_revoked_key_is_refused_though_also_listed(connect, server, names):
    with server.known_hosts.open("a") as file:
        file.write(f"@revoked {names.format(port=server.port)} {sshd.public(server.host_key())}\n")
    assert_refused(connect, server, "revoked")


@pytest.mark.parametrize("binary", [False, True])
def test_revoked_host_keys_in_ssh_config(connect, server, binary):
    def revoke(key):
        listing = server.folder / "revoked"
        listing.write_text(sshd.public(key))
        if binary:
            subprocess.run(["ssh-keygen", "-q", "-k", "-f", listing, f"{key}.pub"], check=True)
        with (server.folder / "ssh_config").open("a") as file:
            file.write(f"RevokedHostKeys {listing}\n")

    revoke(server.host_key())
    assert_refused(connect, server, "revoked")
    revoke(server.key)
    connect(server.settings())


def test_an_authority_line_does_not_vouch_for_the_key_itself(connect, server):
    server.known_hosts.write_text(f"@cert-authority * {sshd.public(server.host_key())}\n")
    assert_refused(connect, server, "is not in")


def test_the_key_of_another_port_is_not_taken_for_a_changed_one(connect, server, stranger):
    server.known_hosts.write_text(f"127.0.0.1 {stranger}\n")
    assert "ssh-keygen -R" not in assert_refused(connect, server, "is not in")


def test_hashed_names(connect, server):
    subprocess.run(["ssh-keygen", "-q", "-H", "-f", server.known_hosts], check=True, capture_output=True)
    assert "127.0.0.1" not in server.known_hosts.read_text()
    connect(server.settings())


@pytest.mark.parametrize("names", ["other,[127.0.0.1]:{port}", "[127.0.0.?]:*", "127.0.0.1"])
def test_lines_as_people_write_them(connect, server, stranger, names):
    own = f"{names.format(port=server.port)}\t{sshd.public(server.host_key())} a comment"
    old = f"{names.format(port=server.port)} {stranger}"
    server.known_hosts.write_text("\r\n".join(["# hosts", "", "nonsense", old, own, ""]))
    connect(server.settings())


@pytest.mark.parametrize("known", ["rsa", "ecdsa", "ed25519"])
def test_of_several_keys_the_known_one_is_asked_for(connect, start, known):
    server = start(host_keys=["ed25519", "ecdsa", "rsa"])
    server.known_hosts.unlink()
    server.trust(server.port, known)
    connect(server.settings())


def test_a_jump_hosts_key_is_checked_before_the_target_is_reached(connect, start, stranger):
    server, gate = start(), start("gate")
    keys = server.settings(jump=f"{sshd.USER}@127.0.0.1:{gate.port}")
    assert_refused(connect, gate, "jump host .* is not in", keys)
    with server.known_hosts.open("a") as file:
        file.write(f"[127.0.0.1]:{gate.port} {stranger}\n")
    assert_refused(connect, gate, "jump host .* has changed", keys)
    assert "Connection from" not in server.log.read_text()
