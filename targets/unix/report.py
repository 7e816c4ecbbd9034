"""The former name of `ending` and `runtime_report`, until the last import of it has moved."""

from retrobench.targets.unix.ending import new_token, read_ending, watched
from retrobench.targets.unix.runtime_report import read_report, runtime_arguments

__all__ = ["new_token", "read_ending", "read_report", "runtime_arguments", "watched"]
