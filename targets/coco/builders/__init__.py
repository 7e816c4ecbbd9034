"""The ways to build a DECB binary: the built-in assembler, lwtools, CMOC, or the project's own build."""

from __future__ import annotations

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from retrobench.harness.model.builder import Binary, Builder
from retrobench.harness.model.job import Job
from retrobench.targets.coco.builders.assembly import Assembler, is_assembly
from retrobench.targets.coco.builders.cmoc import Cmoc, is_cmoc
from retrobench.targets.coco.builders.ready_built import ReadyBuiltWithMap

if TYPE_CHECKING:
    from retrobench.harness.model.settings import Toolchain
    from retrobench.harness.model.variant import Variant

__all__ = ["Assembler", "for_toolchain", "is_assembly", "missing"]


class OwnBuild:
    """For a variant with `make` or `build`."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain

    def accepts(self, variant: Variant) -> bool:
        return bool(variant.binary) and not variant.ready_built

    def build(self, job: Job) -> Binary:
        from retrobench.targets.coco.builders import project  # other builds start sooner without it

        return project.build(job, self.toolchain)


def for_toolchain(toolchain: Toolchain, cpu: str | None) -> Sequence[Builder]:
    """`cpu` is the target's."""
    from_sources = Cmoc(toolchain) if is_cmoc(toolchain) else Assembler(toolchain, cpu)
    return [ReadyBuiltWithMap(), from_sources, OwnBuild(toolchain)]


def missing(toolchain: Toolchain) -> str | None:
    if not toolchain.cc or shutil.which(toolchain.cc):
        return None
    if is_cmoc(toolchain):
        return f"{toolchain.cc} is not installed. Get it from sarrazip.com, and lwtools from lwtools.ca."
    if "lwasm" in Path(toolchain.cc).name:
        return f"{toolchain.cc} is not installed. Get it from lwtools.ca, or use the toolchain builtin."
    return f"{toolchain.cc} is not installed. Install it, or check cc in lab.toml."
