"""What the 604e model costs, beside qemu-ppc alone, which counts nothing. Times are CPU time.

    python -m speed.qemu_count [PROGRAM [INPUT]]

With no arguments it times three small programs of its own. PROGRAM is a static PowerPC program.
"""

import resource
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from retrobench.targets.unix.qemu import model
from retrobench.targets.unix.qemu.settings import QemuSettings

COMPILER = ["powerpc-linux-gnu-gcc", "-O2", "-mcpu=604e", "-static"]
SETTINGS = QemuSettings(driver="qemu", qemu="qemu-ppc", cpu="604e", toolchains=["ppc-gcc"])
SOURCES = {
    "64-bit multiply-adds, over more data than the cache holds": """
short weights[25088]; unsigned char pixels[25088];
int main(void)
{
    long long sum = 0;
    for (int pass = 0; pass < 6000; pass++)
        for (int at = 0; at < 25088; at++)
            sum += weights[at] * pixels[at];
    return sum != 0;
}""",
    "qsort, with its calls and unpredictable branches": """
#include <stdlib.h>
int values[100000];
int by(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int main(void)
{
    for (int pass = 0; pass < 10; pass++) {
        for (int at = 0; at < 100000; at++)
            values[at] = rand();
        qsort(values, 100000, sizeof *values, by);
    }
}""",
    "the Mandelbrot set, in doubles": """
int main(void)
{
    int steps = 0;
    for (double b = -1; b < 1; b += 0.004)
        for (double a = -2; a < 1; a += 0.004) {
            double x = 0, y = 0, next;
            for (int n = 0; n < 500 && x * x + y * y < 4; n++, steps++)
                next = x * x - y * y + a, y = 2 * x * y + b, x = next;
        }
    return steps == 0;
}""",
}


def cpu_seconds(argv: Sequence[str | Path], input: bytes) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(argv, input=input, stdout=subprocess.DEVNULL, check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def compare(label: str, program: Path, folder: Path, input: bytes = b"") -> None:
    command = model.command(SETTINGS, folder, whole=True, libraries="", profiling=False)
    alone = cpu_seconds(["qemu-ppc", "-cpu", "604e", program], input)
    modelled = cpu_seconds([*command, program], input)
    rate = model.read_report(folder).instructions / modelled / 1e6
    print(f"{label}: {modelled:.2f} s, {rate:,.0f} million instructions a second")
    print(f"    {modelled / alone:.2f} times the {alone:.2f} s of qemu-ppc alone")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if sys.argv[1:]:
            compare(
                sys.argv[1],
                Path(sys.argv[1]),
                folder,
                Path(sys.argv[2]).read_bytes() if sys.argv[2:] else b"",
            )
            return
        for label, source in SOURCES.items():
            (folder / "main.c").write_text(source)
            subprocess.run([*COMPILER, "-o", "program", "main.c"], cwd=folder, check=True)
            compare(label, folder / "program", folder)


if __name__ == "__main__":
    main()
