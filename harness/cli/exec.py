"""`lab exec`."""

import os
from pathlib import Path

import click

from retrobench.harness.cli import options

A_DAY = 86400


@click.command(
    "exec", short_help="Run a program once on a target.", context_settings={"allow_interspersed_args": False}
)
@click.option("-t", "--target", required=True, metavar="TARGET", help="Where to run it.")
@click.option("-c", "--toolchain", metavar="TOOLCHAIN", help="For a source. [default: the first usable one]")
@click.option(
    "--put",
    multiple=True,
    type=click.Path(exists=True),
    metavar="FILE",
    help="A file or folder that it opens, other than those in ARG; may be repeated.",
)
@click.option("--get", multiple=True, metavar="FILE", help="A file that it writes; may be repeated.")
@click.option(
    "--timeout", type=click.FloatRange(0, min_open=True), default=A_DAY, help="In seconds. [default: a day]"
)
@options.lab_option
@click.argument("program", metavar="PROGRAM-OR-SOURCE", type=click.Path(exists=True, dir_okay=False))
@click.argument("args", nargs=-1, metavar="[ARG]...", type=click.UNPROCESSED)
def command(
    target: str,
    toolchain: str | None,
    put: tuple[str, ...],
    get: tuple[str, ...],
    timeout: float,
    lab_file: Path | None,
    program: str,
    args: tuple[str, ...],
) -> int:
    """Run a program once, with your standard input and output, and end with its exit status.

    A source is built first. Nothing is timed or recorded. The lab's options go before the program.

    \b
    Examples:
      lab exec -t qemu-604e endian.c
      lab exec -t obsidian --get out.ppm render.c scene.txt out.ppm
      cmake -DCMAKE_CROSSCOMPILING_EMULATOR="lab;exec;-t;qemu-604e" ...
    """
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.errors import UsageError
    from retrobench.harness.model.job import Job
    from retrobench.harness.model.spelling import pick
    from retrobench.harness.model.variant import Variant

    for name in get:
        if Path(name).is_absolute():
            raise UsageError(f"--get {name}: name the file as the program does, from this folder.")
    lab = load_lab(lab_file)
    driver = lab.driver(target)
    toolchains = {each.name: each for each in lab.toolchains(target, [toolchain or ""])}
    candidates = [pick("toolchain", toolchain, toolchains, target)] if toolchain else [*toolchains.values()]
    files = [*put, *(name for name in args if not name.startswith("/") and os.path.isfile(name))]  # noqa: PTH113
    variant = Variant(sources=[program], args=list(args), files=files)
    if _is_text(program) and driver.accepts(variant, candidates[0]):
        chosen = next((each for each in candidates if not driver.missing(each)), candidates[0])
        reason = driver.missing(chosen)
        if reason:
            raise UsageError(reason)
    else:
        chosen, variant = candidates[0], Variant(binary=program, args=list(args), files=files)
    return driver.run_attached(Job(Path.cwd(), variant), chosen, get, timeout)


def _is_text(name: str) -> bool:
    with Path(name).open("rb") as file:
        return b"\0" not in file.read(1024)
