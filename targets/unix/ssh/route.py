"""Works out a target's address, jump hosts and options, by asking `ssh -G`."""

import os
import pwd
import re
import shlex
import socket
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from retrobench.harness.errors import Unreachable
from retrobench.harness.system import process
from retrobench.harness.system.files import expand_home
from retrobench.targets.unix.ssh.settings import SshSettings

MAX_HOPS = 8
TIMEOUT = 10.0


@dataclass(frozen=True)
class Hop:
    """One server: the target, or a jump host before it."""

    label: str  # opens every message about it
    name: str  # as it was typed, which may be an alias
    config: Sequence[str]  # ssh's -F option, if it needs one
    destination: Sequence[str]  # ssh's arguments for the port, the user and the host
    jump: str | None  # for ssh's -J option
    options: Mapping[str, str]  # from `ssh -G`
    silence_limit: float  # seconds of silence after which it counts as dead
    legacy: bool
    is_target: bool
    keys: Sequence[Path] = ()
    certificates: Sequence[Path] = ()
    known_hosts: Sequence[Path] = ()  # a new host key belongs in the first
    file_options: Sequence[str] = ()  # what makes ssh use those files too
    previous: "Hop | None" = None  # the jump host through which it is reached

    @property
    def address(self) -> tuple[str, int]:
        return self.options["hostname"], int(self.options["port"])

    @property
    def config_file(self) -> str:
        return self.config[1] if self.config and self.config[1] != "none" else "~/.ssh/config"

    @property
    def agent(self) -> Path | None:
        """The agent's socket."""
        name = self.options.get("identityagent", "SSH_AUTH_SOCK")
        if name == "SSH_AUTH_SOCK" or re.fullmatch(r"\$\w+", name):
            socket_name = os.environ.get(name.removeprefix("$"))
            return Path(socket_name) if socket_name else None
        return None if name == "none" else self.path(name)

    def expand(self, text: str) -> str:
        """Fill in the % tokens, which `ssh -G` leaves in some options."""
        tokens = {
            "%": "%",
            "d": str(Path.home()),
            "h": self.options["hostname"],
            "i": str(os.getuid()),
            "k": self.options.get("hostkeyalias", self.name),
            "L": socket.gethostname().partition(".")[0],
            "l": socket.gethostname(),
            "n": self.name,
            "p": self.options["port"],
            "r": self.options["user"],
            "u": pwd.getpwuid(os.getuid()).pw_name,
        }
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def path(self, text: str) -> Path:
        """A file named in an option. ssh takes ~ from the password file; here $HOME decides."""
        text = self.expand(os.path.expandvars(text))
        if text.startswith(f"{_account_home()}/.ssh/"):
            text = "~" + text.removeprefix(str(_account_home()))
        return Path(expand_home(text))


def resolve(name: str, settings: SshSettings) -> list[Hop]:
    """The jump hosts in order, and last the target. Connects to nothing."""
    given = {"-p": settings.port, "-l": settings.user}
    destination = [word for flag, value in given.items() if value for word in (flag, str(value))]
    hops = [_hop(name, [*destination, settings.host], settings.jump, settings, is_target=True)]
    while "proxyjump" in hops[0].options:
        if len(hops) > MAX_HOPS:
            raise Unreachable(f"{name}: its jump hosts form a loop. Set ProxyJump none for the first one.")
        earlier, _, last = hops[0].expand(hops[0].options["proxyjump"]).rpartition(",")
        destination = [f"ssh://{last.removeprefix('ssh://')}"]
        hops.insert(0, _hop(f"{name}, jump host {last}", destination, earlier, settings, is_target=False))
    for index in range(1, len(hops)):
        hops[index] = replace(hops[index], previous=hops[index - 1])
    return hops


def _hop(label: str, destination: list[str], jump: str | None, settings: SshSettings, is_target: bool) -> Hop:
    config = _config_file(settings)
    pairs = _ask_ssh(label, [*config, *(["-J", jump] if jump else []), *destination])
    options = dict(pairs)
    configured = int(options["connecttimeout"]) if options["connecttimeout"].isdigit() else 0
    hop = Hop(
        label=label,
        name=_host_as_typed(destination[-1]),
        config=config,
        destination=destination,
        jump=jump,
        options=options,
        silence_limit=settings.connect_timeout or configured or TIMEOUT,
        legacy=settings.legacy,
        is_target=is_target,
    )
    return _with_known_hosts(_with_keys(hop, pairs, settings), settings)


