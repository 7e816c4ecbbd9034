"""Building with lwasm, and with lwlink where the sources are in sections."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from retrobench.harness.errors import BuildFailed, LabError
from retrobench.targets.coco.builders import binary, builtin
from retrobench.targets.coco.builders.binary import CocoBinary, run_tool
from retrobench.targets.coco.builders.defines import as_numbers
from retrobench.targets.coco.builders.options import LwasmOptions
from retrobench.targets.coco.builders.ready_built import with_map, with_symbols
from retrobench.targets.m6809.symbol_files import parse_symbols

NEEDS_LINKER = "unless using the object target"  # in lwasm's complaint about a section


def build(
    cc: str, options: LwasmOptions, libs: Sequence[str], folder: Path, generated: Mapping[str, bytes]
) -> CocoBinary:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        binary.write_generated(generated, scratch)
        options = replace(
            options, defines=as_numbers(options.defines), include_dirs=[name, *options.include_dirs]
        )
        if libs:
            options = replace(options, format="obj")
        try:
            parts = _assemble_all(cc, options, folder)
        except BuildFailed as error:
            if options.format == "obj" or NEEDS_LINKER not in error.log:
                raise
            options = replace(options, format="obj")
            parts = _assemble_all(cc, options, folder)
        program = _link(cc, parts, libs, folder, scratch) if options.format == "obj" else parts[0]
        binary.require_names_kept(parts, program)
        read = [file for part in parts for file in part.inputs]
        inputs = binary.own_files(read, generated, scratch)
    return replace(
        program,
        compiler_version=compiler_version(cc),
        flags=f"{Path(cc).name} --{options.cpu} --{options.format}",
        inputs=[*inputs, *binary.linker_inputs(libs, folder)],
        unused_defines=binary.unused_by_all(parts[0].unused_defines, parts),
        warnings=[warning for part in parts for warning in part.warnings],
    )


def compiler_version(cc: str) -> str:
    return run_tool([cc, "--version"], Path.cwd())[0].strip()


def assemble_one(cc: str, options: LwasmOptions, folder: Path) -> CocoBinary:
    """lwasm's bytes for all of `options.sources`. Where ours are the same, our assembler describes them."""
    data, dumped, warnings = _run(cc, options, folder)
    for name in options.fixed_defines:
        if len(re.findall(rb"^%s SET " % re.escape(name.encode()), dumped, re.MULTILINE)) > 1:
            raise BuildFailed(
                f"{options.sources[0]} overrides the define {name} with `set`. "
                f"To make that a default, put it between ifndef {name} and endc."
            )
    included = run_tool([cc, *options.spelled(), "--depend", "--", *options.sources], folder)[0].splitlines()
    files = [folder / name for name in dict.fromkeys([*options.sources, *included])]
    ours = _by_builtin(data, options, folder)
    if ours:
        return replace(ours, inputs=files, warnings=[*warnings, *ours.warnings])
    symbols = parse_symbols(dumped)
    theirs = replace(_sketched(options, folder), data=data, inputs=files, symbols=symbols, warnings=warnings)
    return with_symbols(theirs, symbols) if options.format == "decb" else theirs


def _run(cc: str, options: LwasmOptions, folder: Path) -> tuple[bytes, bytes, list[str]]:
    """Gives the output, the dump of its symbols and the warnings. It writes only to a folder of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        output, dump = Path(scratch, "output"), Path(scratch, "symbols")
        reports = [f"--output={output}", f"--symbol-dump={dump}"]
        _, said = run_tool([cc, *options.spelled(), *reports, "--", *options.sources], folder)
        if not output.exists():
            raise BuildFailed(f"{cc} wrote no program. Check the flags.")
        return (
            output.read_bytes(),
            dump.read_bytes(),
            [each for each in said.splitlines() if "WARNING" in each],
        )


def _by_builtin(data: bytes, options: LwasmOptions, folder: Path) -> CocoBinary | None:
    if options.format not in ("decb", "raw"):
        return None
    try:
        assembly = builtin.assembled(replace(options, others=[]), folder, {})
    except LabError:
        return None
    return (
        builtin.described(assembly, options, folder) if builtin.bytes_of(assembly, options) == data else None
    )


def _sketched(options: LwasmOptions, folder: Path) -> CocoBinary:
    """lwasm does not tell where it stopped reading, which defines it used, or which it cut short."""
    nothing = CocoBinary(b"", "", "")
    try:
        sketch = builtin.assembled(replace(options, others=[]), folder, {}, sketch=True)
    except LabError as error:
        if not options.fixed_defines:
            return nothing
        raise BuildFailed(
            f"The lab cannot tell whether {options.sources[0]} takes its defines whole, as the built-in "
            f"assembler cannot follow it. Put their values in the source, or change this line:\n{error}"
        ) from None
    unused = builtin.unused_defines(sketch, options, folder)
    return replace(nothing, unused_defines=unused, after_end=builtin.after_end(sketch))


def _assemble_all(cc: str, options: LwasmOptions, folder: Path) -> list[CocoBinary]:
    """Each source that no earlier one includes."""
    parts: list[CocoBinary] = []
    for source in options.sources:
        if any((folder / source).resolve() == file.resolve() for part in parts for file in part.inputs):
            continue
        if parts and options.format != "obj":
            raise BuildFailed(
                f"{source} is in sources, but {options.sources[0]} does not include it, and has no section "
                f'for lwlink to place. Add `include "{source}"`.'
            )
        parts.append(assemble_one(cc, replace(options, sources=[source]), folder))
    return parts


def _link(
    cc: str, parts: Sequence[CocoBinary], libs: Sequence[str], folder: Path, scratch: Path
) -> CocoBinary:
    lwlink = shutil.which("lwlink", path=Path(shutil.which(cc) or cc).parent) or "lwlink"
    libs = binary.with_values_joined(libs)  # lwlink takes no space after -L or -l
    objects = [scratch / f"lwlink-{number}.o" for number in range(len(parts))]
    for file, part in zip(objects, parts, strict=True):
        file.write_bytes(part.data)
    output, link_map = scratch / "lwlink.bin", scratch / "lwlink.map"
    run_tool([lwlink, "--decb", f"--output={output}", f"--map={link_map}", *map(str, objects), *libs], folder)
    if not output.exists():
        raise BuildFailed("lwlink wrote no program. Check libs, which holds its flags.")
    return with_map(CocoBinary(output.read_bytes(), "", ""), link_map.read_bytes())
