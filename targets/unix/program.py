"""A Unix program with all that it needs to run."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job, Program
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.unix.builders import sources
from retrobench.targets.unix.builders.sources import FileSet


@dataclass(frozen=True)
class UnixProgram(Program):
    binary: bytes
    plain: bool  # it has its own main, and does not link the runtime
    args: Sequence[str]
    data: FileSet
    toolchain: Toolchain
    job: Job

    @property
    def way_up(self) -> str:
        """From the folder that it runs in to the top of the workspace."""
        return "/".join([".."] * (1 + len(Path(self.data.home).parts)))


def program_of(job: Job, toolchain: Toolchain, binary: Binary) -> UnixProgram:
    if job.variant.args and binary.uses_runtime:
        raise BuildFailed("args are for a program with its own main. With bench.h, use defines or the input.")
    return UnixProgram(
        compiler_version=binary.compiler_version,
        flags=binary.flags,
        sha256=hashlib.sha256(binary.data).hexdigest(),
        binary=binary.data,
        plain=not binary.uses_runtime,
        args=job.variant.args,
        data=sources.data_files(job),
        toolchain=toolchain,
        job=job,
    )
