"""A repeated C build beside the compiler run by hand, and `lab exec` beside the bare emulator."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from retrobench import Job, Variant, load_lab
from retrobench.targets.unix.builders.c import FOR_A_BENCHMARK, RUNTIME
from speed._stopwatch import seconds

MNIST = Path(__file__).parents[1] / "benchmarks/mnist"
LAB = Path(sys.executable).with_name("lab")


def median_of(work: Callable[[], object]) -> float:
    work()
    return statistics.median(seconds(work) for _ in range(5))


def command(*argv: str | Path) -> Callable[[], object]:
    return partial(subprocess.run, argv, check=True, stdin=subprocess.DEVNULL)


def main() -> None:
    lab = load_lab()
    variant = Variant(sources=lab.benchmark("mnist").config.variants["integer"].sources)
    sources = [MNIST / name for name in variant.sources] + [RUNTIME / FOR_A_BENCHMARK]
    with tempfile.TemporaryDirectory() as scratch:
        program, source = Path(scratch, "program"), Path(scratch, "empty.c")
        ours = median_of(partial(lab.driver("host").build, Job(MNIST, variant), lab.toolchain("gcc")))
        by_hand = median_of(command("gcc", "-O2", f"-I{RUNTIME}", "-o", program, *sources))
        print(
            f"mnist/integer built again: {ours:.2f} s; by hand {by_hand:.2f} s; {by_hand / ours:.1f}x as fast"
        )

        source.write_text("int main(void) { return 0; }\n")
        command("powerpc-linux-gnu-gcc", "-static", "-o", program, source)()
        through_lab = median_of(command(LAB, "exec", "-t", "qemu-604e", program))
        bare = median_of(command("qemu-ppc", "-cpu", "604e", program))
        print(f"lab exec adds {through_lab - bare:.2f} s to the emulator's {bare:.2f} s; the budget is 0.3 s")


if __name__ == "__main__":
    main()
