"""Refusing options in `make` or `build` that get to the compiler, but never for the code that they concern.

A rule may leave out $(CFLAGS), or a later step may build the program again without them.
"""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.targets.builders.settings import commands_of
from retrobench.targets.unix.builders.libraries import LinkedBinary
from retrobench.targets.unix.builders.units import Unit

OPTION = re.compile(r"""(?<![^\s='"])-[DOfm][^\s'";&|]+""")
IDLE_OPTION = "-w"  # takes their place, so that no setting is left empty


def refuse_stray_options(
    job: Job, program: LinkedBinary, units: Sequence[Unit], build: Callable[[Job], LinkedBinary]
) -> None:
    """They are lost if the program is the same without them, and another with them for every source.

    `units` are the program's own. An option for a generator need not reach those.
    """
    variant = job.variant
    typed = OPTION.findall(" ".join(commands_of(variant)))
    stray = [word for word in dict.fromkeys(typed) if len({word in unit.flags for unit in units}) > 1]
    if not stray:
        return

    def without(word: str) -> str:
        return OPTION.sub(lambda option: IDLE_OPTION if option[0] in stray else option[0], word)

    def is_same_with(**keys: object) -> bool:
        other = build(replace(job, variant=variant.model_copy(update=keys), is_a_probe=True))
        return (other.data, other.libraries) == (program.data, program.libraries)

    is_lost = False
    with contextlib.suppress(BuildFailed):  # then it needs them, or needs them kept from some source
        is_lost = is_same_with(
            make=variant.make and list(map(without, variant.make)), build=list(map(without, variant.build))
        ) and not is_same_with(flags=[*variant.flags, *stray])
    if is_lost:
        options = " ".join(stray)
        source = next(unit.source for unit in units if stray[0] not in unit.flags)
        raise BuildFailed(
            f"{variant.binary} is the same without {options}, since the build also compiles {source} with "
            f"no {stray[0]}. Put {options} in the variant's flags."
        )
