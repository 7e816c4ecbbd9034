"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from retrobench.harness.errors import LabError

lab_option = click.option(
    "--lab",
    "lab_file",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The lab.toml to use. [default: the nearest one upward, else the built-in lab]",
)
results_option = click.option(
    "--results",
    type=click.Path(file_okay=False, path_type=Path),
    help="The results folder. [default: the one that lab.toml names]",
)
set_option = click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="KEY=VALUE",
    help="Set a parameter; KEY=1,2,3 runs each value.",
)


def _completing(kind: str) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from retrobench.harness.config.lab import load_lab

        try:
            names = load_lab(ctx.params.get("lab_file")).names(kind)
        except LabError:
            return []
        return [name for name in names if name.startswith(typed)]

    return complete


def _names_option(kind: str, letter: str) -> Callable[[Any], Any]:
    return click.option(
        f"-{letter}",
        f"--{kind}",
        f"{kind}s",
        multiple=True,
        metavar=kind.upper(),
        shell_complete=_completing(kind),
        help=f"Only this {kind}; may be repeated.",
    )


benchmarks_argument = click.argument(
    "benchmarks", nargs=-1, metavar="[BENCHMARK]...", shell_complete=_completing("benchmark")
)
targets_option = _names_option("target", "t")
variants_option = _names_option("variant", "v")
toolchains_option = _names_option("toolchain", "c")
