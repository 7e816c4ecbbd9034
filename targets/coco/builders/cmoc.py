"""Building C with CMOC."""

from __future__ import annotations

import shlex
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.targets.coco.builders import binary
from retrobench.targets.coco.builders.binary import run_tool
from retrobench.targets.coco.builders.options import c_macros

if TYPE_CHECKING:
    from retrobench.harness.model.settings import Toolchain
    from retrobench.harness.model.variant import Variant

SUFFIXES = (".c", ".asm", ".s")


def is_cmoc(toolchain: Toolchain) -> bool:
    return toolchain.family == "cmoc" or "cmoc" in Path(toolchain.cc or "").name


class Cmoc:
    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain

    def accepts(self, variant: Variant) -> bool:
        suffixes = {Path(name).suffix for name in variant.sources}
        return ".c" in suffixes and suffixes <= set(SUFFIXES)

    def build(self, job: Job) -> Binary:
        from retrobench.targets.coco.builders.cmoc_call import CmocCall  # other builds start sooner

        cc, folder, sources = str(self.toolchain.cc), job.folder.absolute(), job.variant.sources
        flags = [*self.toolchain.flags, *job.variant.flags]
        libs = [*job.variant.libs, *self.toolchain.libs]
        if len({Path(name).stem for name in sources}) < len(sources):
            raise BuildFailed("CMOC names its object files after the sources, so no two may share a name.")
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            binary.write_generated(job.generated, scratch)
            places = [f"-I{scratch}", "-I.", f"--intdir={scratch}", "-o", str(scratch / "cmoc-output.bin")]
            arguments = [*flags, *places, *sources, *libs]
            macros = c_macros(flags, job.defines)
            call = CmocCall(cc, arguments, macros, {}, folder, scratch)
            said = "".join(run_tool(call.argv, folder))
            objects, program = call.objects(said), call.program()
            if not program:
                raise BuildFailed(f"{cc} wrote no program. Check the flags.", log=said)
            binary.require_names_kept(objects, program)
            read = [file for each in (*objects, program) for file in each.inputs]
            return replace(
                program,
                compiler_version=compiler_version(cc),
                flags=shlex.join([Path(cc).name, *flags, *libs]),
                inputs=binary.own_files(read, job.generated, scratch),
                unused_defines=binary.unused_by_all(macros, objects),
            )


def compiler_version(cc: str) -> str:
    return run_tool([cc, "--version"], Path.cwd())[0].strip().partition("\n")[0]
