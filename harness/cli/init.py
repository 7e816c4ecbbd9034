"""`lab init`."""

from pathlib import Path

import click


@click.command("init", short_help="Make a lab with working examples to start from.")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def command(folder: Path) -> None:
    """Make a lab in FOLDER (default: here), with a C and a 6809 example. No file is overwritten.

    \b
    Example:
      lab init my-lab
    """
    import shlex

    from retrobench.harness.config import plugins

    for starter in plugins.supplied("starter"):
        for source in sorted(starter.rglob("*")):
            if source.is_dir() or "__pycache__" in source.parts:
                continue
            copy = folder / source.relative_to(starter)
            if copy.exists():
                click.echo(f"kept  {copy}")
            else:
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(source.read_bytes())
                click.echo(f"wrote {copy}")
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    click.echo(f"\nNext: {enter}lab run")
