"""The counting plugin: building one that a given QEMU loads, and reading what it logs."""

import contextlib
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.unix.builders.c import CBuilder
from retrobench.targets.unix.workspace import LocalWorkspace, words_of

SOURCES = Path(__file__).with_name("plugin")
FLAGS = ["-O2", "-std=gnu11", "-shared", "-fPIC", "-fvisibility=hidden", "-pthread"]
API_VERSIONS = (1, 2)  # QEMU 7.2 to 8.2 load nothing above 1, and 9 and 10 nothing below 2


class NoPlugin(Exception):
    """Why the plugin cannot be used, and the remedy."""


class NoCount(Exception):
    """The run stands, with its answer, but this is why it has no figures."""


@dataclass(frozen=True)
class Counts:
    """By function."""

    instructions: Counter[str]
    cycles: Counter[str]

    def times(self, repeats: int) -> "Counts":
        """A plain program starts afresh in each pass, so one run stands for them all."""
        return Counts(
            *(
                Counter({name: n * repeats for name, n in each.items()})
                for each in (self.instructions, self.cycles)
            )
        )


@cache
def plugin_for(qemu: str) -> bytes:
    """The shared object, compiled here or taken from the cache."""
    if not (cc := next(filter(shutil.which, ("cc", "gcc", "clang")), None)):
        raise NoPlugin("the counting plugin needs a C compiler here. Get one with: sudo apt install gcc")
    variant = Variant(sources=sorted(path.name for path in SOURCES.glob("*.c")))
    for version in API_VERSIONS:
        try:
            builder = CBuilder(Toolchain(name="plugin", cc=cc, flags=FLAGS))
            plugin = builder.build(Job(SOURCES, variant, {"API_VERSION": version})).data
        except BuildFailed as error:
            raise NoPlugin(f"{cc} cannot build the counting plugin: {error}") from None
        if (answer := _try_loading(qemu, plugin)) == "hello":
            return plugin
    refusal = answer.partition("\n")[0]
    raise NoPlugin(
        f"{qemu} does not load the plugin ({refusal}). "
        "Build QEMU 7.2 to 10 with --enable-plugins and without --static, and set the target's qemu to it."
    )


def _try_loading(qemu: str, plugin: bytes) -> str:
    with contextlib.closing(LocalWorkspace()) as workspace:
        workspace.put(".", {"count.so": plugin})
        return words_of(workspace.run([qemu, "-plugin", "./count.so,probe=on", "count.so"], ".", 60))


def read_counts(log: str) -> Counts:
    if not log.endswith("end\n"):
        raise NoCount("the program started threads or other programs, and those cannot be counted exactly.")
    counts = Counts(Counter(), Counter())
    for instructions, cycles, function in re.findall(r"^block (\d+) (\d+) (.*)$", log, re.MULTILINE):
        counts.instructions[function or "(no symbol)"] += int(instructions)
        counts.cycles[function or "(no symbol)"] += int(cycles)
    if not counts.instructions:
        raise NoCount("the timed part is found by its symbol, and the program has none. Build it without -s.")
    return counts
