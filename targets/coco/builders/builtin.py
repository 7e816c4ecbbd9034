"""Building with the built-in assembler."""

from collections.abc import Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.builders.macros import means_off, switched_on
from retrobench.targets.coco.builders.binary import CocoBinary, require_names_kept
from retrobench.targets.coco.builders.defines import no_number, require_whole, unused_in
from retrobench.targets.coco.builders.options import LwasmOptions
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.assembler import Assembly, assemble


def build(options: LwasmOptions, folder: Path, generated: Mapping[str, bytes]) -> CocoBinary:
    """The first source is the program, and it must include the others."""
    if options.format != "decb":
        raise BuildFailed("The built-in assembler writes no object files. Use -c lwasm.")
    main, *further = options.sources
    options = replace(options, sources=[main])
    assembly = assembled(options, folder, generated)
    read = {file.resolve() for file in assembly.files}
    for name in further:
        if (folder / name).resolve() not in read and name not in generated:
            raise BuildFailed(
                f"{name} is in sources, but {main} does not include it, and the built-in assembler has no "
                f'linker. Add `include "{name}"`, or link them with -c lwasm.'
            )
    program = described(assembly, options, folder, generated)
    require_names_kept([program], program)
    return program


def described(
    assembly: Assembly, options: LwasmOptions, folder: Path, generated: Mapping[str, bytes] = {}
) -> CocoBinary:
    written = [line for line in assembly.lines if line.data]
    files = {name: Path(name).absolute() for name in {line.file for line in written}}
    return CocoBinary(
        data=bytes_of(assembly, options),
        compiler_version=compiler_version(),
        flags="builtin --6309" if options.cpu == "6309" else "builtin",
        inputs=[file.absolute() for file in assembly.files],
        unused_defines=unused_defines(assembly, options, folder, generated),
        warnings=[" ".join(warning.split()) for warning in assembly.warnings],
        symbols=dict(assembly.symbols),
        labels={address: name for name, address in reversed(assembly.labels.items())},
        lines={
            line.address: f"{files[line.file].name}:{line.number}  {' '.join(line.text.split())}"
            for line in written
        },
        direct_pages={line.address: line.direct_page for line in written if line.direct_page is not None},
        instructions={line.address: (files[line.file], line.number) for line in written if line.cpu},
        reserved=[
            range(line.address, line.address + line.size)
            for line in assembly.lines
            if line.size and not line.data
        ],
        after_end=after_end(assembly),
    )


def after_end(assembly: Assembly) -> dict[str, str]:
    return {name: f"{Path(line.file).name}:{line.number}" for name, line in assembly.after_end.items()}


def unused_defines(
    assembly: Assembly, options: LwasmOptions, folder: Path, generated: Mapping[str, bytes] = {}
) -> list[str]:
    """Refuses one that is cut short, that is used and is no number, or that says off and switches on."""
    require_whole(assembly, options.fixed_defines)
    for name in options.fixed_defines:
        given = assembly.symbols.get(name, options.defines[name])
        is_used = name not in assembly.unused_defines
        if is_used and isinstance(given, str):
            raise no_number(name, given)
        if is_used or not means_off(given):
            continue
        others = {key: value for key, value in options.defines.items() if key != name}
        try:
            without = assembled(replace(options, defines=others, others=[]), folder, generated, sketch=True)
        except BuildFailed:
            continue
        if _data_of(without) != _data_of(assembly):
            raise switched_on(name, given, "ifne")
    return unused_in(assembly, options.fixed_defines)


def _data_of(assembly: Assembly) -> bytes:
    return b"".join(line.data for line in assembly.lines)


def bytes_of(assembly: Assembly, options: LwasmOptions) -> bytes:
    return assembly.raw() if options.format == "raw" else decb.dump(assembly.image)


def assembled(
    options: LwasmOptions, folder: Path, generated: Mapping[str, bytes], sketch: bool = False
) -> Assembly:
    """As lwasm does, it reads the sources one after another."""
    if options.others:
        raise BuildFailed(
            f"The built-in assembler cannot obey {options.others[0]}. "
            "It takes -D, -I, --pragma, --6809, --6309 and --6800compat. Remove it, or use -c lwasm."
        )
    return assemble(
        *(folder / name for name in options.sources),
        defines=options.defines,
        generated=generated,
        include_dirs=[folder / each for each in options.include_dirs],
        pragmas=[options.cpu or "6309", *options.pragmas],  # with neither named, lwasm takes the 6309
        fixed_defines=options.fixed_defines,
        sketch=sketch,
    )


def compiler_version() -> str:
    return f"retrobench {version('retrobench')}"
