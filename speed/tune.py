"""What `lab tune` gains over -O3 -funroll-loops on the modelled 604e, and how long its search takes.

    python -m speed.tune [BENCHMARK/VARIANT]...

The benchmarks are those of the lab in the current folder. The build cache starts empty.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

LAB = Path(sys.executable).with_name("lab")
CELL = ["-t", "qemu-604e", "-c", "ppc-gcc"]


def children_seconds() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def tune(subject: str) -> None:
    benchmark, variant = subject.split("/")
    argv = [str(LAB), "tune", benchmark, "-v", variant, *CELL, "--json"]
    subprocess.run([*argv, "--budget", "2"], capture_output=True, check=True)  # compiles the emulator
    cpu, wall = children_seconds(), time.perf_counter()
    done = subprocess.run(argv, capture_output=True, check=True)
    cpu, wall = children_seconds() - cpu, time.perf_counter() - wall
    found = json.loads(done.stdout)
    speedup, usual = found["speedup"], " ".join(found["usual_flags"])
    print(f"{subject}: {speedup:.3f} times -O2, and {speedup / found['usual_speedup']:.3f} times {usual}")
    print(f"  {found['builds']} builds in {wall:.0f} s, with {cpu:.0f} s of CPU time")
    print(f"  {' '.join(found['flags'])}")


def main() -> None:
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        for subject in sys.argv[1:] or ["names/c"]:
            tune(subject)


if __name__ == "__main__":
    main()
