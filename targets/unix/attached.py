"""`lab exec`: running a program once, with the user's own input, output and files."""

import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.system.files import replace_file
from retrobench.targets.scratch import scratch_folder
from retrobench.targets.unix import outputs
from retrobench.targets.unix.program import OWN, PROGRAM, UnixProgram
from retrobench.targets.unix.workspace import Workspace


def run_file_here(argv: Sequence[str], timeout: float, libraries: Path | None = None) -> int:
    """In the user's own folder and environment. A signal gives the status that a shell would."""
    environment = os.environ | {"LD_LIBRARY_PATH": str(libraries)} if libraries else None
    try:
        status = subprocess.run(argv, env=environment, timeout=timeout, check=False).returncode
    except subprocess.TimeoutExpired:
        raise TimedOut(f"It was stopped after {timeout:g} s. If it needs longer, raise --timeout.") from None
    except PermissionError:
        raise Crashed(f"{argv[0]} is not executable. If it is a program, run chmod +x on it.") from None
    except OSError as error:
        raise Crashed(f"{argv[0]} cannot start: {error.strerror}. Was it built for this target?") from None
    return status if status >= 0 else 128 - status


def run_here(program: UnixProgram, emulator: Sequence[str], timeout: float) -> int:
    with scratch_folder() as scratch:
        for name, content in program.files.items():
            if Path(name).parent == Path(program.home, OWN):
                (scratch / Path(name).name).write_bytes(content)
        (scratch / "program").chmod(0o700)
        libraries = scratch if "LD_LIBRARY_PATH" in program.environment else None
        return run_file_here([*emulator, str(scratch / "program"), *program.args], timeout, libraries)


def run_there(program: UnixProgram, workspace: Workspace, fetch: Sequence[str], timeout: float) -> int:
    """The input is sent before the program starts, and its output comes when it has ended."""
    typed = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    folder = outputs.FreshFolder(workspace, "exec", program, fetch)
    folder.put()
    workspace.put(folder.home, {f"{OWN}/input": typed})
    argv = ["sh", "-c", f'exec "$@" <{OWN}/input', "sh", *program.starter, PROGRAM, *program.args]
    result = workspace.run(argv, folder.home, timeout)
    for stream, printed in ((sys.stdout, result.stdout), (sys.stderr, result.stderr)):
        stream.buffer.write(printed)
        stream.buffer.flush()
    fetched = folder.fetch()
    for name, content in fetched.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        replace_file(Path(name), content)
    if result.returncode == 0:
        require_written([name for name in fetch if name not in fetched])
    return result.returncode if 0 <= result.returncode < 256 else 128 + abs(result.returncode) % 128


def require_written(missing: Sequence[str]) -> None:
    if missing:
        raise Crashed(f"The program ended well but did not write {', '.join(missing)}. Check --get.")
