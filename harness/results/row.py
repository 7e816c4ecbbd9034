"""One row of results/<benchmark>.csv. results/README.md explains each column."""

from dataclasses import dataclass, field
from typing import Literal

from retrobench.harness.errors import Status
from retrobench.harness.model.cell import CellKey
from retrobench.harness.model.job import Timing

SCHEMA = 2

SILENT = ("skipped", "unreachable")  # the machine gave no answer, right or wrong

Answer = Literal["bit-exact", "in tolerance", "checked", "reference", "unchecked"]


@dataclass(frozen=True, kw_only=True)
class Row:
    """The fields are the columns, in order. What does not apply is None, or empty text."""

    schema: int = SCHEMA
    run_id: str
    started_at: str
    benchmark: str
    variant: str
    params: str
    target: str
    machine: str
    toolchain: str
    compiler_version: str = ""
    flags: str = ""
    commit: str = ""
    binary_sha256: str = ""
    status: Status
    detail: str = ""
    timing: Timing | None = None
    unit: str = ""
    ops: int | None = None
    seconds: float | None = None
    ops_per_sec: float | None = None
    ops_per_sec_low: float | None = None
    ops_per_sec_high: float | None = None
    samples: int | None = None
    sample_seconds: tuple[float, ...] = ()
    wall_seconds: float | None = None
    load: float | None = None
    cycles: int | None = None
    cycles_error: int | None = None
    instructions: int | None = None
    accuracy: float | None = None
    output_sha256: str = ""
    reference_sha256: str = ""
    bit_exact: bool | None = None
    artifacts: str = ""  # the cell's folder of kept files, relative to the results folder
    # Format 2 added the rest. A further column goes at the end, where an older file may lack it.
    answer: Answer | None = None  # how the answer of an ok row was judged
    sequence: int | None = field(default=None, compare=False)  # the order of recording; `append` sets it
    emulator: str = ""
    code_bytes: int | None = None
    data_bytes: int | None = None
    peak_memory_bytes: int | None = None
    metrics: str = ""
    workload_sha256: str = ""
    sources_sha256: str = ""
    known_failures: str = field(default="", compare=False)  # `append` sets it; see failures.py

    @property
    def key(self) -> CellKey:
        return CellKey._make(getattr(self, name) for name in CellKey._fields)

    @property
    def question(self) -> tuple[str, str, str]:
        """Shared by the rows that were held to one right answer, and not by those of an earlier one."""
        return self.benchmark, self.params, self.reference_sha256

    @property
    def built_by(self) -> str:
        """For a table. A ready-built program's `toolchain` has made no more than its launcher."""
        return "ready-built" if self.flags == "ready-built" else self.toolchain

    @property
    def is_untimed(self) -> bool:
        """It ran and was not wrong, but its target withheld every time and count."""
        return (
            self.status == "ok"
            and bool(self.timing)
            and not (self.seconds or self.cycles or self.instructions)
        )
