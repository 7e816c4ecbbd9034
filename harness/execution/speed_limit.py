"""Doubting a speed that no processor can reach.

The compiler may have dropped the work, or a better method may not need it. The lab cannot tell which.
"""

import math

from retrobench.harness.model.job import Sample

MOST_PER_INSTRUCTION = 64  # ops, if each is one bit of a register; as many for a cycle of vector code
LONG_INSTRUCTION = 16  # cycles. One that takes more, as a block move does, counts as several.
FASTEST_MHZ = 6000  # for a target with no `clock_mhz`


def steps_of(sample: Sample, clock_mhz: float | None) -> tuple[float, str]:
    """Its instructions or cycles, and what one is called. Infinite if it has neither."""
    if sample.instructions:
        return max(sample.instructions, (sample.cycles or 0) // LONG_INSTRUCTION), "an instruction"
    if sample.cycles:
        return sample.cycles + (sample.cycles_error or 0), "a cycle"
    if not sample.seconds:
        return math.inf, ""
    mhz = clock_mhz or FASTEST_MHZ
    seconds = max(sample.seconds, sample.cpu_seconds) + 2 * sample.tick
    return seconds * mhz * 1e6, f"a cycle at {mhz:g} MHz"


def doubt(sample: Sample, ops: int, clock_mhz: float | None) -> str:
    """`ops` are those of the whole sample."""
    steps, each = steps_of(sample, clock_mhz)
    if ops <= MOST_PER_INSTRUCTION * steps:
        return ""
    return (
        f"it claims {ops / steps:,.0f} ops {each}, so it cannot be doing them one by one, and is unchecked. "
        "Check that the compiler has not lifted work out of a loop. If its method needs fewer steps, "
        "count larger ops, such as whole searches."
    )
