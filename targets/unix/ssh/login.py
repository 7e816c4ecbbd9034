"""Logging in with the agent's keys and key files. Nothing here ever prompts."""

import contextlib
import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path

import paramiko
from cryptography.exceptions import UnsupportedAlgorithm
from paramiko.pkey import UnknownKeyType

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from retrobench.targets.unix.ssh.paramiko_private import agent_keys
from retrobench.targets.unix.ssh.route import TIMEOUT, Hop

SHA1 = ["ssh-rsa"]
SHA2 = ["rsa-sha2-512", "rsa-sha2-256"]


class Login:
    """A paramiko authentication strategy."""

    def __init__(self, hop: Hop) -> None:
        self.hop = hop
        self.refused: list[str] = []  # the type of each key that was tried
        self.notes: list[str] = []  # on key files that could not be tried

    def authenticate(self, transport: paramiko.Transport) -> None:
        with _agent_keys(self.hop) as held:
            for key in self._keys(held, old_server=transport.host_key_type in ("ssh-rsa", "ssh-dss")):
                if self._offer(transport, key):
                    return
                if not transport.is_active():
                    self.notes.append("It allows no more tries. Name the right key as key in lab.toml.")
                    break
        raise Unreachable(self._refusal(transport))

    def _keys(self, held: Sequence[paramiko.PKey], *, old_server: bool) -> list[paramiko.PKey]:
        """The configured keys, from the agent if it has them, then the agent's others."""
        agent = {key.fingerprint: key for key in held}
        keys = []
        for file in filter(os.path.exists, self.hop.keys):
            in_agent = agent.pop(_fingerprint(file), None) if agent else None
            key = self._read(file) if in_agent is None else in_agent
            if key is not None:
                keys.append(key)
        if self.hop.options["identitiesonly"] != "yes":
            keys += agent.values()
        # A server allows few tries, and an old one knows neither ECDSA nor Ed25519.
        return sorted(keys, key=lambda key: old_server and key.get_name() not in ("ssh-rsa", "ssh-dss"))

    def _read(self, file: Path) -> paramiko.PKey | None:
        try:
            return paramiko.PKey.from_path(file)
        except TypeError:  # how cryptography asks for a passphrase
            self.notes.append(f"{file} has a passphrase. Give it to the agent with: ssh-add {file}")
        except (OSError, ValueError, UnsupportedAlgorithm, UnknownKeyType, paramiko.SSHException):
            self.notes.append(f"{file} cannot be read as an RSA, ECDSA or Ed25519 private key.")
        return None

    def _offer(self, transport: paramiko.Transport, key: paramiko.PKey) -> bool:
        """With `legacy`, an RSA key signs both ways: what a server says it accepts cannot be relied on."""
        disabled = [SHA1]
        if self.hop.legacy and key.get_name() == "ssh-rsa":
            disabled = [SHA2, SHA1] if transport.host_key_type in ("ssh-rsa", "ssh-dss") else [SHA1, SHA2]
        for names in disabled:
            transport.disabled_algorithms = {"pubkeys": names}
            try:
                transport.auth_publickey(self.hop.options["user"], key)
            except paramiko.SSHException as error:
                if "timeout" in str(error) or not (transport.is_active() or self.refused):
                    raise  # the link's fault, not the key's
            if transport.is_authenticated():
                return True
        self.refused.append(key.get_name())
        return False

    def _refusal(self, transport: paramiko.Transport) -> str:
        user = self.hop.options["user"]
        tried = f"the server refused {', '.join(self.refused)}" if self.refused else "there is no key to try"
        remedy = f"Put your public key in {user}'s ~/.ssh/authorized_keys there, or set user and key."
        if "ssh-rsa" in self.refused and not self.hop.legacy:  # a refusal does not say why
            remedy += "\nIf it is there, the server may want SHA-1 (before OpenSSH 7.2): set legacy = true."
        elif self.hop.legacy and "ssh-rsa" not in self.refused:
            remedy += "\nAn old server needs an RSA key. Make one with: ssh-keygen -t rsa"
        return "\n".join([f"{self.hop.label}: cannot log in as {user}: {tried}.", *self.notes, remedy])


def _fingerprint(file: Path) -> str:
    """Of a key file, which may be locked or be only the public half."""
    words = process.run(["ssh-keygen", "-l", "-f", file], timeout=TIMEOUT).stdout.split()
    return os.fsdecode(words[1]) if len(words) > 1 else ""


@contextlib.contextmanager
def _agent_keys(hop: Hop) -> Iterator[Sequence[paramiko.PKey]]:
    """The keys of the agent that IdentityAgent names. They can sign until the block ends."""
    name = hop.options.get("identityagent", "SSH_AUTH_SOCK")
    keys: Sequence[paramiko.PKey] = []
    with socket.socket(socket.AF_UNIX) as link:
        link.settimeout(3 * hop.silence_limit)  # it may ask its user before it signs
        with contextlib.suppress(OSError, paramiko.SSHException):
            if name != "none":
                link.connect(str(hop.path("$SSH_AUTH_SOCK" if name == "SSH_AUTH_SOCK" else name)))
                keys = agent_keys(link)
        yield keys
