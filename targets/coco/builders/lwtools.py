"""Building with lwasm, and with lwlink where the sources are in sections."""

import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from retrobench.harness.errors import BuildFailed
from retrobench.targets.coco.builders import binary
from retrobench.targets.coco.builders.binary import CocoBinary, run_tool
from retrobench.targets.coco.builders.options import LwasmOptions
from retrobench.targets.m6809.assembler import assemble
from retrobench.targets.m6809.assembler.source import decode, split
from retrobench.targets.m6809.symbol_files import parse_symbols

NEEDS_LINKER = "unless using the object target"  # in lwasm's complaint about a section
SYMBOL = re.compile(r"(?<![\w.$])[A-Za-z_.][\w.]*")
OPERAND_END = re.compile(r"(?<!['\\])[\s;]")
LISTED = re.compile(r"\):\d{5} (?:\[[^]]*\]\s*)? {0,8}(.*)")  # the source in a line of lwasm's listing


class Assembled(NamedTuple):
    data: bytes
    symbols: dict[str, int]
    files: list[Path]  # all that lwasm read
    mentioned: set[str]  # the names in their operands
    warnings: list[str]


def build(
    cc: str, options: LwasmOptions, libs: Sequence[str], folder: Path, generated: Mapping[str, bytes]
) -> CocoBinary:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        binary.write_generated(generated, scratch)
        options = replace(options, include_dirs=[name, *options.include_dirs])
        if libs:
            options = replace(options, format="obj")
        try:
            parts = _assemble_all(cc, options, folder)
        except BuildFailed as error:
            if options.format == "obj" or NEEDS_LINKER not in error.log:
                raise
            options = replace(options, format="obj")
            parts = _assemble_all(cc, options, folder)
        data, symbols = parts[0].data, parts[0].symbols
        if options.format == "obj":
            data, symbols = _link(cc, parts, libs, folder, scratch)
        read = [file for part in parts for file in part.files]
        inputs = binary.own_files(read, generated, scratch)
    return CocoBinary(
        data=data,
        compiler_version=compiler_version(cc),
        flags=f"{Path(cc).name} --{options.cpu} --{options.format}",
        inputs=[*inputs, *binary.linker_inputs(libs, folder)],
        unused_defines=[name for name in options.defines if all(name not in p.mentioned for p in parts)],
        warnings=[warning for part in parts for warning in part.warnings],
        symbols=symbols,
        labels=binary.labels_among(symbols, data),
    )


def compiler_version(cc: str) -> str:
    return run_tool([cc, "--version"], Path.cwd())[0].strip()


def as_numbers(defines: Mapping[str, int | str]) -> dict[str, int]:
    """lwasm reads a define as C would, and takes $20 or 2*N for 0."""
    symbols = assemble(Path("-"), defines=defines, generated={"-": b""}).symbols
    for name in defines:
        if name not in symbols:
            raise BuildFailed(f"The define {name} is {defines[name]!r}, which is no number. Give it one.")
    return {name: symbols[name] for name in defines}


def assemble_one(cc: str, options: LwasmOptions, folder: Path) -> Assembled:
    """One run of lwasm, on all of `options.sources`. It writes only to a folder of its own."""
    defines = as_numbers(options.defines)
    argv = [cc, f"--{options.cpu or '6309'}", f"--format={options.format}", *options.others]
    argv += [f"--pragma={name}" for name in options.pragmas]
    argv += [f"--define={name}={value}" for name, value in defines.items()]
    argv += [f"--includedir={name}" for name in options.include_dirs]
    with tempfile.TemporaryDirectory() as scratch:
        output, dump, listing = (Path(scratch, name) for name in ("output", "symbols", "listing"))
        reports = [f"--output={output}", f"--symbol-dump={dump}", f"--list={listing}"]
        _, warnings = run_tool([*argv, *reports, "--", *options.sources], folder)
        if not output.exists():
            raise BuildFailed(f"{cc} wrote no program. Check the flags.")
        data, dumped, listed = output.read_bytes(), dump.read_bytes(), listing.read_text("latin-1")
    for name in options.fixed_defines:
        if len(re.findall(rb"^%s SET " % re.escape(name.encode()), dumped, re.MULTILINE)) > 1:
            raise BuildFailed(
                f"{options.sources[0]} overrides the define {name} with `set`. "
                f"To make that a default, put it between ifndef {name} and endc."
            )
    included = run_tool([*argv, "--depend", "--", *options.sources], folder)[0].splitlines()
    files = [folder / name for name in dict.fromkeys([*options.sources, *included])]
    lines = LISTED.findall(listed)
    for file in files:  # the listing has macros expanded, but pragma nolist may leave lines out of it
        text = file.read_bytes()
        if b"\0" not in text:
            lines += decode(text)
    remarks = [line for line in warnings.splitlines() if "WARNING" in line]
    return Assembled(data, parse_symbols(dumped), files, _mentioned(lines), remarks)


def _mentioned(lines: Sequence[str]) -> set[str]:
    spaced = any("newsource" in line.lower() for line in lines)
    names = set()
    for line in set(lines):
        fields = split(line)
        if fields and not fields[1].startswith((";", "*")):
            operand = fields[2].partition(";")[0] if spaced else OPERAND_END.split(fields[2])[0]
            names.update(SYMBOL.findall(operand))
    return names


def _assemble_all(cc: str, options: LwasmOptions, folder: Path) -> list[Assembled]:
    """Each source that no earlier one includes."""
    parts: list[Assembled] = []
    for source in options.sources:
        if any((folder / source).resolve() == file.resolve() for part in parts for file in part.files):
            continue
        if parts and options.format != "obj":
            raise BuildFailed(
                f"{source} is in sources, but {options.sources[0]} does not include it, and has no section "
                f'for lwlink to place. Add `include "{source}"`.'
            )
        parts.append(assemble_one(cc, replace(options, sources=[source]), folder))
    return parts


def _link(
    cc: str, parts: Sequence[Assembled], libs: Sequence[str], folder: Path, scratch: Path
) -> tuple[bytes, dict[str, int]]:
    lwlink = shutil.which("lwlink", path=Path(shutil.which(cc) or cc).parent) or "lwlink"
    objects = [scratch / f"lwlink-{number}.o" for number in range(len(parts))]
    for file, part in zip(objects, parts, strict=True):
        file.write_bytes(part.data)
    output, link_map = scratch / "lwlink.bin", scratch / "lwlink.map"
    run_tool([lwlink, "--decb", f"--output={output}", f"--map={link_map}", *map(str, objects), *libs], folder)
    if not output.exists():
        raise BuildFailed("lwlink wrote no program. Check libs, which holds its flags.")
    return output.read_bytes(), parse_symbols(link_map.read_bytes())
