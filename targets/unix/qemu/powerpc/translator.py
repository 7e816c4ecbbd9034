"""Translating a run's busiest blocks to x86-64, which runs them several times as fast as the interpreter.

The host's assembler is called once the interpreter has spent about as long on those blocks as that will
take. On another kind of host, or if it fails, they are still interpreted.
"""

import os
from collections.abc import Sequence

from .blocks import DecodedBlock
from .constants import ASKS, NEVER, STARTS_TIMING, STOPS_TIMING
from .machine import PowerMachine

CHECK_EVERY = 2_000_000  # interpreted instructions
BUSY = 1_000  # runs of a block, below which it is left out
# The cost of translating, as the number of instructions that could be interpreted in the time.
STARTING_COST, INSTRUCTION_COST = 4_000_000, 4_000


class Translator:
    def __init__(self, machine: PowerMachine, compiler: Sequence[str], folder: str, when: str) -> None:
        """`compiler` is a command. `when` is "when it pays" or, for the tests, "soon" or "never"."""
        self._machine, self._compiler, self._folder = machine, compiler, folder
        self._eager = when == "soon"
        self._made = 0
        self.interval = 30_000 if self._eager else CHECK_EVERY
        if os.uname().machine != "x86_64" or not compiler or when == "never":
            self.interval = NEVER

    def consider(self) -> None:
        busy, spent = [], 0
        for block in self._machine.blocks.in_use.values():
            runs, translated = self._machine.core.runs_of(block.handle)
            if (runs >= BUSY or self._eager) and not block.traits & (ASKS | STARTS_TIMING | STOPS_TIMING):
                busy.append(block)
                spent += 0 if translated else runs * block.count
        cost = 0 if self._eager else STARTING_COST + INSTRUCTION_COST * sum(block.count for block in busy)
        if spent > cost:
            self._translate(busy)

    def _translate(self, blocks: Sequence[DecodedBlock]) -> None:
        import ctypes
        import subprocess

        self._made += 1
        path = f"{self._folder}/translated-{self._made}.so"
        argv = [*self._compiler, "-shared", "-nostdlib", "-x", "assembler", "-", "-o", path]
        try:
            subprocess.run(
                argv, input=self._source(blocks), cwd=self._folder, capture_output=True, check=True
            )
            library = ctypes.CDLL(path)
        except (OSError, subprocess.CalledProcessError) as error:
            if self._eager:
                raise RuntimeError(getattr(error, "stderr", error)) from None
            self.interval = NEVER
            return
        entries = (ctypes.c_size_t * len(blocks)).in_dll(library, "entries")
        run = ctypes.cast(library.run, ctypes.c_void_p).value
        self._machine.core.set_translation(run, [block.handle for block in blocks], list(entries))

    def _source(self, blocks: Sequence[DecodedBlock]) -> bytes:
        from . import x86_64

        with open(x86_64.__file__.removesuffix(".py") + ".s") as shared, open("/proc/cpuinfo") as about:
            writer = x86_64.AssemblyWriter(
                blocks, self._machine.core.layout(), can_fuse=" fma " in about.read(4096)
            )
            return "".join(f"{line}\n" for line in writer.lines(shared.read())).encode()
