"""The builder for a variant that names a `binary` which already exists."""

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant


class ReadyBuilt:
    def accepts(self, variant: Variant) -> bool:
        return bool(variant.binary) and variant.make is None

    def build(self, job: Job) -> Binary:
        path = job.folder / str(job.variant.binary)
        try:
            return Binary(path.read_bytes(), compiler_version="", flags="ready-built")
        except OSError as error:
            raise BuildFailed(f"{path}: {error.strerror}. Check the file names in bench.toml.") from None
