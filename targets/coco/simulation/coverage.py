"""Which lines and branches of the sources have run."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.system import cache
from retrobench.targets.coco.program import CocoProgram
from retrobench.targets.coco.simulation.profile import Tally

RAN, TAKEN, NOT_TAKEN, BRANCH = 1, 2, 4, 8
CONDITIONAL = range(0x22, 0x30)  # opcodes, on the first page or the second


class Coverage:
    """A macro's line counts as run if any use of it ran."""

    def __init__(self) -> None:
        self._files: dict[Path, dict[int, int]] = defaultdict(dict)  # the bits above, by line
        self._known: set[str] = set()

    def add(self, program: CocoProgram, tally: Tally) -> None:
        if program.sha256 not in self._known:
            self._known.add(program.sha256)
            self._add_lines(program)
        for (_, at), (_, runs, taken) in tally.spent.items():
            if runs and at in program.instructions:
                self._note(program, at, RAN | (TAKEN if taken else 0) | (NOT_TAKEN if taken < runs else 0))

    def _add_lines(self, program: CocoProgram) -> None:
        memory = program.memory()
        for at in program.instructions:
            code = memory[at + 1] if memory[at] == 0x10 else memory[at]
            self._note(program, at, BRANCH if code in CONDITIONAL else 0)

    def _note(self, program: CocoProgram, at: int, bits: int) -> None:
        file, line = program.instructions[at]
        self._files[file][line] = self._files[file].get(line, 0) | bits

    def report(self) -> Sequence[str]:
        report = []
        for file, lines in sorted(self._files.items()):
            missed = [line for line in sorted(lines) if not lines[line] & RAN]
            branches = {line: bits for line, bits in sorted(lines.items()) if bits & BRANCH}
            ways = sum((bits & (TAKEN | NOT_TAKEN)).bit_count() for bits in branches.values())
            name = file.name if file.is_relative_to(cache.root()) else os.path.relpath(file)
            report.append(
                f"{name}: {len(lines) - len(missed)} of {len(lines)} lines, "
                f"{ways} of {2 * len(branches)} branch ways"
            )
            lists = {
                "not run": _runs(missed, sorted(lines)),
                "never branched": [
                    str(line) for line, bits in branches.items() if bits & 7 == RAN | NOT_TAKEN
                ],
                "always branched": [str(line) for line, bits in branches.items() if bits & 7 == RAN | TAKEN],
            }
            report += [f"  {title}: {', '.join(each)}" for title, each in lists.items() if each]
        return report or ["No program with source lines was run. Build with the toolchain builtin."]


def _runs(missed: Sequence[int], lines: Sequence[int]) -> list[str]:
    """Such as 3-7, where no line between them ran."""
    before = dict(zip(lines[1:], lines, strict=False))
    runs: list[list[int]] = []
    for line in missed:
        if runs and runs[-1][1] == before.get(line):
            runs[-1][1] = line
        else:
            runs.append([line, line])
    return [str(first) if first == last else f"{first}-{last}" for first, last in runs]
