"""The `lab` command. Each subcommand imports its heavy libraries only when it runs."""

import atexit
import gc
import io
import signal
import sys
from importlib import import_module

import click

from retrobench.harness.config import plugins
from retrobench.harness.errors import LabError

COMMANDS = (
    "run",
    "list",
    "check",
    "report",
    "plot",
    "compare",
    "nightly",
    "bisect",
    "profile",
    "exec",
    "tune",
    "explain",
    "init",
)


class Commands(click.Group):
    """The harness's own commands, then those of installed packages, then those of benchmarks."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*COMMANDS, *plugins.offered("commands")]

    def get_command(self, ctx: click.Context, name: str) -> click.Command:
        command: click.Command
        if name in COMMANDS:
            command = import_module(f"retrobench.harness.cli.{name}").command
        elif name in plugins.offered("commands"):
            command = plugins.offered("commands")[name].load()
        else:
            command = self._of_benchmark(ctx, name)
        return command

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        names = sorted(file.parent.name for file in plugins.BUNDLED.glob("*/commands.py"))
        with formatter.section("Benchmarks with commands of their own"):
            formatter.write_dl([(name, f"See `lab {name} --help`.") for name in names])

    def _of_benchmark(self, ctx: click.Context, name: str) -> click.Command:
        from retrobench.harness.config.benchmark import load_benchmark
        from retrobench.harness.config.lab import load_lab
        from retrobench.harness.model.spelling import suggest

        lab = load_lab()
        folders = {file.parent.name: file.parent for file in plugins.BUNDLED.glob("*/commands.py")}
        folders |= {
            each: folder
            for each, folder in lab.benchmark_folders.items()
            if (folder / "commands.py").exists()
        }
        if name not in folders:
            ctx.fail(f"There is no command {name}. {suggest(name, [*self.list_commands(ctx), *folders])}")
        command: click.Command = load_benchmark(folders[name]).module("commands.py").commands
        command.name = name
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="retrobench", prog_name="retrobench")
def lab() -> None:
    """Build a program, run it on real or emulated machines, time it there and check it bit for bit.

    \b
    Example:
      lab init my-lab && cd my-lab && lab run
    """


def main() -> None:
    # A short command is mostly imports, whose objects all live on: collecting them is a tenth of its time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a compiler's messages may not fit the locale
        sys.stdout.reconfigure(errors="backslashreplace")
    for each in (signal.SIGTERM, signal.SIGHUP):  # tidy up for these as for Ctrl-C, unless under nohup
        if signal.getsignal(each) is signal.SIG_DFL:
            signal.signal(each, signal.default_int_handler)
    try:
        sys.exit(lab(standalone_mode=False))
    except click.ClickException as error:
        error.show()
        sys.exit(error.exit_code)
    except click.Abort:
        advice = " `lab run --resume` finishes the run." if sys.argv[1:2] == ["run"] else ""
        _leave(f"Interrupted.{advice}", 130)
    except LabError as error:
        _leave(str(error), error.exit_code)
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else error
        _leave(f"{cause}. Check the path, its permissions and the free space, and try again.", 2)


def _leave(message: str, status: int) -> None:
    click.echo(message, err=True)
    sys.exit(status)
