"""Which ciphers and hashes a hop may use, and what to say when the server has none of them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from retrobench.targets.unix.ssh.paramiko_private import StrictTransport, implemented
from retrobench.targets.unix.ssh.route import Hop

Offer = Mapping[str, Sequence[str]]  # the server's algorithms, by the name of their kind


class AlgorithmKind(NamedTuple):
    name: str  # in paramiko
    option: str  # in ssh_config
    query: str  # for ssh -Q
    title: str  # in messages
    old: Sequence[str]  # what `legacy` adds, best first


GROUP_EXCHANGE = "diffie-hellman-group-exchange-sha1"
OLD_KEX = ["diffie-hellman-group14-sha1", GROUP_EXCHANGE, "diffie-hellman-group1-sha1"]
OLD_KEY_TYPES = ["ssh-rsa", "ssh-dss"]
OLD_CIPHERS = ["aes128-cbc", "aes192-cbc", "aes256-cbc", "3des-cbc"]
OLD_MACS = ["hmac-sha1", "hmac-sha1-96", "hmac-md5", "hmac-md5-96"]
KEX = AlgorithmKind("kex", "KexAlgorithms", "kex", "key exchange", OLD_KEX)
KINDS = [
    KEX,
    AlgorithmKind("key_types", "HostKeyAlgorithms", "key", "host key", OLD_KEY_TYPES),
    AlgorithmKind("ciphers", "Ciphers", "cipher", "cipher", OLD_CIPHERS),
    AlgorithmKind("digests", "MACs", "mac", "MAC", OLD_MACS),
]


def configured(hop: Hop, kind: AlgorithmKind) -> list[str]:
    """What ssh itself would offer."""
    return hop.options[kind.option.lower()].split(",")


def allowed(hop: Hop, kind: AlgorithmKind) -> list[str]:
    """What ssh_config allows and paramiko has. Old ones need `legacy`; on a jump host, ssh_config too."""
    names = configured(hop, kind)
    if not hop.legacy:
        names = [name for name in names if name not in kind.old]
    elif hop.is_target:
        names += kind.old
    return [name for name in dict.fromkeys(names) if _usable(name, kind)]


def make_transport(sock: Any, hop: Hop, known_types: Sequence[str]) -> StrictTransport:
    """One that offers only what the hop allows. `known_types` are those of its keys in known_hosts."""
    transport = StrictTransport(sock, allow_sha1=hop.legacy)
    transport.banner_timeout = transport.handshake_timeout = hop.silence_limit
    options = transport.get_security_options()
    for kind in KINDS:
        setattr(options, kind.name, allowed(hop, kind))
    # A server with several keys must show one that known_hosts has.
    options.key_types = sorted(options.key_types, key=lambda name: _key_type(name) not in known_types)
    return transport


def disagreement(hop: Hop, offer: Offer) -> str:
    """Why the two sides share no algorithm, and the remedy."""
    if not offer:
        return "the server speaks only SSH protocol 1. Install OpenSSH 3 or later there."
    kind = next(kind for kind in KINDS if set(offer[kind.name]).isdisjoint(allowed(hop, kind)))
    offered = offer[kind.name]
    usable = [name for name in offered if _usable(name, kind)]
    if not usable and "ssh-dss" in offered:
        remedy = "Give it an RSA host key, or install paramiko==3.5.1, the last release with DSA."
    elif not usable:
        remedy = f"Add {allowed(hop, kind)[0]} to {kind.option} in its sshd_config."
    elif not hop.legacy and usable[0] in kind.old:
        remedy = "That is an old server: set legacy = true for this target in lab.toml."
    else:
        remedy = f"Add {kind.option} +{usable[0]} for it in {hop.config_file}."
    return f"no {kind.title} in common; the server offers {', '.join(offered)}.\n{remedy}"


def _usable(name: str, kind: AlgorithmKind) -> bool:
    # paramiko accepts a host certificate without checking its signature, so none is asked for.
    return name in implemented(kind.name) and "-cert-" not in name


def _key_type(algorithm: str) -> str:
    return "ssh-rsa" if algorithm.startswith("rsa-sha2") else algorithm
