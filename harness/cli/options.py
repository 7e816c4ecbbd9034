"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from retrobench.harness.errors import LabError

if TYPE_CHECKING:
    from retrobench.harness.execution.plan import Cell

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


def one_cell(cells: "list[Cell]") -> "Cell":
    """The only usable one, for a command that works on a single cell."""
    cell, *others = [cell for cell in cells if not cell.obstacle] or cells[:1]
    if others:
        click.get_current_context().fail(
            f"That is {len(others) + 1} cells, such as {cell} and {others[0]}. "
            "Choose one with BENCHMARK, -v, -t and -c, and one value for each --set."
        )
    return cell