def _host_as_typed(destination: str) -> str:
    """Without the user and the port. `ssh -G` prints it only from OpenSSH 9.2."""
    if destination.startswith("ssh://"):
        destination = re.sub(r":\d+$", "", destination.removeprefix("ssh://"))
    return destination.rpartition("@")[2].strip("[]")


def _with_keys(hop: Hop, pairs: Sequence[tuple[str, str]], settings: SshSettings) -> Hop:
    keys = [hop.path(value) for option, value in pairs if option == "identityfile"]
    if settings.key:
        if not settings.key.is_file():
            raise Unreachable(f"{hop.label}: the key {settings.key} does not exist. Correct key in lab.toml.")
        keys.insert(0, settings.key)
    keys = list(dict.fromkeys(Path(str(key).removesuffix("-cert.pub")) for key in keys))
    certificates = [hop.path(value) for option, value in pairs if option == "certificatefile"]
    certificates += [Path(f"{str(key).removesuffix('.pub')}-cert.pub") for key in keys]
    options = []
    if settings.key or Path.home() != _account_home():
        options = [_file_option("IdentityFile", [key]) for key in filter(os.path.exists, keys)]
    return replace(hop, keys=keys, certificates=certificates, file_options=options)


def _with_known_hosts(hop: Hop, settings: SshSettings) -> Hop:
    configured = _files(hop, "userknownhostsfile")
    users = configured or [Path.home() / ".ssh/known_hosts"]  # a checked key must be kept somewhere
    shared = _files(hop, "globalknownhostsfile")
    options = list(hop.file_options)
    if settings.known_hosts and hop.is_target:
        if any(map(os.path.exists, shared)):
            options.append("-oGlobalKnownHostsFile=none")
        users, shared = [settings.known_hosts], []
    elif settings.known_hosts:
        users = [settings.known_hosts, *users]
    if users != configured or Path.home() != _account_home():
        options.append(_file_option("UserKnownHostsFile", [users[0], *filter(os.path.exists, users[1:])]))
    return replace(hop, known_hosts=[*users, *shared], file_options=options)


def _files(hop: Hop, option: str) -> list[Path]:
    """Several come on one line, unquoted, so only a path's first character shows where it starts."""
    names = re.split(" (?=[/~])", hop.options[option])
    return [hop.path(name) for name in names if name not in ("none", os.devnull)]


def _file_option(name: str, files: Sequence[Path]) -> str:
    """ssh splits the value at spaces, obeys quotes and expands % tokens."""
    words = [str(file).replace("%", "%%") for file in files]
    quoted = [f'"{word}"' if re.search(r"[\s'#=]", word) else word for word in words]
    return f"-o{name}={' '.join(quoted)}"


def _config_file(settings: SshSettings) -> list[str]:
    if settings.ssh_config:
        return ["-F", str(settings.ssh_config)]
    if Path.home() == _account_home():
        return []
    config = Path.home() / ".ssh/config"
    return ["-F", str(config) if config.exists() else "none"]


def _account_home() -> Path:
    try:
        return Path(pwd.getpwuid(os.getuid()).pw_dir)
    except KeyError:  # ssh will say that it needs an account
        return Path.home()


def _ask_ssh(label: str, arguments: Sequence[str]) -> list[tuple[str, str]]:
    try:
        done = process.run(["ssh", "-G", "-T", *arguments], timeout=TIMEOUT)
    except subprocess.TimeoutExpired:
        raise Unreachable(f"{label}: ssh -G did not finish. Check Match exec in ~/.ssh/config.") from None
    if done.returncode:
        raise Unreachable(
            f"{label}: ssh cannot use its configuration: {os.fsdecode(done.stderr).strip()}\n"
            f"Fix it until this works: {shlex.join(['ssh', '-G', *arguments])}"
        )
    lines = (line.partition(" ") for line in os.fsdecode(done.stdout).splitlines())
    return [(option, value) for option, _, value in lines]
