"""`lab nightly`."""

from pathlib import Path

import click

from retrobench.harness.cli import options


@click.command("nightly", short_help="Run the lab from cron, and print only what needs attention.")
@click.option("--print-cron", is_flag=True, help="Print the line for `crontab -e`, and run nothing.")
@click.option("--no-update", is_flag=True, help="Leave out the update command.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Where to write JUnit XML. [default: junit.xml in the results folder]",
)
@click.option("--trouble", "errors", multiple=True, hidden=True)  # how a failed update gets reported
@options.lab_option
@options.results_option
@click.pass_context
def command(
    ctx: click.Context,
    print_cron: bool,
    no_update: bool,
    junit: Path | None,
    errors: tuple[str, ...],
    lab_file: Path | None,
    results: Path | None,
) -> None:
    """Update, run what [nightly] in lab.toml lists, judge it against history, and rebuild the dashboard.

    It prints nothing when all is well. A regression or a machine that is off is reported once; a wrong
    answer, every night.

    \b
    Example:
      (crontab -l; lab nightly --print-cron) | crontab -
    """
    import contextlib
    import logging
    import os
    import sys

    from retrobench.harness.config.lab import find_lab_file, load_lab
    from retrobench.harness.errors import LabError
    from retrobench.harness.nightly import cron, last_night

    try:
        lab = load_lab(lab_file, results)
    except (LabError, OSError):
        found = find_lab_file(lab_file)
        if found and not print_cron:
            with contextlib.suppress(LabError, OSError):
                last_night.could_not_start(found, results, junit)
        raise
    if print_cron:
        paths = {"results": results, "junit": junit}
        given = [f"--{name}={path.absolute()}" for name, path in paths.items() if path]
        return click.echo(cron.line(lab, given + ["--no-update"] * no_update))
    cron.widen_path()
    if not sys.stderr.isatty():
        logging.disable(logging.WARNING)  # a wait is not worth a mail
        ctx.call_on_close(lambda: logging.disable(logging.NOTSET))
    with cron.alone(lab) as alone:
        if not alone:
            return click.echo(
                f"Another nightly run is still at work in {lab.results}, so this one is left out."
            )
        junit = junit or last_night.usual_junit(lab)
        with contextlib.suppress(OSError):
            last_night.note_places(lab, results)
        if no_update or not lab.nightly.update:
            from retrobench.harness.nightly.runner import NightlyRun

            ctx.exit(NightlyRun(lab, errors).run(junit))
        with contextlib.suppress(OSError):  # the update may break the lab itself, so this cannot wait
            last_night.begin(junit)
        again = [sys.executable, *sys.orig_argv[1:], "--no-update"]
        try:
            cron.shell(lab, "update")
        except LabError as error:
            again.append(f"--trouble={error}")
    os.execv(sys.executable, again)  # start afresh, so that the new code and lab.toml are the ones that run
