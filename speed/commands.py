"""Time each `lab` command from start to finish, on small and large inputs, beside its budget."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from speed._stopwatch import seconds

BIN = Path(sys.executable).parent
SHORT = " org $3000\nstart ldx #1000\nloop leax -1,x\n bne loop\n rts\n end start\n"
SWEPT = (
    " org $3000\nbench_run ldx #N\n lda #7\n sta bench_output\n rts\nbench_output rmb 1\nbench_output_end\n"
)
LONG = " org $3000\nstart ldb #100\n! leax -1,x\n bne <\n decb\n bne <\n rts\n end start\n"
MAIN_JOB = "lab run mnist names --family unix {}; lab run names mnist --family coco --set images=10 {}"
COMPARE = "cd starter; lab compare --run -t coco-sim -t coco3-sim -t qemu-604e"
SET_UP = """powerpc-linux-gnu-gcc -static -o hello hello.c
lab init starter; cd starter; git init -q; git add .
git -c user.name=a -c user.email=a@example.org commit -qm Start"""

# What it is, its shell commands, how often to run them, and the budget in seconds, if there is one.
CASES = (
    ("help", "lab --help", 21, 0.1),
    ("list", "lab list", 7, None),
    ("check, simulator and host", "lab check -t coco-sim -t host", 3, None),
    ("init", "lab init $(mktemp -d -p .)", 7, None),
    ("asm, 6 lines", "lab asm short.asm -o short.bin", 7, None),
    ("time, 8,008 cycles", "lab time short.bin -t coco-sim", 21, 0.25),
    ("time, 52 million cycles", "lab time long.asm -t coco-sim", 3, None),
    ("run, one counted cell", "lab run names -t coco-sim -v tuned", 3, None),
    ("run, a sweep of 6", "lab run names -t coco-sim -v tuned --set width=1,2,3,4,5,6", 3, None),
    ("run, one modelled cell", "lab run mnist -t qemu-604e -c ppc-gcc -v integer-tuned", 3, None),
    ("run, one measured cell", "lab run mnist -t host -c gcc -v integer-tuned", 3, None),
    ("profile, simulator", "lab profile names -t coco-sim -v tuned", 3, None),
    ("profile, QEMU", "lab profile mnist -c ppc-gcc -v integer-tuned", 3, None),
    (
        "main job, as ./nox installs it",
        MAIN_JOB.format("-c gcc -c ppc-gcc", "-t coco-sim -t coco3-sim"),
        3,
        15,
    ),
    ("main job, with all that is installed", MAIN_JOB.format("", ""), 3, 15),
    ("compare, the rows above", "lab compare || test $? = 1", 3, None),
    ("report, the rows above", "lab report || test $? = 1", 3, None),
    ("nightly, two counted cells", "lab nightly --lab night/lab.toml", 3, None),
    ("exec, a built program", "lab exec -t qemu-604e ./hello", 11, 0.3),
    ("compare --run, the starter's counted cells", COMPARE, 3, 3),
    ("run, 1,000 simulator cells", "lab run --lab sweep/lab.toml --set n=$(seq -s, 1000)", 1, None),
    ("pytest, without the plugin", "pytest -p no:retrobench test_nothing.py", 11, None),
    ("pytest, plugin unused", "pytest test_nothing.py", 11, None),
)
FILES = {
    "short.asm": SHORT,
    "long.asm": LONG,
    "test_nothing.py": "def test_sum():\n    assert 1 + 1 == 2\n",
    "hello.c": "int main(void) { return 0; }",
    "sweep/lab.toml": "[targets.coco-sim]",
    "sweep/benchmarks/n/bench.toml": 'expected = "a.hex"\nparams.n = 1\nvariants.a.sources = ["a.asm"]',
    "sweep/benchmarks/n/a.asm": SWEPT,
    "sweep/benchmarks/n/a.hex": "07",
    "night/lab.toml": '[targets.coco-sim]\n[nightly]\nbenchmarks = ["names"]\n',
}


def script_seconds(script: str, folder: Path) -> float:
    env = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}", "XDG_CACHE_HOME": str(folder / "cache")}
    argv = ["sh", "-ec", script]
    return seconds(lambda: subprocess.run(argv, cwd=folder, env=env, stdout=subprocess.DEVNULL, check=True))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in FILES.items():
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(text)
        script_seconds(SET_UP, folder)
        print(f"{'':45}{'first':>9}{'repeated':>10}")
        for title, script, runs, budget in CASES:
            first = script_seconds(script, folder)
            median = statistics.median(script_seconds(script, folder) for _ in range(runs))
            share = f"  {median / budget:.2f} of its {budget:g} s" if budget else ""
            print(f"{title:45}{first:8.3f}s{median:9.3f}s{share}", flush=True)


if __name__ == "__main__":
    main()
