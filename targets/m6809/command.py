"""`lab asm`."""

from pathlib import Path

import click

FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("source", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("-o", "--output", type=FILE, help="The binary to write. [default: SOURCE with the suffix .bin]")
@click.option(
    "-f",
    "--format",
    "kind",
    type=click.Choice(["decb", "raw"], case_sensitive=False),
    default="decb",
    show_default=True,
    help="decb is what LOADM and `lab time` read; raw is the bytes alone, as for a ROM.",
)
@click.option(
    "-D", "--define", "defines", multiple=True, metavar="NAME[=VALUE]", help="Define a symbol (as 1)."
)
@click.option(
    "-I",
    "--include-dir",
    "include_dirs",
    multiple=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Look for included files here too.",
)
@click.option("-3", "--6309", "for_6309", is_flag=True, help="Assemble for the Hitachi 6309.")
@click.option("-p", "--pragma", "pragmas", multiple=True, metavar="NAME", help="Start with this pragma.")
@click.option(
    "-l",
    "--list",
    "listing_file",
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="Write a listing with cycles to this file, or with - to standard output.",
)
def asm(
    source: Path,
    output: Path | None,
    kind: str,
    defines: tuple[str, ...],
    include_dirs: tuple[Path, ...],
    for_6309: bool,
    pragmas: tuple[str, ...],
    listing_file: Path | None,
) -> None:
    """Assemble a 6809 or 6309 program written in lwasm's syntax.

    \b
    Example:
      lab asm sort.asm -o sort.bin -D COUNT=100 --list -
    """
    from retrobench.harness.errors import UsageError
    from retrobench.targets.m6809 import decb
    from retrobench.targets.m6809.assembler import assemble
    from retrobench.targets.m6809.assembler.listing import listing

    def write(path: Path, data: bytes) -> None:
        try:
            if path.exists() and any(path.samefile(read) for read in assembly.files):
                raise UsageError(
                    f"{path} is a source of this program, so it was left alone. Name another file."
                )
            path.write_bytes(data)
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}. Name another place to write to.") from None

    symbols = {name: value or "1" for name, _, value in (define.partition("=") for define in defines)}
    switches = ["6309" if for_6309 else "6809", *(name for each in pragmas for name in each.split(","))]
    assembly = assemble(source, defines=symbols, include_dirs=include_dirs, pragmas=switches)
    for warning in assembly.warnings:
        click.echo(warning, err=True)
    if not assembly.image.segments:
        click.echo(f"{source}: warning: it holds no code or data. Is it the right file?", err=True)
    elif kind == "decb" and not assembly.image.entry:
        click.echo(f"{source}: warning: the entry address is 0. To set it, close with: end LABEL", err=True)
    write(
        output or source.with_suffix(".bin"), assembly.raw() if kind == "raw" else decb.dump(assembly.image)
    )
    if listing_file == Path("-"):
        click.echo(listing(assembly), nl=False)
    elif listing_file:
        write(listing_file, listing(assembly).encode(errors="replace"))
