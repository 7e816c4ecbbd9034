"""Checks a server's key against known_hosts. ssh-keygen finds the lines, so hashed names work."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import paramiko

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from retrobench.targets.unix.ssh import remedies
from retrobench.targets.unix.ssh.paramiko_private import StrictTransport
from retrobench.targets.unix.ssh.route import TIMEOUT, Hop


class KnownKey(NamedTuple):
    file: Path
    name: str
    marker: str  # "@revoked", "@cert-authority" or none
    type: str
    key: str


def look_up(hop: Hop) -> list[KnownKey]:
    """Every line about the hop."""
    files = [file for file in hop.known_hosts if os.access(file, os.R_OK)]
    entries: list[KnownKey] = []
    for name in _names(hop):
        entries += [entry for file in files for entry in _entries(file, name)]
        if any(not entry.marker for entry in entries):
            break
    return entries


def _names(hop: Hop) -> list[str]:
    """As in ssh, the name without its port serves when the full one has no key."""
    if "hostkeyalias" in hop.options:
        return [hop.options["hostkeyalias"]]
    host, port = hop.address
    return [host] if port == 22 else [f"[{host}]:{port}", host]


def _entries(file: Path, name: str) -> Iterator[KnownKey]:
    found = process.run(["ssh-keygen", "-q", "-F", name, "-f", file], timeout=TIMEOUT)
    for line in os.fsdecode(found.stdout).splitlines():
        words = line.split()
        marker = words.pop(0) if line.lstrip().startswith("@") else ""
        if len(words) >= 3 and not line.startswith("#"):
            yield KnownKey(file, name, marker, words[1], words[2])


def verify(hop: Hop, entries: Sequence[KnownKey], key: paramiko.PKey, transport: StrictTransport) -> None:
    """Raise unless the key is known, whatever StrictHostKeyChecking says."""
    markers = {entry.marker for entry in entries if entry.key == key.get_base64()}
    shown = f"the host key ({key.get_name()} {key.fingerprint})"
    if "@revoked" in markers or _on_revocation_list(hop, key):
        raise Unreachable(
            f"{hop.label}: {shown} has been revoked, so nothing was sent.\n"
            "Ask the machine's owner to give it a new key."
        )
    if "" in markers:
        return
    # ssh stores no key if the server shows it a certificate from a known authority, so ask for the bare key.
    has_authority = any(entry.marker == "@cert-authority" for entry in entries)
    options = [f"-oHostKeyAlgorithms={transport.host_key_type}"] if has_authority else []
    check = remedies.trust_host(hop, transport.offer, options)
    name = _names(hop)[0]  # a key under the name without its port is some other server's
    files = list(dict.fromkeys(entry.file for entry in entries if entry.name == name and not entry.marker))
    if files:
        raise Unreachable(
            f"{hop.label}: {shown} has changed: it is not the one in {files[0]}, so nothing was sent.\n"
            "If the machine's owner confirms the new key, forget the old one with: "
            f"{remedies.forget_host(name, files)}\nThen check it once with: {check}"
        )
    raise Unreachable(
        f"{hop.label}: {shown} is not in {hop.known_hosts[0]}, so nothing was sent.\n"
        f"Check it once with: {check}"
    )


def _on_revocation_list(hop: Hop, key: paramiko.PKey) -> bool:
    """RevokedHostKeys names either a list of public keys or a binary list that ssh-keygen can search."""
    if hop.options.get("revokedhostkeys", "none") == "none":
        return False
    file = hop.path(hop.options["revokedhostkeys"])
    if not os.access(file, os.R_OK):
        raise Unreachable(
            f"{hop.label}: {file} cannot be read. Correct RevokedHostKeys in {hop.config_file}."
        )
    content = file.read_bytes()
    if not content.startswith(b"SSHKRL"):
        return key.get_base64().encode() in content
    line = f"{key.get_name()} {key.get_base64()}\n".encode()
    query = ["ssh-keygen", "-Q", "-f", str(file), "/dev/stdin"]
    return process.run(query, input=line, timeout=TIMEOUT).returncode != 0
