"""Time `lab asm` on 10,000 and 20,000 lines, beside lwasm where it is installed."""

import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from retrobench.targets.m6809.assembler import assemble
from speed._stopwatch import seconds

RUNS = 7
LAB = Path(sys.executable).with_name("lab")
HEAD = """\
total   equ     $40
negate  macro
        coma
        comb
        addd    #\\1
        endm
        org     $0100
"""
ROUTINE = """\
; Routine {n}: add up a row of a table.
sum{n}  pshs    x,y
        leax    row{n},pcr
        ldy     #{n}&7+1
loop@   ldd     ,x++            ; the next word
        addd    <total
        bpl     >
        negate  1
!       std     total
        leay    -1,y
        bne     loop@
        ifne    {n}%2
        lda     {n}%200,u
        else
        jsr     sum{n}
        endc
        puls    x,y,pc
row{n}  fdb     sum{n},{n}*3,$1234
        fcc     "ROW"

"""


def program(lines: int) -> str:
    return HEAD + "".join(ROUTINE.format(n=n) for n in range(lines // ROUTINE.count("\n"))) + " end sum0\n"


def median_seconds(job: Callable[[], object]) -> float:
    return statistics.median(seconds(job) for _ in range(RUNS))


def compare(folder: Path, lines: int) -> str:
    source, ours, theirs = folder / "big.asm", folder / "ours.bin", folder / "theirs.bin"
    source.write_text(program(lines))
    command = median_seconds(lambda: subprocess.run([LAB, "asm", source, "-o", ours], check=True))
    alone = median_seconds(partial(assemble, source))
    report = f"{lines:,} lines: lab asm {command:.3f} s ({alone:.3f} s without start-up)"
    if not shutil.which("lwasm"):
        return f"{report}, {command / (lines / 10_000):.2f} of the budget of 1 s for each 10,000"
    peer = median_seconds(lambda: subprocess.run(["lwasm", "-9", "--decb", "-o", theirs, source], check=True))
    if ours.read_bytes() != theirs.read_bytes():
        raise SystemExit("The two binaries differ, so their times cannot be compared.")
    return f"{report}; lwasm {peer:.3f} s, which is {peer / command:.2f} times as long"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for lines in (10_000, 20_000):
            print(compare(Path(folder), lines))


if __name__ == "__main__":
    main()
