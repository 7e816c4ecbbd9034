"""`lab run`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("run", short_help="Build, time and check benchmarks, and record the rows.")
@options.benchmarks_argument
@options.targets_option
@options.variants_option
@options.toolchains_option
@options.set_option
@click.option("--family", metavar="NAME", help="Only targets of this family: unix or coco.")
@click.option("--samples", type=click.IntRange(7, 1000), default=7, help="For each timed cell. [default: 7]")
@click.option("--timeout", type=float, help="Seconds, in place of each benchmark's own.")
@click.option("--resume", is_flag=True, help="Finish the latest interrupted run.")
@click.option("--expect-cpu", metavar="CPU", help="Close by saying so if no target with this cpu ran.")
@options.lab_option
@options.results_option
@click.pass_context
def command(
    ctx: click.Context,
    benchmarks: tuple[str, ...],
    targets: tuple[str, ...],
    variants: tuple[str, ...],
    toolchains: tuple[str, ...],
    settings: tuple[str, ...],
    family: str | None,
    samples: int,
    timeout: float | None,
    resume: bool,
    expect_cpu: str | None,
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Build each BENCHMARK, run it on each target, check its answer and add a row to the results.

    With no BENCHMARK, it runs the lab's own, or else the bundled ones.

    \b
    Example:
      lab run names -t coco-sim -v tuned --set width=1,2,3
    """
    from retrobench.harness.analysis import stopped
    from retrobench.harness.config.lab import load_lab
    from retrobench.harness.display.dashboard import withdraw_pass
    from retrobench.harness.display.dashboard.refresh import keeping_dashboard_current
    from retrobench.harness.display.formatting import counted
    from retrobench.harness.display.terminal.closing import show_closing
    from retrobench.harness.display.terminal.console import terminal
    from retrobench.harness.display.terminal.progress import watching
    from retrobench.harness.execution.pipeline import execute, exit_status
    from retrobench.harness.execution.plan import Selection, left_out, plan
    from retrobench.harness.execution.resume import interrupted, resumable
    from retrobench.harness.execution.run import Run

    lab, console = load_lab(lab_file, results), terminal()
    if timeout is not None and not 0 < timeout < 1e8:
        ctx.fail(f"--timeout {timeout:g}: give a number of seconds above 0.")
    selection = Selection(benchmarks, targets, variants, toolchains, settings, family, str(Path.cwd()))
    with keeping_dashboard_current(lab) as attempt:
        if resume:
            run, selection, cells, rows = interrupted(lab, selection)
            console.print(f"Finishing run {run.id} as it was started: {counted(len(cells), 'cell')} left.")
        else:
            run, cells, rows = Run.start(lab, samples, timeout), plan(lab, selection), []
        attempt.cells = cells
        stopped.begin(lab.results, run.id, [cell.key for cell in cells])
        withdraw_pass(lab.results)
        with watching(console, cells) as shown, resumable(lab, run, selection, shown) as watcher:
            rows += execute(lab, cells, run, watcher)
        attempt.rows = rows
        show_closing(console, lab, rows)
        for line in [] if resume else left_out(lab, selection, cells):
            console.print(line, style="yellow", soft_wrap=True)
        ran = {lab.driver(row.target).settings.cpu for row in rows if row.status in ("ok", "mismatch")}
        if expect_cpu and expect_cpu not in ran:
            console.print(f"No {expect_cpu} ran, real or emulated. `lab check` says what each target needs.")
    ctx.exit(exit_status(rows))
