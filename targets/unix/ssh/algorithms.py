"""Which ciphers and hashes a hop may use, and what to say when the server has none of them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import paramiko

from retrobench.targets.unix.ssh.route import Hop


class Kind(NamedTuple):
    title: str
    option: str  # in ssh_config
    ours: str  # paramiko's table of what it implements
    offer: str  # paramiko's name for the server's list
    old: Sequence[str]  # what `legacy` adds, best first


DH = "diffie-hellman-group"
KINDS = {
    "kex": Kind(
        "key exchange",
        "KexAlgorithms",
        "_kex_info",
        "kex_algo_list",
        [f"{DH}14-sha1", f"{DH}-exchange-sha1", f"{DH}1-sha1"],
    ),
    "key_types": Kind(
        "host key", "HostKeyAlgorithms", "_key_info", "server_key_algo_list", ["ssh-rsa", "ssh-dss"]
    ),
    "ciphers": Kind(
        "cipher",
        "Ciphers",
        "_cipher_info",
        "client_encrypt_algo_list",
        ["aes128-cbc", "aes192-cbc", "aes256-cbc", "3des-cbc"],
    ),
    "digests": Kind(
        "MAC",
        "MACs",
        "_mac_info",
        "client_mac_algo_list",
        ["hmac-sha1", "hmac-sha1-96", "hmac-md5", "hmac-md5-96"],
    ),
}


def allowed(hop: Hop, kind: Kind) -> list[str]:
    """What ssh_config allows and paramiko has. Old ones need `legacy`; on a jump host, ssh_config too."""
    names = hop.options[kind.option.lower()].split(",")
    if not hop.legacy:
        names = [name for name in names if name not in kind.old]
    elif hop.is_target:
        names += kind.old
    return [name for name in dict.fromkeys(names) if _implemented(name, kind)]


def _implemented(name: str, kind: Kind) -> bool:
    # paramiko accepts a host certificate without checking its signature, so none is asked for.
    return name in getattr(paramiko.Transport, kind.ours) and "-cert-" not in name


class Transport(paramiko.Transport):
    """Offers only what the hop allows, and remembers what the server offered."""

    def __init__(self, sock: Any, hop: Hop, known_types: Sequence[str]) -> None:
        super().__init__(sock)
        self.hop = hop
        self.offer: dict[str, list[str]] = {}
        self.banner_timeout = self.handshake_timeout = hop.patience
        options = self.get_security_options()
        for attribute, kind in KINDS.items():
            setattr(options, attribute, allowed(hop, kind))
        # A server with several keys must show one that known_hosts has.
        options.key_types = sorted(options.key_types, key=lambda name: _key_type(name) not in known_types)

    @property
    def preferred_keys(self) -> Sequence[str]:
        return self.get_security_options().key_types

    def _really_parse_kex_init(self, m: paramiko.Message, ignore_first_byte: bool = False) -> Any:
        lists = super()._really_parse_kex_init(m, ignore_first_byte)  # type: ignore[misc]
        if not ignore_first_byte:  # which is set only when paramiko rereads its own offer
            self.offer = lists
        return lists

    def _verify_key(self, host_key: bytes, sig: bytes) -> None:
        """paramiko takes an RSA signature with any hash, whichever was agreed."""
        if paramiko.Message(sig).get_text() == "ssh-rsa" and not self.hop.legacy:
            raise paramiko.SSHException("the server signed with SHA-1, which needs legacy = true")
        super()._verify_key(host_key, sig)  # type: ignore[misc]

    def ssh_options(self) -> list[str]:
        """What today's ssh needs on its command line to talk to this server."""
        options = []
        for kind in KINDS.values():
            offered = self.offer[kind.offer]
            old = [name for name in kind.old if name in offered]
            if old and not set(offered) & set(self.hop.options[kind.option.lower()].split(",")):
                options.append(f"-o{kind.option}=+{old[0]}")
        return options

    def disagreement(self) -> str:
        """Why the two sides share no algorithm, and the remedy."""
        if not self.offer:
            return "the server speaks only SSH protocol 1. Install OpenSSH 3 or later there."
        kind = next(k for k in KINDS.values() if not set(self.offer[k.offer]) & set(allowed(self.hop, k)))
        offered = self.offer[kind.offer]
        usable = [name for name in offered if _implemented(name, kind)]
        if not usable and "ssh-dss" in offered:
            remedy = "Give it an RSA host key, or install paramiko==3.5.1, the last release with DSA."
        elif not usable:
            remedy = f"Add {allowed(self.hop, kind)[0]} to {kind.option} in its sshd_config."
        elif not self.hop.legacy and usable[0] in kind.old:
            remedy = "That is an old server: set legacy = true for this target in lab.toml."
        else:
            remedy = f"Add {kind.option} +{usable[0]} for it in ~/.ssh/config."
        return f"no {kind.title} in common; the server offers {', '.join(offered)}.\n{remedy}"


def _key_type(algorithm: str) -> str:
    return "ssh-rsa" if algorithm.startswith("rsa-sha2") else algorithm
