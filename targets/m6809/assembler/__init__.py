"""A 6809 and 6309 assembler that reads lwasm's syntax and gives lwasm's bytes."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from retrobench.targets.m6809.assembler.errors import AssemblyError, Problem, SourceLine
from retrobench.targets.m6809.assembler.reading import predefine, read, read_past_end
from retrobench.targets.m6809.assembler.resolving import AssembledLine, Assembly, resolve
from retrobench.targets.m6809.assembler.source import Source
from retrobench.targets.m6809.assembler.state import AssemblerState

__all__ = ["AssembledLine", "Assembly", "AssemblyError", "assemble"]


def assemble(
    *paths: Path,
    defines: Mapping[str, int | str] = {},
    generated: Mapping[str, bytes] = {},
    include_dirs: Sequence[Path] = (),
    pragmas: Sequence[str] = (),
    fixed_defines: Collection[str] = (),
    sketch: bool = False,
) -> Assembly:
    """Assemble files as one text, or raise AssemblyError with the file and line of each fault.

    `defines` become symbols; a string is read as an expression. `generated` holds files by name, which are
    found before any on disk; a path may name one too. `pragmas` hold from the first line: "6309" is one.
    As in lwasm, the source may `set` a define to another value, unless it is one of `fixed_defines`.
    A `sketch` is for looking at, not for running: it leaves out the lines that it cannot assemble, such as
    those that need a linker.
    """
    state = AssemblerState(Source(generated, include_dirs), SourceLine(str(paths[0]), 0, ""))
    state.symbols.fixed_defines = set(fixed_defines)
    state.sketching = sketch
    try:
        for pragma in pragmas:
            state.pragmas.apply(pragma)
        for path in reversed(paths):  # the last to be opened is read first
            state.source.open_main(path)
    except Problem as problem:
        state.report(state.statement, problem)
    predefine(state, defines)
    read(state)
    state.stop_if_faulty()
    assembly = resolve(state)
    return assembly._replace(after_end=read_past_end(state))
