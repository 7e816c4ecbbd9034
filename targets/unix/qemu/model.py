"""Starting the 604e model's process, and reading its report."""

import marshal
import os
import shutil
import sys
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from types import ModuleType, SimpleNamespace

from retrobench.harness.errors import Unreachable
from retrobench.harness.model.job import ArgumentTail
from retrobench.targets.compiled import CannotCompile, compiled, host_compiler, python_headers
from retrobench.targets.unix.qemu.powerpc import constants, core, kinds
from retrobench.targets.unix.qemu.settings import QemuSettings

# Raise it with any change that can alter a program's counts, so that its history starts a new level.
VERSION = 2
CANNOT_COMPILE = "the 604e model has to be compiled here, and {}"
START = "import sys; sys.path.append(sys.argv.pop(1)); from powerpc.process import main; main()"
# The tests vary these, to show that they change no count.
SHORT_CUTS = {"most_steps": constants.MOST_STEPS, "translating": "when it pays"}


@dataclass(frozen=True)
class ModelReport:
    """See `main` in powerpc/process.py. All is empty if the process was ended from outside."""

    cycles: int = 0
    instructions: int = 0
    kernel_cycles: int = 0  # a rough guess at what `cycles` leaves out
    clock_uses: int = 0
    slept: float = 0  # seconds, within the timed part
    peak_memory: int = 0
    blocks: list[tuple[int, list[int], list[tuple[int, int, int, list[int]]]]] = field(default_factory=list)
    trace: list[int] = field(default_factory=list)  # after a crash
    unserved: str = ""  # why only QEMU can run the program


def name(settings: QemuSettings) -> str:
    """Rows with another name are not compared with this one's."""
    memory = f"l2_kb={settings.l2_kb} l2_cycles={settings.l2_cycles} memory_cycles={settings.memory_cycles}"
    return f"retrobench 604e model {VERSION} ({memory})"


def missing() -> str | None:
    """What it takes to compile the model, if that is not installed."""
    try:
        host_compiler()
        python_headers()
    except CannotCompile as error:
        return CANNOT_COMPILE.format(error)
    return None


@cache
def compiled_core() -> Path:
    folder = Path(core.__file__).parent
    numbers = _numbers(constants) | {"kinds": SimpleNamespace(**_numbers(kinds))}
    files = [folder / "host.pxd", *(folder / f"{part}.py" for part in core.PARTS)]
    try:
        return compiled(core.NAME, files, constants=numbers)
    except CannotCompile as error:
        raise Unreachable(CANNOT_COMPILE.format(error)) from None


def command(
    settings: QemuSettings,
    folder: Path,
    whole: bool,
    libraries: str,
    profiling: bool,
    pace: int = 1,
    unreadable: ArgumentTail | None = None,
) -> list[str]:
    """The words that go before a program to run it on the model. Its report will be in `folder`.

    With `whole`, the whole process is counted, and not just the runtime's timed part.
    """
    orders = SHORT_CUTS | {
        "core": str(compiled_core()),
        "assembler": _assembler(),
        "memory": (settings.l2_kb, settings.l2_cycles, settings.memory_cycles),
        "hertz": max(1, round((settings.clock_mhz or 250) * 1e6)),
        "pace": pace,
        "stack_size": settings.stack_bytes,
        "environment": [each for value in settings.values_of("-E") for each in value.split(",")],
        "unreadable": tuple(unreadable or ()),
        "root": libraries,
        "whole": whole,
        "profiling": profiling,
    }
    (folder / "orders").write_bytes(marshal.dumps(orders))
    return [sys.executable, "-I", "-S", "-c", START, str(Path(__file__).parent), str(folder)]


def read_report(folder: Path) -> ModelReport:
    file = folder / "report"
    return ModelReport(**marshal.loads(file.read_bytes())) if file.exists() else ModelReport()


def _numbers(module: ModuleType) -> dict[str, object]:
    return {name: value for name, value in vars(module).items() if name.isupper()}


def _assembler() -> list[str]:
    """The model's process has the program's environment, so the compiler is given the lab's PATH."""
    try:
        return [str(shutil.which("env")), f"PATH={os.environ.get('PATH', os.defpath)}", host_compiler()]
    except CannotCompile:
        return []
