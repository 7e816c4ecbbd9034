"""The built-in assembler with lwasm's command line, for a Makefile that calls lwasm."""

import sys
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.coco.builders import builtin
from retrobench.targets.coco.builders.options import LwasmOptions
from retrobench.targets.m6809.assembler import Assembly
from retrobench.targets.m6809.assembler.listing import listing


def run(asked: LwasmOptions) -> Assembly:
    """Writes the files that are asked for."""
    if asked.format not in ("decb", "raw"):
        raise BuildFailed(f"The built-in assembler cannot write the format {asked.format}. Use -c lwasm.")
    if not asked.sources:
        raise BuildFailed("The built-in assembler was given no source. Use -c lwasm.")
    assembly = builtin.assembled(asked, Path.cwd(), {})
    output = asked.output or "a.out"
    Path(output).write_bytes(builtin.bytes_of(assembly, asked))
    symbols = [(name, value & 0xFFFF) for name, value in sorted(assembly.symbols.items())]
    reports = {  # a later step may read the last two, so they are in lwasm's form
        "--list": listing(assembly),
        "--map": "".join(f"Symbol: {name} ({output}) = {value:04X}\n" for name, value in symbols),
        "--symbol-dump": "".join(f"{name} EQU ${value:04X}\n" for name, value in symbols),
    }
    for option, text in reports.items():
        if asked.reports.get(option) in ("", "-"):
            sys.stdout.write(text)
        elif option in asked.reports:
            Path(asked.reports[option]).write_text(text, errors="replace")
    return assembly
