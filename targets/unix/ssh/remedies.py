"""The commands that messages suggest. Each must work when it is pasted into a shell."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.system import process
from retrobench.targets.unix.ssh.algorithms import (
    GROUP_EXCHANGE,
    KINDS,
    OLD_KEY_TYPES,
    AlgorithmKind,
    Offer,
    configured,
)
from retrobench.targets.unix.ssh.route import TIMEOUT, Hop

# Settings with which ssh would not store a new host key: the option, its value in `ssh -G`, and the cure.
# A value of None stands for any.
KEY_NOT_STORED = [
    ("StrictHostKeyChecking", "true", "ask"),
    ("BatchMode", "yes", "no"),
    ("NoHostAuthenticationForLocalhost", "yes", "no"),
    ("VerifyHostKeyDNS", "true", "no"),
    ("KnownHostsCommand", None, "none"),
    ("ControlPath", None, "none"),
]


def log_in(hop: Hop, offer: Offer | None = None, options: Sequence[str] = ()) -> str:
    """Logs in as the lab does. Knowing the server's `offer` makes it shorter."""
    words = ["ssh", *hop.config, *options, *_legacy_options(hop, offer), *hop.file_options]
    return shlex.join([*words, *_jump_options(hop), *hop.destination])


def trust_host(hop: Hop, offer: Offer, options: Sequence[str] = ()) -> str:
    """Shows the server's host key, and stores it where the lab looks."""
    options = list(options)
    for name, value, cure in KEY_NOT_STORED:
        if name.lower() in hop.options and value in (None, hop.options[name.lower()]):
            options.append(f"-o{name}={cure}")
    return _in_folder(hop.known_hosts[0].parent, log_in(hop, offer, options))


def forget_host(name: str, files: Sequence[Path]) -> str:
    return " && ".join(shlex.join(["ssh-keygen", "-R", name, "-f", str(file)]) for file in files)


def add_key(hop: Hop, file: Path) -> str:
    """Gives a key to the agent that the lab asks, after starting that agent if need be."""
    command = shlex.join(["ssh-add", str(file)])
    named = hop.agent and str(hop.agent) != os.environ.get("SSH_AUTH_SOCK")  # by IdentityAgent
    socket = shlex.quote(str(hop.agent))
    if hop.agent and hop.agent.is_socket():
        return f"SSH_AUTH_SOCK={socket} {command}" if named else command
    start = f"ssh-agent -s -a {socket}" if named else "ssh-agent -s"
    return f'eval "$({start})" && {command}'


def make_rsa_key() -> str:
    """Under a name of its own, so that no key that the user has is overwritten."""
    file = Path.home() / ".ssh/retrobench_rsa"
    return _in_folder(file.parent, shlex.join(["ssh-keygen", "-t", "rsa", "-f", str(file)]))


def _in_folder(folder: Path, command: str) -> str:
    return command if folder.is_dir() else f"mkdir -p -m 700 {shlex.quote(str(folder))} && {command}"


def _jump_options(hop: Hop) -> list[str]:
    """-J passes only -F on to a jump host, so one that needs more gets a command of its own."""
    jump = hop.previous
    while jump and not jump.file_options:
        jump = jump.previous
    if not jump or not hop.previous:
        return ["-J", hop.jump] if hop.jump else []
    host, port = hop.address
    forward = log_in(hop.previous, options=["-W", f"[{host}]:{port}"])
    return [f"-oProxyCommand={forward.replace('%', '%%')}"]


def _legacy_options(hop: Hop, offer: Offer | None) -> list[str]:
    """What `legacy` allows the lab, and ssh_config does not allow ssh."""
    if not (hop.legacy and hop.is_target):
        return []
    options = []
    for kind in KINDS:
        names = _to_add(hop, kind, offer)
        if names:
            options.append(f"-o{kind.option}=+{','.join(names)}")
    # ssh signs in one way only: ^ makes that SHA-1, and + allows it as a last choice.
    # Before 8.5 the option has another name, and allows SHA-1 already.
    if "pubkeyacceptedalgorithms" in hop.options:
        seen_to_be_newer = offer and not set(offer["key_types"]) <= set(OLD_KEY_TYPES)
        options.append(f"-oPubkeyAcceptedAlgorithms={'+' if seen_to_be_newer else '^'}ssh-rsa")
    return options


def _to_add(hop: Hop, kind: AlgorithmKind, offer: Offer | None) -> list[str]:
    known = process.run(["ssh", "-Q", kind.query], timeout=TIMEOUT).stdout.decode().split()
    old = [name for name in kind.old if name in known]
    # Last, because an old server may propose a group of 1024 bits: "DH GEX group out of range".
    old.sort(key=lambda name: name == GROUP_EXCHANGE)
    in_config = configured(hop, kind)
    if not offer:
        return [] if [name for name in in_config if name in old] == old else old
    shared = [name for name in in_config if name in offer[kind.name]]
    if shared and shared[0] != GROUP_EXCHANGE:
        return []
    return [name for name in old if name in offer[kind.name]][:1]
