"""A workspace is a private folder where commands run. It is all that a Unix driver needs of a machine."""

import contextlib
import os
import selectors
import subprocess
import time
from collections.abc import Mapping, Sequence
from subprocess import CompletedProcess
from typing import Protocol

from retrobench.harness.errors import Crashed, TimedOut, Unreachable
from retrobench.harness.system import process
from retrobench.targets.scratch import scratch_folder

OUTPUT_LIMIT = 80 << 20  # a report of 64 MiB, and what the program prints beside it


class Workspace(Protocol):
    """A private work folder on some machine. Both methods raise `Unreachable` if the machine fails them."""

    def put(self, folder: str, files: Mapping[str, bytes]) -> None:
        """Make `folder` in the work folder and write the files, whole and executable. Names may hold "/"."""

    def run(self, argv: Sequence[str], folder: str, timeout: float) -> CompletedProcess[bytes]:
        """Run a command in `folder`, with no input, and give its own exit status and output.

        Past the time-out it raises `TimedOut`, and past `OUTPUT_LIMIT` `Crashed`, leaving nothing running.
        """

    def close(self) -> None:
        """End what is running and remove the work folder. Safe to call twice, and from another thread."""


class LocalWorkspace:
    def __init__(self) -> None:
        self._held = contextlib.ExitStack()
        self.root = self._held.enter_context(scratch_folder())
        self._children: set[subprocess.Popen[bytes]] = set()
        self._closed = False

    def put(self, folder: str, files: Mapping[str, bytes]) -> None:
        try:
            for name, content in files.items():
                path = self.root / folder / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                path.chmod(0o700)
        except OSError as error:
            raise Unreachable(f"{self.root}: {error.strerror}. Make room there, or set TMPDIR.") from None

    def run(self, argv: Sequence[str], folder: str, timeout: float) -> CompletedProcess[bytes]:
        env = os.environ | {"PATH": os.environ.get("PATH") or os.defpath, "LC_ALL": "C"}
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        try:
            with process.started(argv, cwd=self.root / folder, env=env, **streams) as child:
                self._children.add(child)
                try:
                    result = _collect(child, timeout)
                finally:
                    self._children.discard(child)
        except OSError as error:
            return CompletedProcess(argv, 127, b"", os.fsencode(f"{argv[0]}: {error.strerror}"))
        if self._closed:
            raise Unreachable("the run was cut short, because the target was closed.")
        return result

    def close(self) -> None:
        self._closed = True
        for child in list(self._children):
            child.kill()  # `run` then returns, and ends the rest of the child's group
        self._held.close()


def _collect(child: subprocess.Popen[bytes], timeout: float) -> CompletedProcess[bytes]:
    """Like `communicate`, but with a limit on the output, and not held up by what the child left running."""
    deadline = time.monotonic() + timeout
    stdout, stderr = bytearray(), bytearray()
    assert child.stdout and child.stderr
    with selectors.DefaultSelector() as pipes:
        pipes.register(child.stdout, selectors.EVENT_READ, stdout)
        pipes.register(child.stderr, selectors.EVENT_READ, stderr)
        while True:
            ended = child.poll() is not None
            ready = pipes.select(0 if ended else 0.05 if pipes.get_map() else 0.001)
            if ended and not ready:
                return CompletedProcess(child.args, child.returncode, bytes(stdout), bytes(stderr))
            for pipe, _ in ready:
                piece = os.read(pipe.fd, 1 << 16)
                if piece:
                    pipe.data.extend(piece)
                else:
                    pipes.unregister(pipe.fileobj)
            if len(stdout) + len(stderr) > OUTPUT_LIMIT:
                raise Crashed(
                    f"it printed over {OUTPUT_LIMIT >> 20} MiB and was stopped. Have it print less."
                )
            if time.monotonic() > deadline:
                raise TimedOut(f"it was stopped after {timeout:g} s.", log=text(stderr[-4000:]))


def text(output: bytes | bytearray) -> str:
    return output.decode(errors="replace").strip()


def words_of(result: CompletedProcess[bytes]) -> str:
    """All that a command said."""
    return text(result.stdout + result.stderr)
