"""A connection to a machine, through its jump hosts. It checks each host key, and notices a silent link."""

import contextlib
import logging
import socket
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any

import fabric
import paramiko

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from retrobench.targets.unix.ssh import algorithms, hostkeys, remedies
from retrobench.targets.unix.ssh.login import Login
from retrobench.targets.unix.ssh.paramiko_private import StrictTransport
from retrobench.targets.unix.ssh.route import Hop

logging.getLogger("paramiko").propagate = False  # it logs a traceback for every fault reported here
logging.getLogger("paramiko").addHandler(logging.NullHandler())

FAULTS = (OSError, EOFError, paramiko.SSHException)


class LinkLost(Unreachable):
    """The connection broke. Connecting again may help."""


class ConnectionRefused(Unreachable):
    """The connection failed at once, without a time-out."""


class WatchedSocket:
    """A socket or forwarded channel. After `silence_limit` seconds without data, it reads as closed."""

    def __init__(self, inner: socket.socket | paramiko.Channel) -> None:
        self.inner = inner
        self.tcp = isinstance(inner, socket.socket) and inner.family != socket.AF_UNIX
        self.silence_limit = float("inf")
        self.last_heard = time.monotonic()
        self._set(socket.TCP_NODELAY)

    def recv(self, size: int) -> bytes:
        try:
            data = self.inner.recv(size)
        except TimeoutError:  # paramiko polls ten times a second
            if time.monotonic() - self.last_heard > self.silence_limit:
                return b""
            raise
        self.last_heard = time.monotonic()
        self._set(socket.TCP_QUICKACK)  # sshd holds a small packet back until the last is acknowledged
        return data

    def close(self) -> None:
        """Closing a channel is a message to the jump host. paramiko's thread would print that it failed."""
        _quietly(self.inner.close)

    def _set(self, option: int) -> None:
        if self.tcp:
            self.setsockopt(socket.IPPROTO_TCP, option, 1)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)


class SshLink:
    def __init__(self, hops: Sequence[Hop]) -> None:
        self.hops = hops
        self._held = contextlib.ExitStack()
        self._transport: StrictTransport | None = None

    def open(self) -> None:
        wires = []
        for hop in self.hops:
            wire = WatchedSocket(self._dial(hop))
            wires.append(wire)
            self._held.callback(wire.close)
            self._transport = self._log_in(hop, wire)
        for wire in wires:  # the target's answers cross them all
            wire.last_heard, wire.silence_limit = time.monotonic(), hop.silence_limit
        threading.Thread(
            target=_ping, args=(self._transport, min(2, hop.silence_limit / 4)), daemon=True
        ).start()

    def close(self) -> None:
        self._held.close()

    def describe(self) -> str:
        assert self._transport
        *jumps, target = ("{user}@{hostname}:{port}".format_map(hop.options) for hop in self.hops)
        way = "".join(f" through {jump}" for jump in jumps)
        return f"{target}{way}, {self._transport.remote_version}, known {self._transport.host_key_type} key"

    def login_command(self) -> str:
        """The ssh command with which the user can try the same login."""
        assert self._transport
        return remedies.log_in(self.hops[-1], self._transport.offer)

    def start(self, command: str) -> paramiko.Channel:
        """Hand a command to the login shell."""
        assert self._transport
        channel = self._transport.open_session(timeout=6 * self.hops[-1].silence_limit)
        channel.exec_command(command)
        return channel

    def _dial(self, hop: Hop) -> socket.socket | paramiko.Channel:
        host, port = hop.address
        try:
            if self._transport:
                return self._transport.open_channel(
                    "direct-tcpip", hop.address, ("", 0), timeout=hop.silence_limit
                )
            if "proxycommand" in hop.options:
                return self._proxy(hop.expand(hop.options["proxycommand"]))
            return socket.create_connection(hop.address, hop.silence_limit / 2)
        except (*FAULTS, UnicodeError) as error:
            failure = Unreachable if isinstance(error, TimeoutError) else ConnectionRefused
            raise failure(
                f"{hop.label}: cannot reach {host} port {port}: {_reason(error)}.\n"
                f"Check that it is on, and that this works: {remedies.log_in(hop)}"
            ) from None

    def _proxy(self, command: str) -> socket.socket:
        """paramiko's ProxyCommand uses no shell, and spins when the command ends."""
        ours, theirs = socket.socketpair()
        with theirs:
            self._held.enter_context(process.started(["sh", "-c", command], stdin=theirs, stdout=theirs))
        return ours

    def _log_in(self, hop: Hop, wire: WatchedSocket) -> StrictTransport:
        known = hostkeys.look_up(hop)
        transport = algorithms.make_transport(wire, hop, [entry.type for entry in known if not entry.marker])
        self._held.callback(_quietly, transport.close)
        connection = fabric.Connection(
            host=hop.address[0],
            port=hop.address[1],
            user=hop.options["user"],
            config=fabric.Config(ssh_config=paramiko.SSHConfig(), lazy=True),  # ssh -G has read it already
            connect_kwargs={
                "sock": wire,
                "transport_factory": lambda *_, **__: transport,
                "auth_strategy": Login(hop),
                "auth_timeout": 3 * hop.silence_limit,  # an old sshd first looks up our address
                "compress": hop.options["compression"] == "yes",
            },
        )
        connection.client.set_missing_host_key_policy(_CheckHostKey(hop, transport, known))
        try:
            connection.open()
        except paramiko.ssh_exception.IncompatiblePeer:
            raise Unreachable(f"{hop.label}: {algorithms.disagreement(hop, transport.offer)}") from None
        except FAULTS as error:
            raise _failed_handshake(hop, wire, error, remedies.log_in(hop, transport.offer)) from None
        return transport


class _CheckHostKey(paramiko.MissingHostKeyPolicy):
    """paramiko is given no known hosts, so it calls this for every host key, before it logs in."""

    def __init__(self, hop: Hop, transport: StrictTransport, known: Sequence[hostkeys.KnownKey]) -> None:
        self.hop = hop
        self.transport = transport
        self.known = known

    def missing_host_key(self, client: paramiko.SSHClient, hostname: str, key: paramiko.PKey) -> None:
        hostkeys.verify(self.hop, self.known, key, self.transport)


def _failed_handshake(hop: Hop, wire: WatchedSocket, error: Exception, check: str) -> Unreachable:
    if time.monotonic() - wire.last_heard > hop.silence_limit / 2:
        return Unreachable(
            f"{hop.label}: the server was silent for {hop.silence_limit:g} s.\n"
            f"If it is only slow, raise connect_timeout. Check it with: {check}"
        )
    return LinkLost(f"{hop.label}: no SSH session began: {_reason(error)}.\nCheck it with: {check}")


def _ping(transport: paramiko.Transport, interval: float) -> None:
    """Every server answers a request that it does not know, which shows that it is alive."""
    with contextlib.suppress(*FAULTS):
        while transport.is_active():
            time.sleep(interval)
            transport.global_request("keepalive@openssh.com")


def _quietly(close: Callable[[], object]) -> None:
    with contextlib.suppress(*FAULTS):
        close()


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error) or "the link closed").rstrip(".")
