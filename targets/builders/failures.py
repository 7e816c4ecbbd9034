"""Turning a failed build command into an error that a person can read."""

import re
from subprocess import CompletedProcess

from retrobench.harness.errors import BuildFailed, Unreachable
from retrobench.harness.masking import masked

DISK_FULL = re.compile("No space left|not enough space|quota exceeded", re.IGNORECASE)
ERROR = re.compile(r"\berror\b|\([SEU]\)|undefined|\*\*\*", re.IGNORECASE)  # XL C marks one (S), (E) or (U)
SCREENFUL = 15  # lines


def require_success(result: CompletedProcess[bytes], shown: str) -> str:
    """The log of a command that ended well. `shown` is how the command appears in it."""
    words = (result.stdout + result.stderr).decode(errors="replace").strip()
    log = f"$ {shown}\n{words}\n"
    if result.returncode == 0:
        return log
    if DISK_FULL.search(words):
        raise Unreachable(f"the disk filled up during the build. Make room on it.\n{_gist(words)}", log=log)
    raise BuildFailed(f"the build failed:\n{_gist(words) or f'exit status {result.returncode}'}", log=log)


def _gist(words: str) -> str:
    """A screenful from the first error, which warnings and make's commands may precede by pages."""
    lines = masked(words).splitlines()  # before a line is cut through a secret
    errors = [number for number, line in enumerate(lines) if ERROR.search(line.replace("-Wno-error", ""))]
    last_screen = max(0, len(lines) - SCREENFUL)
    first = min(max(0, errors[0] - 1), last_screen) if errors else last_screen
    return "\n".join(line[:300] for line in lines[first : first + SCREENFUL])
