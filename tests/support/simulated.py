"""Little programs on the simulated CoCos."""

import contextlib

from retrobench.harness.api import connect
from retrobench.harness.config.lab import load_lab


@contextlib.contextmanager
def builder(name):
    """Builds lines separated by bars. A line that starts with a label has a colon."""

    def from_lines(lines, org=0x3000, **keys):
        body = [line.strip() if ":" in line else f" {line}" for line in lines.split("|")]
        return target.assemble("\n".join([f" org {org}", "start", *body, " end start", ""]), **keys)

    with connect(name, lab=load_lab()) as target:
        yield from_lines
