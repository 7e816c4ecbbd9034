"""Logging in as ssh does when it need not prompt: with no authentication if allowed, else with keys."""

import paramiko

from retrobench.harness.errors import Unreachable
from retrobench.targets.unix.ssh import remedies
from retrobench.targets.unix.ssh.algorithms import OLD_KEY_TYPES
from retrobench.targets.unix.ssh.keys import LoginKey, identities
from retrobench.targets.unix.ssh.route import Hop

SHA1 = ["ssh-rsa"]
SHA2 = ["rsa-sha2-512", "rsa-sha2-256"]


class Login:
    """A paramiko authentication strategy."""

    def __init__(self, hop: Hop) -> None:
        self.hop = hop
        self.user = hop.options["user"]
        self.refused: list[str] = []  # the type of each key that was tried
        self.notes: list[str] = []  # on what could not be tried

    def authenticate(self, transport: paramiko.Transport) -> None:
        self._try_no_authentication(transport)
        if not transport.is_authenticated():
            self._try_keys(transport)
        if not transport.is_authenticated():
            raise Unreachable(self._refusal())

    def _try_no_authentication(self, transport: paramiko.Transport) -> None:
        """As the first try, this does not count against the server's limit."""
        try:
            transport.auth_none(self.user)
        except paramiko.BadAuthenticationType as refusal:
            if "publickey" not in refusal.allowed_types:
                raise Unreachable(
                    f"{self.hop.label}: cannot log in as {self.user}: the server takes no keys, "
                    "and the lab uses no passwords.\nSet PubkeyAuthentication yes in its sshd_config."
                ) from None
        except paramiko.AuthenticationException as error:
            if "timeout" in str(error) or not transport.is_active():
                raise  # the link's fault

    def _try_keys(self, transport: paramiko.Transport) -> None:
        with identities(self.hop, self.notes) as keys:
            if transport.host_key_type in OLD_KEY_TYPES:  # such a server knows neither ECDSA nor Ed25519
                keys.sort(key=lambda key: key.key_type not in OLD_KEY_TYPES)
            for key in keys:
                if self._offer(transport, key):
                    return
                if not transport.is_active():
                    self.notes.append("It allows no more tries. Name the right key as key in lab.toml.")
                    return

    def _offer(self, transport: paramiko.Transport, key: LoginKey) -> bool:
        """With `legacy`, an RSA key signs both ways: what a server says it accepts cannot be relied on."""
        disabled = [SHA1]
        if self.hop.legacy and key.key_type == "ssh-rsa":
            disabled = [SHA2, SHA1] if transport.host_key_type in OLD_KEY_TYPES else [SHA1, SHA2]
        for names in disabled:
            transport.disabled_algorithms = {"pubkeys": names}
            try:
                transport.auth_publickey(self.user, key)  # type: ignore[arg-type]
            except paramiko.SSHException as error:
                if "timeout" in str(error) or not (transport.is_active() or self.refused):
                    raise  # the link's fault, not the key's
            if transport.is_authenticated():
                return True
        self.refused.append(key.public_blob.key_type)
        return False

    def _refusal(self) -> str:
        tried = f"the server refused {', '.join(self.refused)}" if self.refused else "there is no key to try"
        remedy = f"Put your public key in {self.user}'s ~/.ssh/authorized_keys there, or set user and key."
        if "ssh-rsa" in self.refused and not self.hop.legacy:  # a refusal does not say why
            remedy += "\nIf it is there, the server may want SHA-1 (before OpenSSH 7.2): set legacy = true."
        elif self.hop.legacy and "ssh-rsa" not in self.refused:
            remedy += "\nAn old server needs an RSA key, named as key in lab.toml. "
            remedy += f"Make one with: {remedies.make_rsa_key()}"
        return "\n".join([f"{self.hop.label}: cannot log in as {self.user}: {tried}.", *self.notes, remedy])
