"""Building from 6809 and 6309 sources. Nothing is cached, so the program is always a fresh build's."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.coco.builders import options
from retrobench.targets.coco.builders.options import LwasmOptions

if TYPE_CHECKING:
    from retrobench.harness.model.settings import Toolchain
    from retrobench.harness.model.variant import Variant

SOURCE_SUFFIXES = {".asm", ".s", ".a09", ".s09", ".as9", ".a", ".6809"}


def is_assembly(name: str) -> bool:
    return Path(name).suffix.lower() in SOURCE_SUFFIXES


class Assembler:
    """Builds with the toolchain's lwasm or, if it names no cc, with the built-in assembler."""

    def __init__(self, toolchain: Toolchain, target_cpu: str | None = None) -> None:
        self.toolchain = toolchain
        self.target_cpu = target_cpu

    def accepts(self, variant: Variant) -> bool:
        return bool(variant.sources) and all(map(is_assembly, variant.sources))

    def build(self, job: Job) -> Binary:
        """A source that does not say which processor it is for gives the same bytes on both, if it can."""
        flags = [*self.toolchain.flags, *job.variant.flags]
        asked = _options(job, flags)
        try:
            binary = self._build(job, replace(asked, cpu=asked.cpu or "6809"))
        except BuildFailed:
            if asked.cpu or self.target_cpu != "6309":
                raise
            binary = self._build(job, replace(asked, cpu="6309"))
        return replace(binary, flags=" ".join([binary.flags, *map(shlex.quote, [*flags, *self._libs(job)])]))

    def _libs(self, job: Job) -> list[str]:
        return [*job.variant.libs, *self.toolchain.libs]

    def _build(self, job: Job, asked: LwasmOptions) -> Binary:
        from retrobench.targets.coco.builders import builtin, lwtools  # a binary starts sooner without them

        folder = job.folder.absolute()
        try:
            if self.toolchain.cc:
                return lwtools.build(self.toolchain.cc, asked, self._libs(job), folder, job.generated)
            if self._libs(job):
                raise BuildFailed("The built-in assembler has no linker. Remove libs, or use -c lwasm.")
            return builtin.build(asked, job.folder, job.generated)
        except UsageError as error:
            raise BuildFailed(str(error)) from None


def _options(job: Job, flags: list[str]) -> LwasmOptions:
    asked = options.parse(flags)
    refused = [*asked.sources, *asked.reports]
    if asked.output:
        refused.append("--output")
    if asked.format not in ("decb", "obj"):
        refused.append(f"--format={asked.format}")
    if refused:
        raise BuildFailed(f"The lab names the files and their format itself. Take {refused[0]} out of flags.")
    for name, value in job.defines.items():
        if str(asked.defines.get(name, value)) != str(value):
            raise BuildFailed(
                f"flags define {name} as {asked.defines[name]}, where the benchmark gives it {value}. "
                "Take it out of flags."
            )
    if job.variant.cpu and asked.cpu not in (None, job.variant.cpu):
        raise BuildFailed(f"The variant's cpu is {job.variant.cpu}, but flags has --{asked.cpu}. Remove one.")
    return replace(
        asked,
        defines={**job.defines, **asked.defines},
        fixed_defines=[*job.defines, *asked.defines],
        include_dirs=[*asked.include_dirs, "."],
        cpu=job.variant.cpu or asked.cpu,
        sources=list(job.variant.sources),
    )
