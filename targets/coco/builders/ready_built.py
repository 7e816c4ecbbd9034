"""A binary that exists already, with the labels of a map that lies beside it."""

import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.coco.builders.binary import CocoBinary, labels_among
from retrobench.targets.m6809.symbol_files import (
    has_checksum,
    parse_symbols,
    require_same_build,
    section_starts,
)
from retrobench.targets.ready_built import ReadyBuilt

B = TypeVar("B", bound=Binary)
MAP_SUFFIXES = (".map", ".sym", ".MAP", ".SYM")
SAME_COPY = 1  # seconds by which a copy or a checkout may write a map before its binary


class ReadyBuiltWithMap(ReadyBuilt):
    def build(self, job: Job) -> Binary:
        binary, path = super().build(job), (job.folder / str(job.variant.binary)).absolute()
        file = map_beside(path)
        data = file.read_bytes() if file else b""
        if not file or not parse_symbols(data):  # a game's level may be called a map too
            return binary
        try:
            require_same_build(file, data, binary.data)
        except UsageError as error:
            raise BuildFailed(str(error)) from None
        doubt = ""
        if not has_checksum(data):
            command = f"sha256sum {shlex.quote(path.name)} >>{shlex.quote(file.name)}"
            remedy = f"Build both again, and end that build with `{command}`; or use sources, make or build."
            if file.stat().st_mtime < path.stat().st_mtime - SAME_COPY:
                raise BuildFailed(f"{file.name} is older than {path.name}, so it may be outdated. {remedy}")
            doubt = f"nothing shows that {file.name} is this binary's, so its answer is unchecked. {remedy}"
        labelled = with_map(CocoBinary(**vars(binary), doubt=doubt), data)
        return replace(labelled, inputs=[*binary.inputs, file])


def map_beside(binary: Path) -> Path | None:
    """The newest of those that are named as it is."""
    files = filter(Path.is_file, map(binary.with_suffix, MAP_SUFFIXES))
    return max(files, key=lambda file: file.stat().st_mtime, default=None)


def with_map(binary: CocoBinary, link_map: bytes) -> CocoBinary:
    return with_symbols(replace(binary, section_starts=section_starts(link_map)), parse_symbols(link_map))


def with_symbols(binary: B, symbols: Mapping[str, int]) -> B:
    try:
        return replace(binary, symbols=symbols, labels=labels_among(symbols, binary.data))
    except UsageError as error:
        raise BuildFailed(str(error)) from None
