"""All that we need from paramiko's private names. Check this file when paramiko's version changes."""

import re
import socket
from collections.abc import Sequence
from threading import Event
from typing import Any

import paramiko
from paramiko.agent import AgentSSH
from paramiko.common import cMSG_SERVICE_REQUEST

_TABLES = {"kex": "_kex_info", "key_types": "_key_info", "ciphers": "_cipher_info", "digests": "_mac_info"}
_OFFERS = {
    "kex": "kex_algo_list",
    "key_types": "server_key_algo_list",
    "ciphers": "client_encrypt_algo_list",
    "digests": "client_mac_algo_list",
}


def implemented(kind: str) -> Sequence[str]:
    """The algorithms that paramiko has. `kind` is an attribute of its `SecurityOptions`, such as "kex"."""
    return list(getattr(paramiko.Transport, _TABLES[kind]))


def agent_keys(connection: socket.socket) -> Sequence[paramiko.AgentKey]:
    """The keys of the agent behind this socket. paramiko's public `Agent` knows only $SSH_AUTH_SOCK."""
    agent = AgentSSH()
    agent._connect(connection)  # type: ignore[attr-defined]
    return agent.get_keys()


class StrictTransport(paramiko.Transport):
    """Remembers the server's algorithms, can refuse SHA-1 signatures, and asks to log in only once."""

    def __init__(self, sock: Any, *, allow_sha1: bool) -> None:
        super().__init__(sock)
        self.allow_sha1 = allow_sha1
        self.offer: dict[str, list[str]] = {}  # by kind, as for `implemented`
        self._asked_to_log_in = False

    @property
    def preferred_keys(self) -> Sequence[str]:
        """Only those that were set. paramiko would add the certificate form of each."""
        return self.get_security_options().key_types

    def auth_publickey(self, username: str, key: paramiko.PKey, event: Event | None = None) -> list[str]:
        """paramiko takes OpenSSH_10 for version 1, and then signs for an RSA certificate with SHA-1."""
        version: str = self.remote_version
        self.remote_version: str = re.sub(r"OpenSSH_(?=\d\d)", "OpenSSH_v", version)
        try:
            return super().auth_publickey(username, key, event)
        finally:
            self.remote_version = version  # the next key exchange hashes it

    def _really_parse_kex_init(self, m: paramiko.Message, ignore_first_byte: bool = False) -> Any:
        lists = super()._really_parse_kex_init(m, ignore_first_byte)  # type: ignore[misc]
        if not ignore_first_byte:  # which is set only when paramiko rereads its own offer
            self.offer = {kind: lists[name] for kind, name in _OFFERS.items()}
        return lists

    def _send_message(self, data: paramiko.Message) -> None:
        """paramiko asks for the login service before every try. Some servers hang up if asked twice."""
        if data.asbytes().startswith(cMSG_SERVICE_REQUEST):
            if self._asked_to_log_in:
                accepted = paramiko.Message(data.asbytes()[1:])  # the answer only repeats the service's name
                self.auth_handler._parse_service_accept(accepted)  # type: ignore[union-attr]
                return
            self._asked_to_log_in = True
        super()._send_message(data)  # type: ignore[misc]

    def _verify_key(self, host_key: bytes, sig: bytes) -> None:
        """paramiko takes an RSA signature with any hash, whichever was agreed."""
        if paramiko.Message(sig).get_text() == "ssh-rsa" and not self.allow_sha1:
            raise paramiko.SSHException("the server signed with SHA-1, which needs legacy = true")
        super()._verify_key(host_key, sig)  # type: ignore[misc]
