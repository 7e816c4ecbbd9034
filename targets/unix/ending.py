"""Starting a program on a target, and reading how it ended."""

import os
import re
import secrets
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess

from retrobench.harness.errors import Crashed, TimedOut, Unreachable
from retrobench.targets.unix import executable
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.workspace import Workspace, text

LOG_LIMIT = 1 << 20

LOAD = "LC_ALL=C uptime 2>/dev/null || cat /proc/loadavg 2>/dev/null"
# The target's shell names the signal, because the numbers differ: SIGBUS is 7 on Linux and 10 on AIX.
SCRIPT = f"""token=$1 input=$2; shift 2; ulimit -c 0
"$@" <"$input"
code=$? name=
if [ $code -gt 128 ]; then name=`kill -l $code 2>/dev/null`; fi
echo "$token ended $code $name"
{LOAD}
exit 0"""

NO_LOADER = re.compile(r"Could not open '\S*/ld[\w.-]*'|exec: No such file")
NO_LIBRARY = re.compile("error while loading shared libraries|Cannot load module")
NO_MEMORY = re.compile(r"alloc|memory", re.IGNORECASE)
NO_FILE = re.compile(r"No such file|not found|\bf?open|\bread", re.IGNORECASE)
OLD_C = re.compile(r"-std=(c|gnu)(89|90)|-ansi")
SIGNALS = {each.value: each.name for each in signal.Signals}


@dataclass(frozen=True)
class Ended:
    """A run that ended well."""

    stdout: bytes
    stderr: bytes
    load: float | None


def new_token() -> str:
    """Marks the lab's lines among the program's, which cannot hold it by chance."""
    return secrets.token_hex(8)


def watched(argv: Sequence[str], input_file: str, token: str) -> list[str]:
    """A command that runs `argv`, then says how it ended and what the load is, all in one round trip."""
    return ["sh", "-c", SCRIPT, "sh", token, input_file, *argv]


def run_here(
    workspace: Workspace, argv: Sequence[str], input_file: str, token: str, folder: str, timeout: float
) -> CompletedProcess[bytes]:
    """Like running `watched`, with no shell left waiting: to one, SIGALRM and exit status 142 look alike."""
    result = workspace.run(["sh", "-c", 'ulimit -c 0; exec "$@" <"$0"', input_file, *argv], folder, timeout)
    name = SIGNALS.get(-result.returncode, "")
    status = result.returncode if result.returncode >= 0 else 128 - result.returncode
    result.stdout += f"{token} ended {status} {name}\n{os.getloadavg()[0]:.2f}".encode()
    return result


def read_ending(result: CompletedProcess[bytes], token: str, program: UnixProgram | None = None) -> Ended:
    """Raises unless the watched command ended with exit status 0."""
    stdout, mark, rest = result.stdout.partition(f"{token} ended ".encode())  # the launcher's, if any
    log = log_of(stdout, result.stderr)
    ending = re.match(r"(\d+) (?:SIG)?([A-Z][A-Z0-9]*)?.*\n", rest.decode(errors="replace"))
    if not mark or not ending:
        raise Unreachable("the run was cut short on the target. Run it again.", log=text(result.stderr))
    if ending[2] == "ALRM":
        raise TimedOut("its alarm went off.", log=log, output=stdout)
    if ending[1] != "0":
        how = f"was ended by SIG{ending[2]}" if ending[2] else f"ended with exit status {ending[1]}"
        last_words = [line[:300] for line in text(result.stderr).splitlines()[-5:]]
        advice = _advice(program, stdout, result.stderr) if program and not ending[2] else []
        raise Crashed("\n".join([f"the program {how}.", *last_words, *advice]), log=log, output=stdout)
    return Ended(stdout, result.stderr, read_load(text(rest)[ending.end() :]))


def _advice(program: UnixProgram, stdout: bytes, stderr: bytes) -> list[str]:
    """The next step after a failing exit status, going by the program's last words."""
    words = text(stderr[-600:] or stdout[-200:])
    loader = executable.loader_of(program.binary)
    if loader and NO_LOADER.search(words):
        return [
            f"It needs the loader {loader}, which the target lacks. Add -static to the toolchain's flags."
        ]
    if NO_LIBRARY.search(words):
        return ["Install that library on the target, or add -static to the toolchain's flags."]
    if NO_MEMORY.search(words):
        return ["It seems to have run out of memory. Give it a smaller job."]
    if not program.plain:
        return []
    if NO_FILE.search(words):
        return ["In bench.toml, name a data file that it opens in files, and its standard input in input."]
    if (stdout and not stderr) or OLD_C.search(program.flags):
        return ["If its output is whole, have main return 0. With -std=gnu99, one with no return does."]
    return ["To try it by hand: lab exec -t TARGET PROGRAM-OR-SOURCE [ARG]..."]


def read_load(words: str) -> float | None:
    """The last minute's load average, from what `LOAD` printed."""
    found = re.search(r"(?:^|load averages?:\s*)(\d+\.\d+)", words)
    return float(found[1]) if found else None


def log_of(stdout: bytes, stderr: bytes) -> str:
    return "\n".join(filter(None, (text(stdout[-LOG_LIMIT:]), text(stderr[-LOG_LIMIT:]))))
