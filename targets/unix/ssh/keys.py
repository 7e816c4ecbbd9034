"""The keys and certificates that a login can offer: from the agent, and from files."""

import contextlib
import io
import os
import socket
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, PublicFormat
from paramiko.pkey import PublicBlob

from retrobench.harness.system import process
from retrobench.targets.unix.ssh import remedies
from retrobench.targets.unix.ssh.paramiko_private import agent_keys
from retrobench.targets.unix.ssh.route import TIMEOUT, Hop

CERTIFIED = "-cert-v01@openssh.com"  # ends the name of a certificate's type


@dataclass(frozen=True)
class LoginKey:
    """A public key or certificate, and what signs for it. paramiko takes it in place of a key."""

    public_blob: PublicBlob
    fingerprint: str  # of the key alone, so its certificates have the same one
    signer: paramiko.PKey

    @property
    def key_type(self) -> str:
        return self.public_blob.key_type.removesuffix(CERTIFIED)

    def sign_ssh_data(self, data: bytes, algorithm: str) -> paramiko.Message:
        return self.signer.sign_ssh_data(data, algorithm.removesuffix(CERTIFIED))


@contextlib.contextmanager
def identities(hop: Hop, notes: list[str]) -> Iterator[list[LoginKey]]:
    """The configured keys, then the agent's others, each followed by its certificates.

    They can sign until the block ends. `notes` gets a line for each key file that cannot be used.
    """
    with socket.socket(socket.AF_UNIX) as connection:
        in_agent = _ask_agent(hop, connection)
        keys = []
        for file in filter(os.path.exists, hop.keys):
            fingerprint = _fingerprint(file) if in_agent else ""
            held = [key for key in in_agent if key.fingerprint == fingerprint]
            keys += held or _read(hop, file, notes)
        if hop.options["identitiesonly"] != "yes":
            keys += in_agent
        yield _with_certificates(keys, hop.certificates)


def _ask_agent(hop: Hop, connection: socket.socket) -> list[LoginKey]:
    if not hop.agent:
        return []
    connection.settimeout(3 * hop.silence_limit)  # it may ask its user before it signs
    found = []
    with contextlib.suppress(OSError, paramiko.SSHException):
        connection.connect(str(hop.agent))
        for key in agent_keys(connection):
            found.append(LoginKey(PublicBlob(key.name, key.blob), key.fingerprint, key))
            # Or paramiko asks for a certificate's bare key, which the agent may not hold.
            key.inner_key = None  # type: ignore[attr-defined]
    return found


def _read(hop: Hop, file: Path, notes: list[str]) -> list[LoginKey]:
    try:
        key = _private_key(file.read_bytes())
    except TypeError:  # how cryptography asks for a passphrase
        notes.append(f"{file} has a passphrase.")
        if hop.options.get("identityagent") == "none":
            notes.append(f"Remove IdentityAgent none from {hop.config_file}.")
        notes.append(f"Give the key to the agent with: {remedies.add_key(hop, file)}")
    except (OSError, ValueError, UnsupportedAlgorithm, paramiko.SSHException):
        notes.append(f"{file} cannot be read as an RSA, ECDSA or Ed25519 private key.")
    else:
        return [LoginKey(PublicBlob(key.get_name(), key.asbytes()), key.fingerprint, key)]
    return []


def _private_key(content: bytes) -> paramiko.PKey:
    """cryptography reads every format, PKCS#8 included, and writes the one that paramiko reads best."""
    if b"BEGIN OPENSSH PRIVATE KEY" in content:
        key = serialization.load_ssh_private_key(content, password=None)
    else:
        key = serialization.load_pem_private_key(content, password=None)  # type: ignore[assignment]
    key_type = key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).split()[0].decode()
    form = PrivateFormat.OpenSSH if key_type == "ssh-ed25519" else PrivateFormat.TraditionalOpenSSL
    text = key.private_bytes(Encoding.PEM, form, NoEncryption()).decode()
    for key_class in paramiko.key_classes:
        if key_type in key_class.identifiers():
            return key_class.from_private_key(io.StringIO(text))
    raise ValueError(f"paramiko has no {key_type}")


def _with_certificates(keys: Sequence[LoginKey], files: Sequence[Path]) -> list[LoginKey]:
    """A certificate is offered after its key, never in its place: it may be for some other site."""
    certificates = []
    for file in files:
        with contextlib.suppress(OSError, ValueError):
            certificates.append((PublicBlob.from_file(str(file)), _fingerprint(file)))
    offers: dict[bytes, LoginKey] = {}  # each once, since a server allows few tries
    for key in keys:
        offers.setdefault(key.public_blob.key_blob, key)
        for certificate, fingerprint in certificates:
            if fingerprint == key.fingerprint:
                offers.setdefault(certificate.key_blob, replace(key, public_blob=certificate))
    return list(offers.values())


def _fingerprint(file: Path) -> str:
    """Of a certificate or a key file, which may be locked or be only the public half."""
    words = process.run(["ssh-keygen", "-l", "-f", file], timeout=TIMEOUT).stdout.split()
    return os.fsdecode(words[1]) if len(words) > 1 else ""
