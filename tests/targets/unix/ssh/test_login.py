"""Where ssh logs in without a prompt, so does the lab."""

import subprocess

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from retrobench.harness.errors import Unreachable
from tests.support import sshd

pytestmark = pytest.mark.ssh


def test_the_agent_serves_unless_identities_only(connect, server, agent):
    agent(server.key)
    connect(server.settings(key=None, ssh_config=None)).close()
    (server.folder / "ssh_config").write_text("IdentitiesOnly yes\n")
    with pytest.raises(Unreachable, match="there is no key to try"):
        connect(server.settings(key=None))


def test_a_locked_key_is_taken_from_the_agent_ahead_of_its_others(connect, start, agent, tmp_path):
    server = start(config=["MaxAuthTries 1"])
    agent(sshd.make_key(tmp_path / "other"), server.key)
    sshd.lock_with_passphrase(server.key)
    connect(server.settings(ssh_config=None))


def test_the_agent_signs_with_sha1_for_an_old_server(connect, start, agent):
    server = start(kind=sshd.serve_legacy)
    agent(server.key)
    connect(server.settings(key=None, ssh_config=None, legacy=True))


def test_a_locked_key_is_explained_and_never_asked_about(connect, server):
    sshd.lock_with_passphrase(server.key)
    with pytest.raises(Unreachable, match=r"has a passphrase.\nRemove IdentityAgent none.*\n.*ssh-add"):
        connect(server.settings())


@pytest.mark.parametrize(("content", "words"), [(None, "does not exist"), ("hello", "cannot be read")])
def test_a_bad_key_file_is_named(connect, server, tmp_path, content, words):
    if content:
        (tmp_path / "bad").write_text(content)
    with pytest.raises(Unreachable, match=f"bad {words}"):
        connect(server.settings(key=str(tmp_path / "bad")))


def test_a_refused_key_says_where_it_belongs(connect, server, tmp_path):
    with pytest.raises(Unreachable, match=r"refused ssh-ed25519(.|\n)*authorized_keys") as caught:
        connect(server.settings(key=str(sshd.make_key(tmp_path / "other"))))
    assert "legacy" not in str(caught.value)


def test_a_server_that_tires_of_wrong_keys(connect, start, agent, tmp_path):
    server = start(config=["MaxAuthTries 2"])
    agent(*(sshd.make_key(tmp_path / name) for name in "abc"), server.key)
    with pytest.raises(Unreachable, match="no more tries"):
        connect(server.settings(key=None, ssh_config=None))


@pytest.mark.parametrize(
    ("key_type", "form"),
    [
        *((key_type, "PKCS8") for key_type in ("rsa", "ecdsa", "ed25519")),
        *((key_type, "TraditionalOpenSSL") for key_type in ("rsa", "ecdsa")),
        *((key_type, "OpenSSH") for key_type in ("rsa", "ecdsa")),  # with no comment
    ],
)
def test_every_format_of_key_file(connect, start, key_type, form):
    server = start(key=key_type)
    key = serialization.load_ssh_private_key(server.key.read_bytes(), None)
    server.key.write_bytes(key.private_bytes(Encoding.PEM, getattr(PrivateFormat, form), NoEncryption()))
    connect(server.settings())


@pytest.mark.parametrize("where", ["file", "agent"])
@sshd.on_servers("openssh", "dropbear")
def test_a_certificate_for_another_site_beside_the_key(connect, server, agent, tmp_path, where):
    sshd.certify(server.key, sshd.make_key(tmp_path / "office"), "someone")
    if where == "agent":
        agent(server.key)
        connect(server.settings(key=None, ssh_config=None))
    else:
        connect(server.settings())


def test_a_damaged_certificate_beside_the_key(connect, server):
    for content in ("", "nonsense", "ssh-ed25519-cert-v01@openssh.com AAAA", "a b c"):
        (server.folder / "key-cert.pub").write_text(content)
        connect(server.settings()).close()


@pytest.mark.parametrize("key_type", ["rsa", "ed25519"])
@pytest.mark.parametrize("where", ["beside the key", "CertificateFile", "alone in the agent"])
def test_a_server_that_takes_only_a_certificate(connect, start, agent, tmp_path, where, key_type):
    office = sshd.make_key(tmp_path / "office")
    server = start(key=key_type)
    (server.folder / "authorized_keys").write_text(f"cert-authority {sshd.public(office)}\n")
    certificate = sshd.certify(server.key, office, sshd.USER)
    keys = server.settings()
    if where == "CertificateFile":
        (server.folder / "ssh_config").write_text(f"CertificateFile {certificate.rename(tmp_path / 'c')}\n")
    elif where == "alone in the agent":
        agent(server.key)
        subprocess.run(["ssh-add", "-q", "-k", "-d", server.key], check=True)
        keys = server.settings(key=None, ssh_config=None)
    connect(keys)


@pytest.mark.parametrize(
    "how",
    [
        {"config": ["PasswordAuthentication yes", "PermitEmptyPasswords yes"]},
        {"kind": sshd.serve_dropbear, "options": ["-B"]},
    ],
    ids=["openssh", "dropbear"],
)
def test_a_server_that_asks_for_no_authentication_still_has_its_key_checked(connect, start, how):
    server = start(**how)
    server.remove_password()
    connect(server.settings(key=None)).close()
    server.known_hosts.unlink()
    with pytest.raises(Unreachable, match="nothing was sent"):
        connect(server.settings(key=None))


def test_a_server_that_wants_two_keys(connect, start, agent, tmp_path):
    server, second = (
        start(config=["AuthenticationMethods publickey,publickey"]),
        sshd.make_key(tmp_path / "2"),
    )
    with (server.folder / "authorized_keys").open("a") as file:
        file.write(sshd.public(second))
    agent(second)
    connect(server.settings(ssh_config=None))


def test_a_server_that_takes_only_passwords(connect, start):
    server = start(config=["PubkeyAuthentication no", "PasswordAuthentication yes"])
    with pytest.raises(Unreachable, match="Set PubkeyAuthentication yes"):
        connect(server.settings())


def test_the_login_service_is_asked_for_once(connect, start):
    server = start(config=["LogLevel DEBUG3"])
    connect(server.settings())
    assert server.log.read_text().count("receive packet: type 5 ") == 1


def test_a_key_that_the_server_cannot_take_does_not_end_the_login(connect, start, agent, tmp_path):
    server = start(config=["PubkeyAcceptedAlgorithms ssh-ed25519"])
    agent(sshd.make_key(tmp_path / "other", "rsa"), server.key)
    connect(server.settings(key=None, ssh_config=None))
