"""Files, processes, locks, git and the build cache: what every other layer needs from this machine."""

from retrobench.harness.system import process as process  # `retrobench.process` is found by this name
