"""Child processes that never outlive their time-out, or the run."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

_running: set[subprocess.Popen[bytes]] = set()


@contextlib.contextmanager
def started(argv: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    """Start a process in a group of its own, and kill the whole group on the way out."""
    with subprocess.Popen(argv, start_new_session=True, **options) as child:
        _running.add(child)
        try:
            yield child
        finally:
            _signal(child, signal.SIGKILL)
            _running.discard(child)


def run(
    argv: Sequence[str | Path],
    *,
    timeout: float,
    input: bytes = b"",
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Run to the end and collect the output, or raise `subprocess.TimeoutExpired`."""
    pipe = subprocess.PIPE
    with started(argv, stdin=pipe, stdout=pipe, stderr=pipe, cwd=cwd, env=env) as child:
        stdout, stderr = child.communicate(input, timeout)
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)


def run_patiently(argv: Sequence[str | Path], **options: Any) -> subprocess.CompletedProcess[bytes]:
    """Run a child that must clean up after itself. On Ctrl-C it gets SIGTERM, and is waited for."""
    with subprocess.Popen(argv, start_new_session=True, stdout=subprocess.PIPE, **options) as child:
        try:
            stdout, stderr = child.communicate()
        except BaseException:
            _signal(child, signal.SIGTERM)
            child.communicate()  # its output ends when the last of its group does
            raise
    return subprocess.CompletedProcess(argv, child.returncode, stdout, stderr)


def stop_all() -> None:
    """Kill what every thread has started, after Ctrl-C."""
    for child in list(_running):
        _signal(child, signal.SIGKILL)


def _signal(child: subprocess.Popen[bytes], number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, number)
