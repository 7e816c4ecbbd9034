"""CMOC leaves out a static function that nothing calls, with whatever the lab needs from it."""

import re
from collections.abc import Sequence
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.targets.coco.builders.defines import Defines, numbers_among
from retrobench.targets.coco.builders.narrowing import Compiled, compiled
from retrobench.targets.coco.contract import ROUTINES

DROPPED = re.compile(r"static function (\w+)\(\) is not called")
QUIET = "-Wno-uncalled-static"


def defines_dropped(
    cc: str, arguments: Sequence[str], sources: Sequence[str], folder: Path, defines: Defines, said: str
) -> list[str]:
    """Those that go only into such functions. `said` is what CMOC printed for these sources."""

    def compile_all(values: Defines) -> list[Compiled]:
        loud = [each for each in arguments if each != QUIET]
        return [compiled(cc, loud, source, folder, values) for source in sources]

    if QUIET in arguments:
        said = "\n".join(line for each in compile_all(defines) for line in each.said)
    functions = DROPPED.findall(said)
    for name in functions:
        if name in ROUTINES:
            raise BuildFailed(f"{name} is static, so CMOC leaves it out of the program. Remove `static`.")
    if not functions:
        return []
    usual, dropped = [each.code for each in compile_all(defines)], []
    for name, number in numbers_among(defines).items():
        others = {key: value for key, value in defines.items() if key != name}
        trials = [others | {name: value} for value in (number ^ 1, 2 * number, number // 2)]
        trials += [others] if number == 1 else []  # for #ifdef
        if all([each.code for each in compile_all(values)] == usual for values in trials):
            dropped.append(name)
    return dropped
