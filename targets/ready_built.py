"""The builder for a variant that names a `binary` which already exists."""

from __future__ import annotations

from typing import TYPE_CHECKING

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant


class ReadyBuilt:
    def accepts(self, variant: Variant) -> bool:
        return variant.ready_built

    def build(self, job: Job) -> Binary:
        path = job.folder / str(job.variant.binary)
        try:
            data = path.read_bytes()
        except OSError as error:
            raise BuildFailed(f"{path}: {error.strerror}. Check the file names in bench.toml.") from None
        return Binary(data, "", "ready-built", inputs=[path.absolute()], unused_defines=list(job.defines))
