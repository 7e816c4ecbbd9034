"""The checksummed report in which the C runtime and the launcher send back the output and the times."""

import math
import os
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from retrobench.harness.errors import Crashed, Unreachable
from retrobench.harness.model.job import Request
from retrobench.targets.unix import elapsed
from retrobench.targets.unix.ending import Ended, log_of

PART = re.compile(rb"([\w ]+)\0([^\0]*)\0(\d+)\0")
FILE_NAME = re.compile(r"\w[\w .+-]{0,99}")


class ReportPart(NamedTuple):
    kind: str
    name: str
    content: bytes


@dataclass(frozen=True)
class RuntimeReport:
    parts: Sequence[ReportPart]
    rest: Ended  # the run, with the report taken out of its standard output

    def named(self, kind: str) -> dict[str, bytes]:
        return {part.name: part.content for part in self.parts if part.kind == kind}

    @property
    def numbers(self) -> dict[str, float]:
        return {name: float(content) for name, content in self.named("number").items()}

    @property
    def processors(self) -> float:
        """Only the launcher counts them, and only where the system can."""
        return max(1, self.numbers.get("processors", 1))

    def sample(self) -> elapsed.MeasuredSample:
        numbers, output = self.numbers, self.named("output")[""]
        printed = len(self.rest.stdout) + len(self.rest.stderr)
        sample = elapsed.MeasuredSample(
            output=output,
            ops=round(numbers["ops"]) if "ops" in numbers else None,
            cpu_seconds=numbers["seconds"],
            used_a_disk=numbers.get("blocks", 0) > 0,
            processors=self.processors,
            tick=numbers["tick"],
            wall_seconds=numbers["wall_seconds"],
            load=self.rest.load,
            artifacts={_file_name(name): content for name, content in self.named("artifact").items()},
            log=log_of(self.rest.stdout, self.rest.stderr),
            other_outputs=list(dict.fromkeys(self._other_outputs(output))),
        )
        return elapsed.timed(sample, numbers, printed)

    def _other_outputs(self, first: bytes) -> Iterator[bytes]:
        for part in self.parts:
            if part.kind == "other output":
                head, tail = map(int, part.name.split())
                yield first[:head] + part.content + first[len(first) - tail :]


def runtime_arguments(token: str, request: Request) -> list[str]:
    """Always of one length, so that they never move the stack, and with it the modelled cache misses."""
    return [token, f"{request.repeats:010}", f"{min(math.ceil(request.timeout), 10**8):010}"]


def take_report(ended: Ended, token: str) -> RuntimeReport:
    before, mark, rest = ended.stdout.partition(f"{token} report ".encode())
    if not mark:
        log = log_of(before, ended.stderr)
        raise Crashed("the program left before it had reported. Return, and do not call exit.", log=log)
    head = re.match(rb"(\d+) (\d+)\n", rest)
    body = rest[head.end() : head.end() + int(head[1])] if head else b""
    if not head or len(body) != int(head[1]) or zlib.adler32(body) != int(head[2]):
        raise Unreachable("the program's report arrived damaged, so it was not used. Run it again.")
    printed = before + rest[head.end() + len(body) :]
    return RuntimeReport(list(_parts(body)), Ended(printed, ended.stderr, ended.load))


def _parts(body: bytes) -> Iterator[ReportPart]:
    at = 0
    while at < len(body):
        part = PART.match(body, at)
        if not part:
            raise Crashed("the program wrote over the runtime's memory. Look for a stray pointer or index.")
        at = part.end() + int(part[3])
        yield ReportPart(part[1].decode(), os.fsdecode(part[2]), body[part.end() : at])


def _file_name(name: str) -> str:
    if not FILE_NAME.fullmatch(name):
        raise Crashed(
            f"bench_artifact was given the name {name!r}. Use a plain file name, such as digits.gif."
        )
    return name
