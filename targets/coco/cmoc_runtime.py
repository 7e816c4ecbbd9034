"""Recognising CMOC's own routines by their bytes, since a ready-built program may have no map."""

import re
from typing import NamedTuple

from retrobench.targets.m6809.decb import Image

# LDD #-stack, LBSR INILIB, LBSR main, PSHS D, LBSR exit
START_UP = re.compile(rb"\xcc..\x17..\x17(..)\x34\x06\x17(..)", re.DOTALL)
MOST_BEFORE_START_UP = 4  # bytes: an LDS
# LDD limit,PCR; SUBD break,PCR; BHS over CLRA and CLRB; RTS
SBRKMAX = re.compile(rb"\xec(\x8c.|\x8d..)\xa3(\x8c.|\x8d..)\x24\x02\x4f\x5f\x39", re.DOTALL)


class Runtime(NamedTuple):
    main: int
    exit: int
    has_heap: bool


def runtime_of(image: Image, memory: bytes) -> Runtime | None:
    """None unless it starts as CMOC's programs do."""
    found = START_UP.search(memory, image.entry)
    if not found or found.start() > image.entry + MOST_BEFORE_START_UP:
        return None
    main, exit_ = (found.end(group) + int.from_bytes(found[group]) & 0xFFFF for group in (1, 2))
    return Runtime(main, exit_, has_heap=bool(SBRKMAX.search(memory)))
