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
    arguments: Sequence[str]  # what makes ssh reach it
    options: Mapping[str, str]  # from `ssh -G`
    keys: Sequence[Path]
    known_hosts: Sequence[Path]
    silence_limit: float  # seconds of silence after which it counts as dead
    legacy: bool
    is_target: bool

    @property
    def address(self) -> tuple[str, int]:
        return self.options["hostname"], int(self.options["port"])

    def command(self, *options: str) -> str:
        """The ssh command with which the user can try the same login."""
        return shlex.join(["ssh", *options, *self.arguments])

    def expand(self, text: str) -> str:
        """Fill in the % tokens, which `ssh -G` leaves in some options."""
        tokens = {
            "%": "%",
            "d": str(Path.home()),
            "h": self.options["hostname"],
            "i": str(os.getuid()),
            "k": self.options.get("hostkeyalias", self.options["host"]),
            "L": socket.gethostname().partition(".")[0],
            "l": socket.gethostname(),
            "n": self.options["host"],
            "p": self.options["port"],
            "r": self.options["user"],
            "u": pwd.getpwuid(os.getuid()).pw_name,
        }
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def path(self, text: str) -> Path:
        """A file named in an option. ssh takes ~ from the password file; here $HOME decides."""
        text = self.expand(os.path.expandvars(text))
        return Path(expand_home(text.replace(f"{_account_home()}/.ssh/", "~/.ssh/", text.startswith("/"))))


def resolve(name: str, settings: SshSettings) -> list[Hop]:
    """The jump hosts in order, and last the target. Connects to nothing."""
    given = {"-p": settings.port, "-l": settings.user, "-J": settings.jump}
    arguments = [word for flag, value in given.items() if value for word in (flag, str(value))]
    hops = [_hop(name, [*arguments, settings.host], settings, is_target=True)]
    while "proxyjump" in hops[0].options:
        if len(hops) > MAX_HOPS:
            raise Unreachable(f"{name}: its jump hosts form a loop. Set ProxyJump none for the first one.")
        earlier, _, last = hops[0].expand(hops[0].options["proxyjump"]).rpartition(",")
        arguments = [*(["-J", earlier] if earlier else []), f"ssh://{last.removeprefix('ssh://')}"]
        hops.insert(0, _hop(f"{name}, jump host {last}", arguments, settings, is_target=False))
    return hops


def _hop(label: str, arguments: list[str], settings: SshSettings, *, is_target: bool) -> Hop:
    arguments = [*_config_file(settings), *arguments]
    pairs = _ask_ssh(label, arguments)
    options = dict(pairs)
    configured = int(options["connecttimeout"]) if options["connecttimeout"].isdigit() else 0
    silence_limit = settings.connect_timeout or configured or TIMEOUT
    hop = Hop(label, arguments, options, [], [], silence_limit, settings.legacy, is_target)

    keys = [hop.path(value) for option, value in pairs if option == "identityfile"]
    # Several files come on one line, unquoted, so only a path's first character shows where it starts.
    files = f"{options['userknownhostsfile']} {options['globalknownhostsfile']}"
    known_hosts = [hop.path(each) for each in re.split(" (?=[/~]|none)", files) if each != "none"]
    if settings.key:
        if not settings.key.is_file():
            raise Unreachable(f"{label}: the key {settings.key} does not exist. Correct key in lab.toml.")
        keys.insert(0, settings.key)
    if settings.known_hosts:
        known_hosts = [settings.known_hosts, *([] if is_target else known_hosts)]
    return replace(hop, keys=keys, known_hosts=known_hosts)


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
