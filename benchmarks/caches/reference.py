"""The chain that chase.c builds, and where it stops."""

import struct

from retrobench import Field, Params, UsageError, Workload

LINK_BYTES = 64
FEWEST_LOADS = 500_000
BEYOND = 1000  # loads after the last whole lap, so that the answer depends on the chain
MOST_KIB = 262_144


def following(link: int, links: int) -> int:
    """A generator of full period modulo a power of two, skipping the values that are too large."""
    period = 1 << (links - 1).bit_length()
    while True:
        link = (link * 1664525 + 1013904223) % period
        if link < links:
            return link


def prepare(params: Params, variant: str) -> Workload:
    kib = params["kib"]
    if not isinstance(kib, int) or not 1 <= kib <= MOST_KIB:
        raise UsageError(f"kib is {kib}. Give a whole number from 1 to {MOST_KIB}.")
    links = kib * 1024 // LINK_BYTES
    loads = -(-FEWEST_LOADS // links) * links + BEYOND
    last = 0
    for _ in range(BEYOND):
        last = following(last, links)
    return Workload(
        input=struct.pack(">2i", links, loads),
        expected=struct.pack(">i", last),
        layout=[Field("last link", "i")],
        ops=loads,
    )
