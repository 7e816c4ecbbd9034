"""The whole contract between a toolchain and the rest of the lab."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from retrobench.harness.model.job import Job

if TYPE_CHECKING:
    from retrobench.harness.model.variant import Variant


@dataclass(frozen=True)
class Binary:
    """A program file, and what the tools that built it say about it."""

    data: bytes
    compiler_version: str
    flags: str  # the compiler's name, then its exact flags
    uses_runtime: bool = False  # its main is the one that comes with bench.h
    inputs: Collection[Path] = ()  # the user's own files that the build read; not the system's
    unused_defines: Collection[str] = ()  # those of the job's that no source looked at
    symbols: Mapping[str, int] = field(default_factory=dict)
    labels: Mapping[int, str] = field(default_factory=dict)  # by address
    lines: Mapping[int, str] = field(default_factory=dict)  # "file:line  text" by address


class Builder(Protocol):
    """One way to build with one toolchain. It makes a file, and does not know what will run it."""

    def accepts(self, variant: Variant) -> bool:
        """Is this a kind of source that it builds?"""

    def build(self, job: Job) -> Binary:
        """Raises `BuildFailed` if the tools refuse the sources."""
