"""How a program is started, and reading how it ended and what it reported."""

import math
import os
import re
import secrets
import signal
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from subprocess import CompletedProcess

from retrobench.harness.errors import Crashed, TimedOut, Unreachable
from retrobench.harness.model.job import Request, Sample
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

MUST_RETURN_0 = (
    "Have main return 0. In bench.toml, name a data file that it opens in files, "
    "and its standard input in input."
)
SIGNALS = {each.value: each.name for each in signal.Signals}
PART = re.compile(rb"(\w+)\0([^\0]*)\0(\d+)\0")
FILE_NAME = re.compile(r"\w[\w .+-]{0,99}")


@dataclass(frozen=True)
class Ended:
    """A run that ended well."""

    stdout: bytes
    stderr: bytes
    load: float | None


def new_token() -> str:
    """Marks the lab's lines among the program's, which cannot hold it by chance."""
    return secrets.token_hex(8)


def runtime_arguments(token: str, request: Request) -> list[str]:
    """Always of one length, so that they never move the stack, and with it the modelled cache misses."""
    return [token, f"{request.repeats:010}", f"{min(math.ceil(request.timeout), 10**8):010}"]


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


def read_ending(result: CompletedProcess[bytes], token: str, plain: bool = False) -> Ended:
    """Raises unless the watched command ended with exit status 0."""
    stdout, mark, rest = result.stdout.partition(f"{token} ended ".encode())  # the launcher's, if any
    log = _log(stdout, result.stderr)
    if not mark or not (
        ending := re.match(r"(\d+) (?:SIG)?([A-Z][A-Z0-9]*)?.*\n", rest.decode(errors="replace"))
    ):
        raise Unreachable("the run was cut short on the target. Run it again.", log=text(result.stderr))
    if ending[2] == "ALRM":
        raise TimedOut("its alarm went off.", log=log, output=stdout)
    if ending[1] != "0":
        how = f"was ended by SIG{ending[2]}" if ending[2] else f"ended with exit status {ending[1]}"
        last_words = [line[:300] for line in text(result.stderr).splitlines()[-5:]]
        advice = [MUST_RETURN_0] if plain and not ending[2] else []
        raise Crashed("\n".join([f"the program {how}.", *last_words, *advice]), log=log, output=stdout)
    return Ended(stdout, result.stderr, read_load(text(rest)[ending.end() :]))


def read_load(words: str) -> float | None:
    """The last minute's load average, from what `LOAD` printed."""
    found = re.search(r"(?:^|load averages?:\s*)(\d+\.\d+)", words)
    return float(found[1]) if found else None


def read_report(ended: Ended, token: str) -> Sample:
    """Take the runtime's report out of the standard output. The rest is the program's own printing."""
    before, mark, rest = ended.stdout.partition(f"{token} report ".encode())
    if not mark:
        log = _log(before, ended.stderr)
        raise Crashed("the program left before it had reported. Return, and do not call exit.", log=log)
    head = re.match(rb"(\d+) (\d+)\n", rest)
    body = rest[head.end() : head.end() + int(head[1])] if head else b""
    if not head or len(body) != int(head[1]) or zlib.adler32(body) != int(head[2]):
        raise Unreachable("the program's report arrived damaged, so it was not used. Run it again.")
    parts = dict(_parts(body))
    numbers = {name: float(content) for (kind, name), content in parts.items() if kind == "number"}
    return Sample(
        output=parts["output", ""],
        ops=round(numbers["ops"]) if "ops" in numbers else None,
        seconds=numbers["seconds"],
        tick=numbers["tick"],
        wall_seconds=numbers["wall_seconds"],
        load=ended.load,
        artifacts={
            _file_name(name): content for (kind, name), content in parts.items() if kind == "artifact"
        },
        log=_log(before + rest[head.end() + len(body) :], ended.stderr),
    )


def _parts(body: bytes) -> Iterator[tuple[tuple[str, str], bytes]]:
    at = 0
    while at < len(body):
        if not (part := PART.match(body, at)):
            raise Crashed("the program wrote over the runtime's memory. Look for a stray pointer or index.")
        at = part.end() + int(part[3])
        yield (text(part[1]), text(part[2])), body[part.end() : at]


def _file_name(name: str) -> str:
    if not FILE_NAME.fullmatch(name):
        raise Crashed(
            f"bench_artifact was given the name {name!r}. Use a plain file name, such as digits.gif."
        )
    return name


def _log(stdout: bytes, stderr: bytes) -> str:
    return "\n".join(filter(None, (text(stdout[-LOG_LIMIT:]), text(stderr[-LOG_LIMIT:]))))
