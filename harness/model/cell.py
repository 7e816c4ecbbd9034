"""The name of one cell, shared by plans, rows and histories."""

from typing import NamedTuple


class CellKey(NamedTuple):
    """The fields are columns of the results. Rows with the same key form one series."""

    benchmark: str
    variant: str
    params: str
    target: str
    machine: str
    toolchain: str

    def __str__(self) -> str:
        return f"{self.benchmark}/{self.variant} on {self.target} ({self.toolchain})"
