"""How long a measured sample would have taken with the machine to itself.

That is its CPU time, which other programs hardly disturb, unless it waits or uses several processors at once.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from retrobench.harness.model.job import Sample

WAITS = "it sleeps or waits, and that time is counted."
SIDE_BY_SIDE = "it uses several processors at once, so its time is by the wall clock."

WAITING_SHARE = 0.25  # of the CPU time; less is taken for noise
READING_CLOCKS = 20e-6
CROWDING_STEP = 0.02  # Linux may miss this much of the whole machine's queueing
PRINTING = 1e-6  # the seconds that a byte may keep it waiting for the lab


@dataclass(frozen=True)
class MeasuredSample(Sample):
    cpu_seconds: float = 0


def time_taken(
    numbers: Mapping[str, float], load: float, printed: int, slept: float
) -> tuple[float, list[str]]:
    """Gives the seconds, and any note for the row.

    `numbers` are those of a runtime's or launcher's report. `slept` is what as many repeats would sleep,
    going by the watched run.
    """
    cpu, wall, blur = numbers["seconds"], numbers["wall_seconds"], 2 * numbers["tick"]
    if wall > 0 and cpu > 1.1 * wall + blur + READING_CLOCKS:
        return wall, [SIDE_BY_SIDE]
    # Linux says how long the first thread queued for a processor. For all else, the load sets a bound,
    # and so does the queueing on the whole machine, if that is known.
    others_queued = max(0, cpu - numbers["running"]) * (3 + 2 * load)
    if "crowded" in numbers:
        others_queued = min(others_queued, numbers["crowded"] + CROWDING_STEP)
    unexplained = wall - cpu - numbers["queued"] - printed * PRINTING
    noise = WAITING_SHARE * cpu + blur
    if numbers["pauses"] > 0 and unexplained - others_queued > noise:
        return cpu + unexplained, [WAITS]
    if min(unexplained, slept) > noise:  # on a machine too busy for this run to show it
        return cpu + min(unexplained, slept), [WAITS]
    return cpu, []
