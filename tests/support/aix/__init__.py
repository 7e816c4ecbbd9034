"""An imitation of AIX 4.3 behind an old SSH server. It follows published notes; it is not AIX.

The shell is ksh, and PATH holds only utilities that AIX 4.3 has, each refusing options that it lacks there.
`xlc` and `gcc` are test doubles (see compiler.py) whose PowerPC programs run under QEMU.
"""

import contextlib
import shlex
import sys
from pathlib import Path

from tests.support.sshd import LEGACY, serve, toml_table
from tests.support.tools import need

OPTIONS = {
    "basename": "",
    "cat": "benqrsStuv",
    "chmod": "fhR",
    "cksum": "",
    "cmp": "ls",
    "cp": "fhiprR",
    "cut": "bcdfns",
    "date": "nu",
    "df": "IikMPstv",
    "dirname": "",
    "echo": "",
    "grep": "bcEeFfhilnpqsvwxy",
    "hostname": "s",
    "id": "Ggnru",
    "ln": "fs",
    "ls": "1AabCcdeFfgiLlmNnopqRrstux",
    "make": "DdeFfiknpqrSst",
    "mkdir": "mp",
    "mv": "fi",
    "ps": "AadefGgklmoptUu",
    "rm": "efiRr",
    "rmdir": "p",
    "sed": "efn",
    "sleep": "",
    "tar": "BbCcdFfhiLlmNopRrSstuvwx",
    "touch": "acfmrt",
    "tr": "Acds",
    "uptime": "",
    "wc": "cklmw",
}
FIND = "-atime|-ctime|-depth|-exec|-mtime|-name|-newer|-o|-perm|-print|-prune|-size|-type|-user|-xdev|-f"
UNAME = """for word; do case $word in
-n) echo imitation;; -s) echo AIX;; -v) echo 4;; -r) echo 3;; -m) echo 000000004C00;;
-a|-sr*|-sn*) echo AIX imitation 3 4 000000004C00;; *) echo "uname: Not a recognized flag" >&2; exit 2;;
esac; done
[ $# -gt 0 ] || echo AIX"""
FLAGS = {
    "xlc": ["-O2", "-qlanglvl=ansi", "-qarch=ppc", "-qtune=604", "-qlonglong", "-qmaxmem=16384"],
    "aix-gcc": ["-O2", "-ansi", "-mcpu=604", "-mtune=604e"],
}


@contextlib.contextmanager
def serve_aix(folder):
    tools = folder / "bin"
    tools.mkdir(parents=True)
    for name, letters in OPTIONS.items():
        _utility(tools / name, f"-*[!{letters}0-9]*")
    _utility(tools / "find", "-*", but=FIND)
    _script(tools / "uname", UNAME)
    (tools / "env").symlink_to(need("env"))
    (tools / "sh").symlink_to(need("ksh"))
    for name in ("xlc", "gcc"):
        double = [sys.executable, "-IS", Path(__file__).with_name("compiler.py"), name]
        double += [need("powerpc-linux-gnu-gcc"), need("qemu-ppc"), tools]
        _script(tools / name, f'PATH=/usr/bin:/bin exec {shlex.join(map(str, double))} "$@"')
    _script(tools / "login", 'echo "* Welcome to AIX Version 4.3! *"\nexec sh -c "$SSH_ORIGINAL_COMMAND"')
    config = [*LEGACY, f'ForceCommand exec "{tools}/login"']
    options = {"shell": "ksh", "host_keys": ["rsa"], "key": "rsa", "env": {"PATH": tools}}
    with serve(folder, config=config, **options) as server:
        yield server


def toolchains(server):
    """The tables for `xlc` and `aix-gcc`, as in the shipped lab.toml but for the compilers' paths."""
    return "".join(
        toml_table(
            f"toolchains.{name}",
            {"cc": f"{server.folder}/bin/{name.removeprefix('aix-')}", "flags": flags, "builds_on": "target"},
        )
        for name, flags in FLAGS.items()
    )


def _utility(path, refused, but="-"):
    refuse = f'echo "{path.name}: Not a recognized flag: $word" >&2; exit 2'
    check = f"for word; do case $word in --) break;; {but}) ;; {refused}) {refuse};; esac; done"
    _script(path, f'{check}\nexec {need(path.name)} "$@"')


def _script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
