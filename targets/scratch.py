"""A temporary folder that never outlives the lab."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder() -> Iterator[Path]:
    """Removed even after SIGKILL, by a shell that waits for a line from this process, or for its end."""
    # A static program keeps its own path on the heap. With one length of path, its data never moves.
    prefix = "retrobench".ljust(80 - len(os.fsencode(Path(tempfile.gettempdir()).resolve())), "-")
    with tempfile.TemporaryDirectory(prefix=prefix, ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        sweeper = subprocess.Popen(  # not `process.started`, whose children Ctrl-C kills
            ["sh", "-c", 'read line; exec rm -rf "$0"', folder],
            env={"PATH": os.defpath},
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            yield folder
        finally:
            sweeper.communicate(b"\n")
