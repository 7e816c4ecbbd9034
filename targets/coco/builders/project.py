"""Building with the project's own `make` or `build` commands, which must call the toolchain."""

import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.builders.commands import Made, run_commands
from retrobench.targets.builders.folder import BuildFolder, local_copy
from retrobench.targets.builders.scripts import ToolCall, stand_in
from retrobench.targets.coco.builders import builtin, cmoc, lwtools, options
from retrobench.targets.coco.builders.binary import CocoBinary
from retrobench.targets.coco.builders.ready_built import symbols_beside, with_symbols
from retrobench.targets.m6809.symbol_files import parse_symbols

BUILTIN = [sys.executable, "-P", "-m", "retrobench.targets.coco.builders.as_lwasm"]


def build(job: Job, toolchain: Toolchain) -> Binary:
    tool = _tool_of(toolchain)
    flags = [*toolchain.flags, *job.variant.flags]
    if job.variant.libs or toolchain.libs:
        raise BuildFailed("libs cannot reach a CoCo project's own build. Name them in its Makefile.")
    with local_copy(job, flags) as folder:
        made = run_commands(job, folder, _stand_ins(job, toolchain, flags), variables={})
        calls = [call for call in made.calls if call.tool == tool]
        if not calls:
            raise BuildFailed(
                f"`{made.shown}` never called {tool} by that name, so the toolchain {toolchain.name} did not "
                "build it. Choose the toolchain whose cc it calls, or add one to lab.toml."
            )
        details, unused = CocoBinary(made.data, "", ""), list(job.defines)
        if tool == "lwasm":
            details, unused = _ask_assembler(job, toolchain, flags, folder, calls, made)
        elif tool == "cmoc":
            unused = _unused_in_c(job, made)
        symbols = symbols_beside(str(job.variant.binary), folder.read)
        symbols = symbols or parse_symbols(folder.read(f"{folder.own}/lwlink.map") or b"")
    binary: Binary = details if details.symbols else with_symbols(details, symbols)
    return replace(
        binary,
        compiler_version=_version(toolchain, tool),
        flags=f"{shlex.join([Path(toolchain.cc or 'builtin').name, *flags])}; {made.shown}",
        inputs=made.inputs,
        unused_defines=unused,
    )


def _tool_of(toolchain: Toolchain) -> str:
    """The name by which a Makefile calls it."""
    if cmoc.is_cmoc(toolchain):
        return "cmoc"
    name = Path(toolchain.cc or "lwasm").name
    return "lwasm" if "lwasm" in name else name


def _version(toolchain: Toolchain, tool: str) -> str:
    if not toolchain.cc:
        return builtin.compiler_version()
    return lwtools.compiler_version(toolchain.cc) if tool == "lwasm" else cmoc.compiler_version(toolchain.cc)


def _stand_ins(job: Job, toolchain: Toolchain, flags: list[str]) -> dict[str, str]:
    tool = _tool_of(toolchain)
    command = [str(Path(shutil.which(toolchain.cc) or toolchain.cc).absolute())] if toolchain.cc else BUILTIN
    if tool == "lwasm":
        added = _lwasm_flags(job, flags)
    elif tool == "cmoc":
        added = ["--intermediate", *flags, *cmoc.define_flags(job.defines)]  # the first leaves a map
    elif job.variant.defines:
        raise BuildFailed(f"The lab cannot give defines to {tool}. Put them in flags, in its own form.")
    else:
        added = flags
    if tool == "cmoc":  # it takes no option after a file
        body = f'exec {shlex.join([*command, *added])} "$@"'
    else:
        body = f'exec {shlex.join(command)} "$@" {shlex.join(added)}'
    return {
        "cmoc": stand_in('echo "error: this build calls cmoc. Use -c cmoc." >&2; exit 1'),
        "lwlink": stand_in('exec lwlink --map="$RETROBENCH_OWN/lwlink.map" "$@"'),
        tool: stand_in(body),
    }


def _lwasm_flags(job: Job, flags: list[str]) -> list[str]:
    defines = [f"--define={name}={value}" for name, value in lwtools.as_numbers(job.defines).items()]
    return [*flags, *defines]


def _ask_assembler(
    job: Job, toolchain: Toolchain, flags: list[str], folder: BuildFolder, calls: list[ToolCall], made: Made
) -> tuple[CocoBinary, list[str]]:
    """Repeat each call, to learn the binary's labels and which defines no source looked at."""
    details, used = CocoBinary(made.data, "", ""), set()
    for call in calls:
        asked = options.parse([*call.args, *_lwasm_flags(job, flags)])
        asked.fixed_defines, cwd = list(job.defines), Path(call.cwd)
        if not asked.sources:
            continue
        if not all((cwd / source).is_file() for source in asked.sources):  # the build has tidied them away
            used |= set(job.defines)
        elif toolchain.cc:
            again = lwtools.assemble_one(toolchain.cc, asked, cwd)
            used |= again.mentioned
            if again.data == made.data:
                details = with_symbols(replace(details, warnings=again.warnings), again.symbols)
        else:
            binary = builtin.build(replace(asked, format="decb"), cwd, {})
            used |= set(job.defines) - set(binary.unused_defines)
            if binary.data == made.data:
                details = _in_the_users_files(binary, folder)
    return details, [name for name in job.defines if name not in used]


def _in_the_users_files(binary: CocoBinary, folder: BuildFolder) -> CocoBinary:
    originals = {file: folder.original(str(file)) or file for file, _ in set(binary.instructions.values())}
    return replace(
        binary,
        instructions={at: (originals[file], line) for at, (file, line) in binary.instructions.items()},
        warnings=[note.replace(folder.root, "") for note in binary.warnings],
    )


def _unused_in_c(job: Job, made: Made) -> list[str]:
    sources = [file for file in made.inputs if file.suffix in (".c", ".h")]
    mentioned = cmoc.names_in(sources, job.defines, made.log)
    return [name for name in job.defines if name not in mentioned]
