"""Real OpenSSH and Dropbear servers on loopback, each standing for a machine of its own.

nss_wrapper gives the server one account, with its own home and login shell, and uid_wrapper makes it
believe that it is not root. So it needs no privilege, and touches nothing outside its folder. Each server
runs in a session of its own, so a signal to its process group reaches nothing else.
"""

import contextlib
import json
import os
import re
import shlex
import signal
import socket
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from retrobench.harness.system import process
from tests.support.labs import wait_until
from tests.support.tools import need

USER = "guest"
ACCOUNT_ID = os.getuid() or 4242
LEGACY = [
    "KexAlgorithms diffie-hellman-group14-sha1",
    "HostKeyAlgorithms ssh-rsa",
    "PubkeyAcceptedAlgorithms ssh-rsa",
    "Ciphers aes128-cbc,3des-cbc",
    "MACs hmac-sha1",
]
SFTP = "Subsystem sftp internal-sftp"


def make_key(path, type="ed25519", passphrase=""):
    bits = ["-b", "1024"] if type == "rsa" else []  # quick to make, and the size an old machine has
    subprocess.run([need("ssh-keygen"), "-q", "-t", type, *bits, "-N", passphrase, "-f", path], check=True)
    return path


def lock_with_passphrase(key):
    subprocess.run(["ssh-keygen", "-q", "-p", "-a", "1", "-N", "secret", "-f", key], check=True)


def certify(key, authority, name, *options):
    """Writes KEY-cert.pub."""
    argv = ["ssh-keygen", "-q", "-s", authority, "-I", "test", "-n", name, *options, f"{key}.pub"]
    subprocess.run(argv, check=True)
    return Path(f"{key}-cert.pub")


def public(key):
    return " ".join(Path(f"{key}.pub").read_text().split()[:2])


def on_servers(*names):
    """Runs a test once for each of these kinds of `server`, or for all."""
    return pytest.mark.parametrize(
        "server", names or ["openssh", "aix", "dropbear", "no-group"], indirect=True
    )


def toml_table(name, keys):
    return f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


@dataclass
class Server:
    folder: Path
    port: int = 0
    pid: int = 0

    def __post_init__(self):
        self.home = self.folder / "home"
        self.locks = self.folder / "locks"
        self.key = self.folder / "key"
        self.known_hosts = self.folder / "known_hosts"
        self.log = self.folder / "sshd.log"

    def host_key(self, type="ed25519"):
        return self.folder / f"host_{type}"

    def trust(self, port, type=None):
        """Add the server to its known_hosts under this port."""
        keys = [self.host_key(type)] if type else sorted(self.folder.glob("host_*[!b]"))
        with self.known_hosts.open("a") as file:
            file.writelines(f"[127.0.0.1]:{port} {public(key)}\n" for key in keys)

    def settings(self, **changes):
        """A target's keys in lab.toml, but for `toolchains`. A change to None leaves that key out."""
        keys = {"driver": "ssh", "host": "127.0.0.1", "port": self.port, "user": USER, "key": str(self.key)}
        keys |= {"known_hosts": str(self.known_hosts), "ssh_config": str(self.folder / "ssh_config")}
        return {key: value for key, value in (keys | changes).items() if value is not None}

    def table(self, name, **changes):
        return toml_table(f"targets.{name}", self.settings(**changes))

    def remove_password(self):
        passwd = self.folder / "passwd"
        passwd.write_text(passwd.read_text().replace(":x:", "::"))

    def logins(self):
        return len(re.findall("Accepted (?:publickey|none)|[aA]uth succeeded", self.log.read_text()))

    def processes(self):
        """The command line of everything that a login here started, by process id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self._started(folder):
                    found[int(folder.name)] = os.fsdecode((folder / "cmdline").read_bytes())
        return found

    def _started(self, process_folder):
        """A login's environment shows it. A program that is given another still has its file there."""
        if f"RETROBENCH_LOCKS={self.locks}\0".encode() in (process_folder / "environ").read_bytes():
            return True
        return (process_folder / "exe").readlink().is_relative_to(self.home)

    def leftovers(self):
        """Processes, locks and working folders: all that must be gone after a run."""
        folders = [folder for folder, _, _ in os.walk(self.home) if folder.endswith("/run")]
        return [*self.processes().values(), *self.locks.glob("*"), *folders]

    def assert_tidy(self):
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not self.leftovers(), 10)
        assert self.leftovers() == []


@contextlib.contextmanager
def serve(folder, *, shell="sh", config=(), host_keys=("ed25519",), key="ed25519", env=None, **how):
    """Start OpenSSH. `config` is lines of sshd_config, `env` is for its logins, `how` is for `_running`."""
    server = _account(folder, shell, key)
    variables = {"RETROBENCH_LOCKS": server.locks, **(env or {})}
    lines = [
        *config,
        *(f'HostKey "{make_key(server.host_key(type), type)}"' for type in host_keys),
        f'AuthorizedKeysFile "{folder}/authorized_keys"',
        "SetEnv " + " ".join(f'"{name}={value}"' for name, value in variables.items()),
        *("ListenAddress 127.0.0.1", "PidFile none", "StrictModes no", "UsePAM no", "LogLevel VERBOSE"),
        *("PasswordAuthentication no", "KbdInteractiveAuthentication no"),
    ]
    (folder / "sshd_config").write_text("\n".join(lines) + "\n")
    sshd = [need("sshd"), "-D", "-e", "-f", folder / "sshd_config"]
    with _running(server, lambda port: [*sshd, "-p", str(port)], "Server listening", **how):
        yield server


