"""`lab agent`."""

from pathlib import Path

import click


@click.command(short_help="Write the CoCo's resident agent to a disk image or a binary.")
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="FILE.dsk, which starts the agent by itself under HDB-DOS, or FILE.bin.",
)
@click.option(
    "--baud",
    type=click.Choice([38400, 57600, 115200]),
    default=57600,
    show_default=True,
    help="The same as baud in lab.toml.",
)
def agent(output: Path, baud: int) -> None:
    """Write the agent to a file, for a CoCo that loads it from an SD cartridge or a floppy.

    On the CoCo, start it with LOADM"AGENT":EXEC. With HDB-DOS no file is needed: the coco driver serves
    the disk itself.

    \b
    Example:
      lab agent -o AGENT.BIN --baud 38400
    """
    from retrobench.harness.errors import UsageError
    from retrobench.targets.coco.agent import firmware

    make = {".dsk": firmware.agent_disk, ".bin": firmware.agent_bin}.get(output.suffix.lower())
    if not make:
        raise UsageError(f"{output}: its name does not say what to write. End it in .dsk or .bin.")
    data = make(baud)
    try:
        output.write_bytes(data)
    except OSError as error:
        raise UsageError(f"{output}: {error.strerror}. Check the path.") from None
    click.echo(f"Wrote {output}: the agent for {baud} baud.")
