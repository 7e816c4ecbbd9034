"""A 6809 assembler that reads lwasm's syntax and gives lwasm's bytes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from retrobench.targets.m6809.assembler.errors import AssemblyError, Problem, SourceLine
from retrobench.targets.m6809.assembler.reading import predefine, read
from retrobench.targets.m6809.assembler.resolving import AssembledLine, Assembly, resolve
from retrobench.targets.m6809.assembler.source import Source
from retrobench.targets.m6809.assembler.state import AssemblerState

__all__ = ["AssembledLine", "Assembly", "AssemblyError", "assemble"]


def assemble(
    path: Path,
    *,
    defines: Mapping[str, int | str] = {},
    generated: Mapping[str, bytes] = {},
    include_dirs: Sequence[Path] = (),
) -> Assembly:
    """Assemble a file, or raise AssemblyError with the file and line of each fault.

    `defines` become symbols; a string is read as an expression. `generated` holds files by name, which are
    found before any on disk; `path` may name one too.
    """
    state = AssemblerState(Source(generated, include_dirs), SourceLine(str(path), 0, ""))
    try:
        state.source.open_main(path)
    except Problem as problem:
        state.report(state.statement, problem)
    predefine(state, defines)
    read(state)
    state.stop_if_faulty()
    return resolve(state)