@contextlib.contextmanager
def serve_dropbear(folder, *, options=(), env=None, **how):
    """Start Dropbear, which never makes a login's shell the leader of a process group."""
    server = _account(folder, "sh", "ed25519")
    server.home.chmod(0o700)
    (server.home / ".ssh").mkdir(0o700)
    (folder / "authorized_keys").rename(server.home / ".ssh/authorized_keys")
    (server.home / ".ssh/authorized_keys").chmod(0o600)
    convert = [need("dropbearconvert"), "openssh", "dropbear", make_key(server.host_key()), folder / "bear"]
    subprocess.run(convert, check=True, capture_output=True)
    variables = {"RETROBENCH_LOCKS": server.locks, **(env or {})}
    exports = shlex.join(f"{name}={value}" for name, value in variables.items())
    login = f'export {exports}; eval "$SSH_ORIGINAL_COMMAND"'  # it has no SetEnv
    dropbear = [need("dropbear"), "-F", "-E", "-r", folder / "bear", "-P", folder / "pid", "-c", login]
    with _running(server, lambda port: [*dropbear, *options, "-p", f"127.0.0.1:{port}"], "Not backgr", **how):
        yield server


def serve_without_groups(folder, **options):
    """Logins share the process group of the listening server, as on Dropbear 2020.79 to 2022.82."""
    return serve_dropbear(folder, share_group=True, **options)


@contextlib.contextmanager
def serve_legacy(folder, *, shell="csh", **options):
    """Only SHA-1, RSA and CBC; no SFTP; and a login that prints, without even ending its line."""
    with serve(folder, shell=shell, config=LEGACY, host_keys=["rsa"], key="rsa", **options) as server:
        (server.home / ".cshrc").write_text("echo 'You have mail.'\nstty erase ^H\necho -n 'Welcome! 0'\n")
        yield server


def _account(folder, shell, key):
    server = Server(folder)
    server.home.mkdir(parents=True, exist_ok=True)
    (folder / "passwd").write_text(f"{USER}:x:{ACCOUNT_ID}:{ACCOUNT_ID}::{server.home}:{need(shell)}\n")
    (folder / "group").write_text(f"{USER}:x:{ACCOUNT_ID}:\n")
    (folder / "ssh_config").write_text("IdentityFile none\nIdentityAgent none\nGlobalKnownHostsFile none\n")
    (folder / "authorized_keys").write_text(public(make_key(server.key, key)) + "\n")
    return server


@contextlib.contextmanager
def _running(server, command, ready, *, launcher=(), share_group=False):
    """Run `command(port)`, wrapped in `launcher`, and wait for `ready` in its log."""
    folder = server.folder
    env = {
        "PATH": os.environ["PATH"],
        "NSS_WRAPPER_PASSWD": str(folder / "passwd"),
        "NSS_WRAPPER_GROUP": str(folder / "group"),
        "UID_WRAPPER": "1",
        **{f"UID_WRAPPER_INITIAL_{each}{id}": str(ACCOUNT_ID) for each in "RES" for id in ("UID", "GID")},
    }
    preload = f"LD_PRELOAD={_library('uid_wrapper')} {_library('nss_wrapper')}"
    if share_group:
        preload += f" {_setsid_that_does_nothing(folder)}"
    for _ in range(5):  # something else may take the port first
        with socket.create_server(("127.0.0.1", 0)) as probe:
            server.port = probe.getsockname()[1]
        argv = [*launcher, "env", preload, *command(server.port)]
        with server.log.open("wb") as log, process.started(argv, env=env, stderr=log) as child:
            wait_until(lambda: ready in server.log.read_text() or child.poll() is not None)
            if child.poll() is not None:
                continue
            server.pid = child.pid
            server.trust(server.port)
            try:
                yield
                assert child.poll() is None, "the server was killed"
            finally:
                for pid in server.processes():
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, signal.SIGKILL)
            return
    pytest.fail(f"the server did not start: {server.log.read_text()}")


def _setsid_that_does_nothing(folder):
    library = folder / "no_setsid.so"
    argv = [need("gcc"), "-shared", "-fPIC", "-nostdlib", "-o", library, "-xc", "-"]
    subprocess.run(argv, input=b"int setsid(void) { return 1; }", check=True)
    return library


def _library(name):
    found = [*Path("/usr/lib").glob(f"*/lib{name}.so"), *Path("/usr").glob(f"lib*/lib{name}.so")]
    if found:
        return found[0]
    give_up = pytest.fail if os.environ.get("CI") else pytest.skip
    give_up(f"lib{name.replace('_', '-')} is not installed")
