"""One run at a time on each real machine."""

import contextlib
import logging
import os
from pathlib import Path
from urllib.parse import quote

from filelock import BaseFileLock, FileLock, Timeout

log = logging.getLogger(__name__)


def lock_machine(machine: str) -> BaseFileLock:
    """Wait for the machine, then hold it until `release()`. The kernel frees it if this process dies."""
    # Not $TMPDIR, because cron and a login shell must lock the same file.
    folder = Path(os.environ.get("RETROBENCH_LOCKS", "/tmp/retrobench-locks"))
    with contextlib.suppress(FileExistsError):
        folder.mkdir(parents=True)
        folder.chmod(0o777)
    lock = FileLock(folder / f"{quote(machine, safe='')}.lock", mode=0o666, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        log.warning("%s: waiting for another run to finish with it.", machine)
        lock.acquire()
    return lock
