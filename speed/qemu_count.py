"""What counting and the 604e model cost under QEMU, beside QEMU alone and counting from QEMU's own log.

The program is a loop of 64-bit multiply-adds over more data than the 604e's cache holds. Times are CPU time.
"""

import resource
import subprocess
import tempfile
from pathlib import Path

from retrobench.targets.unix.qemu.counter import plugin_for, read_counts

COMPILER = ["powerpc-linux-gnu-gcc", "-O2", "-mcpu=604e", "-static"]
RUNS = 5
PASSES = 2000
LOGGED_PASSES = 20  # the log is too slow for more
SOURCE = """#include <stdlib.h>
short weights[25088];
unsigned char pixels[25088];
int main(int argc, char **argv)
{
    long long sum = 0;
    int pass, at;
    for (pass = atoi(argv[1]); pass > 0; pass--)
        for (at = 0; at < 25088; at++)
            sum += weights[at] * pixels[at];
    return sum != 0;
}
"""


def cpu_seconds(folder: Path, options: list[str], passes: int) -> float:
    """The best of several runs."""
    times = []
    for _ in range(RUNS):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(["qemu-ppc", "-cpu", "604e", *options, "program", str(passes)], cwd=folder, check=True)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "main.c").write_text(SOURCE)
        subprocess.run([*COMPILER, "-o", "program", "main.c"], cwd=folder, check=True)
        (folder / "count.so").write_bytes(plugin_for("qemu-ppc"))
        plugin = ["-d", "plugin", "-D", "counts", "-plugin"]
        seconds = {
            "QEMU alone": cpu_seconds(folder, [], PASSES),
            "counting": cpu_seconds(folder, [*plugin, "./count.so,whole=on"], PASSES),
            "counting and modelling": cpu_seconds(folder, [*plugin, "./count.so,whole=on,model=on"], PASSES),
        }
        instructions = read_counts((folder / "counts").read_text()).instructions.total()
        log = ["-d", "in_asm,exec,nochain", "-D", "/dev/null"]
        logged = (
            (cpu_seconds(folder, log, LOGGED_PASSES) - cpu_seconds(folder, log, 0)) * PASSES / LOGGED_PASSES
        )
    print(f"QEMU's log, thrown away unread: {instructions / logged / 1e6:,.1f} million instructions a second")
    for label, each in seconds.items():
        rate = instructions / each / 1e6
        print(f"{label}: {rate:,.0f} million a second, {logged / each:,.0f} times as fast as the log")


if __name__ == "__main__":
    main()
