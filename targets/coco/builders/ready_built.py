"""A binary that exists already, with the labels of a map that lies beside it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import PurePath
from typing import TypeVar

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.coco.builders.binary import labels_among
from retrobench.targets.m6809.symbol_files import parse_symbols
from retrobench.targets.ready_built import ReadyBuilt

B = TypeVar("B", bound=Binary)
MAP_SUFFIXES = (".map", ".sym", ".MAP", ".SYM")


class ReadyBuiltWithMap(ReadyBuilt):
    def build(self, job: Job) -> Binary:
        binary = super().build(job)
        for suffix in MAP_SUFFIXES:
            file = (job.folder / str(job.variant.binary)).with_suffix(suffix).absolute()
            if file.is_file():
                binary = replace(binary, inputs=[*binary.inputs, file])
                return with_symbols(binary, parse_symbols(file.read_bytes()))
        return binary


def symbols_beside(name: str, read: Callable[[str], bytes | None]) -> dict[str, int]:
    """Those of the first map that is named as this binary is. `read` gives None for a file that is absent."""
    for suffix in MAP_SUFFIXES:
        data = read(str(PurePath(name).with_suffix(suffix)))
        if data:
            return parse_symbols(data)
    return {}


def with_symbols(binary: B, symbols: Mapping[str, int]) -> B:
    try:
        return replace(binary, symbols=symbols, labels=labels_among(symbols, binary.data))
    except UsageError as error:
        raise BuildFailed(str(error)) from None
