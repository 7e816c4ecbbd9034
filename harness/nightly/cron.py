"""Living under cron: its line, its bare environment, one run at a time, and the owner's commands."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from retrobench.harness.config.lab import Lab
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.system import cache

USUAL_PATH = ("/usr/local/bin", "/usr/bin", "/bin", "/usr/local/games", "/usr/games")
LONGEST_COMMAND = 998  # cron refuses more


def line(lab: Lab, arguments: list[str]) -> str:
    """It carries today's PATH, so that the night finds the same compilers as the day."""
    path = ":".join(each for each in _path() if Path(each).is_absolute() and Path(each).is_dir())
    argv = [str(Path(sys.argv[0]).absolute()), "nightly", *(["--lab", str(lab.file)] if lab.file else [])]
    command = f"cd {shlex.quote(str(lab.folder))} && PATH={shlex.quote(path)} {shlex.join(argv + arguments)}"
    command = command.replace("%", "\\%")  # to cron, a bare % ends the command
    if len(command) > LONGEST_COMMAND:
        raise UsageError("The line is too long for cron. Try: PATH=/usr/bin:/bin lab nightly --print-cron")
    return f"15 3 * * * {command}"


def widen_path() -> None:
    os.environ["PATH"] = ":".join(_path())


@contextlib.contextmanager
def alone(lab: Lab) -> Iterator[bool]:
    """True, and held to the end, unless another nightly run has these results."""
    lab.results.mkdir(parents=True, exist_ok=True)
    with contextlib.ExitStack() as held:
        try:
            held.enter_context(FileLock(lab.results / ".nightly.lock", timeout=0))
            free = True
        except Timeout:
            free = False
        yield free


def shell(lab: Lab, key: str, input: str = "") -> None:
    """Run nightly.update or nightly.notify. What it leaves running, such as a mailer, is let be.

    The command and its output may hold a token, so an error quotes neither. The output goes to a file that
    only the user can read, outside the lab.
    """
    command, timeout = getattr(lab.nightly, key), lab.nightly.command_timeout
    file = cache.root() / "nightly" / f"{key}-{cache.digest([str(lab.folder)])[:8]}.log"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.unlink(missing_ok=True)
    file.touch(mode=0o600, exist_ok=False)
    with (
        file.open("wb") as log,
        subprocess.Popen(
            ["/bin/sh", "-c", command],
            cwd=lab.folder,
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            start_new_session=True,  # with no terminal, it cannot wait for a password
        ) as child,
    ):
        try:
            child.communicate(input.encode(errors="replace"), timeout)
            outcome = f"ended with status {child.returncode}"
        except subprocess.TimeoutExpired:
            outcome = f"was stopped after {timeout:g} s"
        finally:
            if child.poll() is None:
                os.killpg(child.pid, signal.SIGKILL)
    if child.wait():
        raise LabError(
            f"The {key} command {outcome}. See its output in {file}, and nightly.{key} in lab.toml."
        )
    file.unlink(missing_ok=True)


def _path() -> list[str]:
    return list(dict.fromkeys([*os.get_exec_path(), *USUAL_PATH]))
