"""A binary that exists already, with the labels of a map that lies beside it."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.coco.builders.binary import labels_among
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.symbol_files import parse_symbols, require_same_build
from retrobench.targets.ready_built import ReadyBuilt

B = TypeVar("B", bound=Binary)
MAP_SUFFIXES = (".map", ".sym", ".MAP", ".SYM")
SAME_COPY = 1  # seconds by which a copy or a checkout may write a map before its binary


class ReadyBuiltWithMap(ReadyBuilt):
    def build(self, job: Job) -> Binary:
        binary, path = super().build(job), (job.folder / str(job.variant.binary)).absolute()
        file = map_beside(path)
        if not file:
            return binary
        if file.stat().st_mtime < path.stat().st_mtime - SAME_COPY:
            raise BuildFailed(
                f"{file.name} is older than {path.name}, so its labels may be an earlier build's. "
                f"Make it again or remove it; or, if it is still right: touch {shlex.quote(str(file))}"
            )
        data = file.read_bytes()
        try:
            require_same_build(file, data, decb.parse(binary.data))
        except UsageError as error:
            raise BuildFailed(str(error)) from None
        return with_symbols(replace(binary, inputs=[*binary.inputs, file]), parse_symbols(data))


def map_beside(binary: Path) -> Path | None:
    """The newest of those that are named as it is."""
    files = filter(Path.is_file, map(binary.with_suffix, MAP_SUFFIXES))
    return max(files, key=lambda file: file.stat().st_mtime, default=None)


def with_symbols(binary: B, symbols: Mapping[str, int]) -> B:
    try:
        return replace(binary, symbols=symbols, labels=labels_among(symbols, binary.data))
    except UsageError as error:
        raise BuildFailed(str(error)) from None
