"""`lab explain`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("explain", short_help="Find why a cell's answer differs from the reference.")
@click.argument("benchmark")
@options.targets_option
@options.variants_option
@options.toolchains_option
@options.set_option
@options.lab_option
@options.results_option
def command(
    benchmark: str,
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Find why an answer differs from the reference, by rebuilding both with one thing changed at a time.

    It goes through each chosen cell that differs. Nothing is recorded or edited.

    \b
    Example:
      lab explain mnist -t qemu-604e -c ppc-gcc -v float32-fused
    """
    from retrobench.harness.analysis.explain import explain
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.terminal.explain import show_facts
    from retrobench.harness.errors import CellError
    from retrobench.harness.execution.plan import Selection, plan

    lab = load_lab(lab_file, results)
    cells = plan(lab, Selection([benchmark], targets, variants, toolchains, settings, cwd=str(Path.cwd())))
    status = 0
    for cell in [cell for cell in cells if not cell.obstacle] or cells[:1]:
        try:
            show_facts(explain(lab, cell))
        except CellError as error:
            click.echo(f"{cell} has no answer to explain: {error}", err=True)
            status = max(status, error.exit_code)
    click.get_current_context().exit(status)
