"""Keeping workloads on disk until their cells begin, so that memory does not grow with a sweep."""

import os
import pickle
import tempfile
from dataclasses import dataclass, replace
from typing import IO

from retrobench.harness.model.workload import Workload

BULKY = ("expected", "input", "generated", "layout", "files")


@dataclass(frozen=True)
class SpooledWorkload:
    rest: Workload  # without its bulky fields
    file: IO[bytes]
    start: int
    length: int

    def load(self) -> Workload:
        return replace(self.rest, **pickle.loads(os.pread(self.file.fileno(), self.length, self.start)))


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115

    def put(self, workload: Workload) -> SpooledWorkload:
        start = self._file.tell()
        pickle.dump({name: getattr(workload, name) for name in BULKY}, self._file)
        self._file.flush()
        rest = replace(workload, **{name: getattr(Workload(b""), name) for name in BULKY})
        return SpooledWorkload(rest, self._file, start, self._file.tell() - start)

    def close(self) -> None:
        self._file.close()
