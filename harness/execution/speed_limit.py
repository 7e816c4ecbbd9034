"""Doubting a speed that no processor can reach.

The compiler may have dropped the work, or a better method may not need it. The lab cannot tell which.
"""

from retrobench.harness.model.job import Sample

MOST_PER_INSTRUCTION = 64  # ops, if each is one bit of a register; as many for a cycle of vector code
FASTEST_MHZ = 6000  # for a target with no `clock_mhz`


def doubt(sample: Sample, ops: int, clock_mhz: float | None) -> str:
    """`ops` are those of the whole sample."""
    if sample.instructions:
        steps, each = float(sample.instructions), "an instruction"
    elif sample.cycles:
        steps, each = sample.cycles + (sample.cycles_error or 0), "a cycle"
    elif sample.seconds:
        mhz = clock_mhz or FASTEST_MHZ
        seconds = max(sample.seconds, sample.cpu_seconds) + 2 * sample.tick
        steps, each = seconds * mhz * 1e6, f"a cycle at {mhz:g} MHz"
    else:
        return ""
    if ops <= MOST_PER_INSTRUCTION * steps:
        return ""
    return (
        f"it claims {ops / steps:,.0f} ops {each}, so it cannot be doing them one by one, and is unchecked. "
        "Check that the compiler has not lifted work out of a loop. If its method needs fewer steps, "
        "count larger ops, such as whole searches."
    )
