"""The checksummed report in which the C runtime and the launcher send back the output and the times."""

import math
import re
import zlib
from collections.abc import Iterator

from retrobench.harness.errors import Crashed, Unreachable
from retrobench.harness.model.job import Request, Sample
from retrobench.targets.unix.ending import Ended, log_of
from retrobench.targets.unix.workspace import text

PART = re.compile(rb"(\w+)\0([^\0]*)\0(\d+)\0")
FILE_NAME = re.compile(r"\w[\w .+-]{0,99}")


def runtime_arguments(token: str, request: Request) -> list[str]:
    """Always of one length, so that they never move the stack, and with it the modelled cache misses."""
    return [token, f"{request.repeats:010}", f"{min(math.ceil(request.timeout), 10**8):010}"]


def read_report(ended: Ended, token: str) -> Sample:
    """Take the runtime's report out of the standard output. The rest is the program's own printing."""
    before, mark, rest = ended.stdout.partition(f"{token} report ".encode())
    if not mark:
        log = log_of(before, ended.stderr)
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
        log=log_of(before + rest[head.end() + len(body) :], ended.stderr),
    )


def _parts(body: bytes) -> Iterator[tuple[tuple[str, str], bytes]]:
    at = 0
    while at < len(body):
        part = PART.match(body, at)
        if not part:
            raise Crashed("the program wrote over the runtime's memory. Look for a stray pointer or index.")
        at = part.end() + int(part[3])
        yield (text(part[1]), text(part[2])), body[part.end() : at]


def _file_name(name: str) -> str:
    if not FILE_NAME.fullmatch(name):
        raise Crashed(
            f"bench_artifact was given the name {name!r}. Use a plain file name, such as digits.gif."
        )
    return name
