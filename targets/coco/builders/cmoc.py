"""Building C with CMOC."""

import contextlib
import re
import shlex
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.coco.builders import binary
from retrobench.targets.coco.builders.binary import run_tool
from retrobench.targets.coco.builders.ready_built import with_symbols
from retrobench.targets.m6809.symbol_files import parse_symbols

SUFFIXES = (".c", ".asm", ".s")
REDEFINED = re.compile(r'warning: ["\']?(\w+)["\']? (?:macro )?redefined')
UNDEFINED = re.compile(r"^\s*#\s*undef\s+(\w+)", re.MULTILINE)
LINE_MARK = re.compile(r'^# \d+ "([^<"][^"]*)"', re.MULTILINE)  # in the preprocessor's output


def is_cmoc(toolchain: Toolchain) -> bool:
    return toolchain.family == "cmoc" or "cmoc" in Path(toolchain.cc or "").name


class Cmoc:
    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain

    def accepts(self, variant: Variant) -> bool:
        suffixes = {Path(name).suffix for name in variant.sources}
        return ".c" in suffixes and suffixes <= set(SUFFIXES)

    def build(self, job: Job) -> Binary:
        cc, folder, sources = str(self.toolchain.cc), job.folder.absolute(), job.variant.sources
        flags = [*self.toolchain.flags, *job.variant.flags]
        libs = [*job.variant.libs, *self.toolchain.libs]
        if len({Path(name).stem for name in sources}) < len(sources):
            raise BuildFailed("CMOC names its object files after the sources, so no two may share a name.")
        with tempfile.TemporaryDirectory() as name:
            scratch = Path(name)
            binary.write_generated(job.generated, scratch)
            common = [*flags, f"-I{scratch}", "-I."]
            arguments = [*common, *define_flags(job.defines)]
            output = scratch / "cmoc-output.bin"
            places = ["--intermediate", f"--intdir={scratch}", "-o", str(output)]
            said = "".join(run_tool([cc, *arguments, *places, *sources, *libs], folder))
            if not output.exists():
                raise BuildFailed(f"{cc} wrote no program. Check the flags.", log=said)
            read = files_read(cc, arguments, sources, folder)
            refuse_overrides(read, arguments, said)
            built = Binary(
                data=output.read_bytes(),
                compiler_version=compiler_version(cc),
                flags=shlex.join([Path(cc).name, *flags, *libs]),
                inputs=[*binary.own_files(read, job.generated, scratch), *binary.linker_inputs(libs, folder)],
                unused_defines=unused_defines(cc, common, sources, folder, job.defines),
            )
            return with_symbols(built, parse_symbols(output.with_suffix(".map").read_bytes()))


def compiler_version(cc: str) -> str:
    return run_tool([cc, "--version"], Path.cwd())[0].strip().partition("\n")[0]


def define_flags(defines: Mapping[str, int | str]) -> list[str]:
    return [f"-D{name}={value}" for name, value in defines.items()]


def files_read(cc: str, arguments: Iterable[str], sources: Iterable[str], folder: Path) -> list[Path]:
    """The sources, and the headers that the preprocessor names, less CMOC's own."""
    files = []
    for source in sources:
        files.append(folder / source)
        if source.endswith(".c"):
            expanded = run_tool([cc, "-E", *arguments, source], folder)[0]
            files += [folder / name for name in LINE_MARK.findall(expanded)]
    return [file for file in dict.fromkeys(files) if "/share/cmoc/" not in str(file) and file.is_file()]


def unused_defines(
    cc: str, arguments: Sequence[str], sources: Iterable[str], folder: Path, defines: Mapping[str, int | str]
) -> list[str]:
    """Those whose values the preprocessor does not use. `#ifdef` uses a define only if that is 1.

    Refuses one that the compiler cuts short.
    """
    in_c = [source for source in sources if source.endswith(".c")]

    def expanded(values: Mapping[str, int | str]) -> list[list[str]] | None:
        try:
            texts = [
                run_tool([cc, "-E", *arguments, *define_flags(values), each], folder)[0] for each in in_c
            ]
        except BuildFailed:
            return None
        return [re.sub(r"(?m)^# \d.*", "", text).split() for text in texts]

    usual, unused = expanded(defines) if defines else None, []
    for name, value in defines.items():
        others = {key: each for key, each in defines.items() if key != name}
        trials = [others | {name: "@"}]  # which not even #if can read
        trials += [others] if str(value) == "1" else []
        if usual is not None and all(expanded(values) == usual for values in trials):
            unused.append(name)
        elif str(value).isdigit() and int(value) > 0xFFFF:
            with_it, without = (
                _narrowings(cc, [*arguments, *define_flags(values)], in_c, folder)
                for values in (defines, others | {name: 1})
            )
            if with_it - without:
                raise BuildFailed(
                    f"The define {name} is too large. {min(with_it - without)}. "
                    "Give a smaller value, or keep it in a long."
                )
    return unused


def _narrowings(cc: str, arguments: Sequence[str], sources: Iterable[str], folder: Path) -> set[str]:
    """CMOC's warnings that a value is too large for its place."""
    said = ""
    with tempfile.TemporaryDirectory() as scratch, contextlib.suppress(BuildFailed):
        places = [f"--intdir={scratch}", "-o", f"{scratch}/trial.o"]
        for source in sources:
            said += "".join(run_tool([cc, "-c", *arguments, *places, source], folder))
    return {line for line in said.splitlines() if "warning" in line and "large" in line}


def refuse_overrides(files: Iterable[Path], flags: Iterable[str], said: str) -> None:
    defines = [flag[2:].partition("=")[0] for flag in flags if flag.startswith("-D")]
    code = "\n".join(file.read_text("latin-1") for file in files)
    for name in [*REDEFINED.findall(said), *UNDEFINED.findall(code)]:
        if name in defines:
            raise BuildFailed(
                f"The sources or flags override the define {name}. "
                f"To make that a default, put it between #ifndef {name} and #endif.",
                log=said,
            )
