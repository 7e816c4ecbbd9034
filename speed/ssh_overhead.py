"""What the ssh driver adds to a sample on loopback, beside the same steps through plain Fabric.

The program does almost nothing, so the whole of each call is overhead. Its input is as large as mnist's.
"""

import contextlib
import io
import random
import shlex
import tempfile
from pathlib import Path
from statistics import median

import fabric
import paramiko

from retrobench.harness.execution.sampling import SAMPLES
from retrobench.harness.model.job import Job, Request
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.unix import ending, runtime_report
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.ssh.driver import SshDriver
from retrobench.targets.unix.ssh.settings import SshSettings
from speed._stopwatch import seconds
from tests.support import sshd

CELLS = 9
INPUT_BYTES = 800_000
SOURCE = """#include "bench.h"
void bench_setup(void) {}
unsigned long bench_run(void) { return 1; }
void bench_finish(void) { bench_write_bytes("done", 4); }
"""


def driver_cell(driver: SshDriver, program: UnixProgram, input: bytes) -> list[float]:
    """The time of each sample. The first includes shipping."""
    return [seconds(lambda: driver.run(program, Request(input))) for _ in range(SAMPLES)]


def fabric_cell(plain: fabric.Connection, program: UnixProgram, input: bytes) -> list[float]:
    """Likewise, with the same script. It checks nothing on arrival, and is given the program only once."""
    token = ending.new_token()
    argv = ["./program", *runtime_report.runtime_arguments(token, Request())]
    command = shlex.join(ending.watched(argv, "input", token))
    shipping = seconds(lambda: plain.put(io.BytesIO(input), "input"))
    times = [seconds(lambda: plain.run(command, hide=True, in_stream=False)) for _ in range(SAMPLES)]
    return [shipping + times[0], *times[1:]]


def show(title: str, ours: float, theirs: float) -> None:
    print(
        f"{title}: {ours * 1e3:.1f} ms; plain Fabric {theirs * 1e3:.1f} ms; {theirs / ours:.1f} times as fast"
    )


def main() -> None:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        (folder / "idle.c").write_text(SOURCE)
        server = stack.enter_context(sshd.serve(folder / "far", config=[sshd.SFTP]))
        driver = SshDriver("far", SshSettings(**server.settings(toolchains=["gcc"])))
        stack.enter_context(contextlib.closing(driver)).open()
        program = driver.build(Job(folder, Variant(sources=["idle.c"])), Toolchain(name="gcc", cc="gcc"))
        driver.run(program, Request())

        config = fabric.Config(ssh_config=paramiko.SSHConfig(), lazy=True)
        login = {"key_filename": str(server.key), "allow_agent": False, "look_for_keys": False}
        plain = fabric.Connection("127.0.0.1", sshd.USER, server.port, config, connect_kwargs=login)
        stack.enter_context(plain).put(io.BytesIO(program.binary), "program")
        plain.run("chmod +x program", in_stream=False)

        inputs = [random.Random(seed).randbytes(INPUT_BYTES) for seed in range(CELLS)]
        cells = [(driver_cell(driver, program, each), fabric_cell(plain, program, each)) for each in inputs]

    sides = list(zip(*cells, strict=True))
    show("a sample, all shipped", *(median(each for cell in side for each in cell[1:]) for side in sides))
    show("a sample with a new input", *(median(cell[0] for cell in side) for side in sides))
    show(f"a cell of {SAMPLES} samples", *(median(map(sum, side)) for side in sides))


if __name__ == "__main__":
    main()
