"""The address and undefined-behaviour sanitizers of GCC and clang."""

import re

from retrobench.harness.model.dialect import Sanitizer

UNDEFINED = re.compile(r"^(\S.{0,300}?:\d+):\d+: runtime error: (.*)", re.MULTILINE)
BAD_ADDRESS = re.compile(r"^SUMMARY: AddressSanitizer: ([A-Za-z][\w-]*)", re.MULTILINE)
# The first frame in the program's own files. Those of libraries begin with ../ or have no line.
FRAME = re.compile(r"^ +#\d+ \S+ in (\S+) (?!\.\./)(?:\S*/)?([^\s/]+:\d+)", re.MULTILINE)


def _findings(log: str) -> list[str] | None:
    """One for each line of source. A leak changes no answer, and is none."""
    found = dict(UNDEFINED.findall(log))
    findings = [f"{place}: {what}" for place, what in found.items()]
    bad_address, frame = BAD_ADDRESS.search(log), FRAME.search(log)
    if bad_address:
        findings.append(f"{frame[2]}: {bad_address[1]} in {frame[1]}" if frame else bad_address[1])
    return findings if findings or "LeakSanitizer" in log else None


# A float that is too large for its integer gives another value on each processor, so that is asked for too.
SANITIZER = Sanitizer(["-O0", "-g", "-fsanitize=address,undefined,float-cast-overflow"], _findings)
