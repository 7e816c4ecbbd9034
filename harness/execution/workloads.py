"""A run's workloads, each made once, and the hash that tells whether they were the same in another run."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from retrobench.harness.config.benchmark import Benchmark
from retrobench.harness.config.params import Setting
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.checkout import files_behind
from retrobench.harness.execution.expected import workload_for
from retrobench.harness.execution.parameters import placeholders
from retrobench.harness.execution.spool import Spool, SpooledWorkload
from retrobench.harness.model.workload import Workload
from retrobench.harness.system.cache import digest


class Workloads:
    def __init__(self, spool: Spool, timeout: float | None) -> None:
        self._spool, self._timeout = spool, timeout
        self.of, self.sha256 = cache(self._make), cache(self._hash)
        self._hash_of_data = cache(hash_of_data)

    def _make(self, benchmark: Benchmark, variant: str, params: Setting) -> SpooledWorkload:
        own = workload_for(benchmark, variant, params)
        return self._spool.put(replace(own, timeout=self._timeout or own.timeout))

    def _hash(self, benchmark: Benchmark, params: Setting) -> str:
        """It is the benchmark's and not one variant's, since each may get its input in a form of its own."""
        config = benchmark.config
        parts = {self._hash_of_data(path) for path in _data_of(benchmark, params)}
        for variant in config.variants.values():
            if variant.args or variant.env:
                parts.add(repr([variant.args, sorted(variant.env.items())]))
        for name in config.baseline or list(config.variants)[:1]:
            with contextlib.suppress(UsageError):  # it may refuse parameters that suit another variant
                parts.add(_hash_of_workload(self.of(benchmark, name, params).load()))
        return digest(sorted(parts))


def _data_of(benchmark: Benchmark, params: Setting) -> Iterator[Path]:
    """The files and folders that programs open for themselves."""
    for variant in benchmark.config.variants.values():
        yield from map(benchmark.file, variant.files)
        for key, value in params.values.items():
            if isinstance(value, Path) and (key in placeholders(variant) or not benchmark.config.reference):
                yield value


def hash_of_data(path: Path) -> str:
    hashes = []
    for file in files_behind(path):
        if file.is_file() and os.access(file, os.R_OK):
            with file.open("rb") as opened:
                hashes.append(hashlib.file_digest(opened, "sha256").digest())
    return digest(sorted(hashes))


def _hash_of_workload(workload: Workload) -> str:
    generated = (bytes(data) for _, data in sorted(workload.generated.items()))
    return digest([repr([workload.ops, sorted(workload.defines.items())]), bytes(workload.input), *generated])
