"""QEMU itself: starting it, and counting a program's instructions under it."""

import contextlib
import logging
import os
import re
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from retrobench.harness.errors import Crashed, Unreachable
from retrobench.harness.model.job import Request, Sample
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.system import process
from retrobench.harness.system.files import expand_home
from retrobench.targets.unix.program import UnixProgram
from retrobench.targets.unix.qemu import counter, mffs
from retrobench.targets.unix.qemu.counter import NoPlugin, Uncountable
from retrobench.targets.unix.qemu.settings import STACK, QemuSettings
from retrobench.targets.unix.qemu.trace import LOG_ITEMS, SLOWDOWN, Trace, following

log = logging.getLogger(__name__)

PYTHON = [sys.executable, "-I", "-S"]
STEADY = Path(__file__).with_name("steady.py")

EmulatedRun = Callable[[UnixProgram, Request, Sequence[str]], Sample]  # runs a program under a command


class Qemu:
    def __init__(self, name: str, settings: QemuSettings, answer: EmulatedRun) -> None:
        self.name, self.settings, self._answer = name, settings, answer

    def uncounted(self, libraries: str) -> list[str]:
        """The words that go before a program to run it in real time."""
        return self._guarded(self._command(libraries))

    def watched(self, libraries: str) -> list[str]:
        """The same, logging the files that it uses."""
        return self._guarded([*PYTHON, str(STEADY), "", *self._command(libraries)])

    def counted(self, program: UnixProgram, request: Request) -> tuple[Sample, Counter[str]]:
        """Under QEMU itself, which gives instructions alone."""
        sample, counts, steady = self._count_once(program, request)
        if not steady and self._count_once(program, request)[1] != counts:
            raise Uncountable(
                "the program's count differs from run to run, and its clock cannot be fixed here."
            )
        return replace(sample, instructions=counts.total(), emulator=_version(self.path())), counts

    def _count_once(self, program: UnixProgram, request: Request) -> tuple[Sample, Counter[str], bool]:
        """The last result says whether the clock, the pid and random bytes could be made up."""
        qemu = self._command(self.libraries(program))
        with scratch() as folder:
            steady, logged = [*PYTHON, str(STEADY), str(folder), *qemu], folder / "log"
            try:
                plugin = counter.as_option(counter.plugin_for(self.path())) + ",whole=on" * program.plain
                # QEMU reads symbols only when it logs.
                options = ["-plugin", plugin, "-d", "plugin", "-D", str(logged)]
                sample = self._answer(program, request, self._guarded([*steady, *options]))
                text = logged.read_text(errors="replace")
            except NoPlugin as reason:
                sample, text = self._from_log(program, request, steady, logged)
                sample = replace(sample, notes=[f"counted from QEMU's log, which is slow, because {reason}"])
            except Crashed:  # a run in real time has the last word
                raise Uncountable("the program fails when its clock and pid are made up.") from None
            if (folder / "interrupted").exists():
                raise Uncountable("a timer interrupts the program, at another point in each run.")
            return sample, counter.read_counts(text), not (folder / "untraced").exists()

    def _from_log(
        self, program: UnixProgram, request: Request, command: Sequence[str], pipe: Path
    ) -> tuple[Sample, str]:
        start = time.monotonic()
        # At full speed first, so that a hang is stopped on time.
        self._answer(program, request, self._guarded(command))
        if time.monotonic() - start > 1:
            log.warning("%s: counting without the plugin, which may take minutes or hours.", self.name)
        trace, patient = Trace(whole=program.plain), replace(request, timeout=request.timeout * SLOWDOWN)
        with following(pipe, trace):
            sample = self._answer(
                program, patient, self._guarded([*command, "-d", LOG_ITEMS, "-D", str(pipe)])
            )
        return sample, trace.log()

    def path(self) -> str:
        path = shutil.which(expand_home(self.settings.qemu))
        if not path:
            raise Unreachable(
                f"{self.settings.qemu} is not installed. Get it with: sudo apt install qemu-user"
            )
        return str(Path(path).absolute())

    def _command(self, libraries: str) -> list[str]:
        """-s and -seed put the stack and its random bytes in the same state in every run."""
        cpu = ["-cpu", self.settings.cpu] if self.settings.cpu else []
        root = ["-L", libraries] if libraries else []
        return [self.path(), *cpu, "-s", STACK, "-seed", "1", *root, *self.settings.qemu_args]

    def _guarded(self, command: Sequence[str]) -> list[str]:
        """Takes all of QEMU's command but the program."""
        faulty = mffs.FAULTY.match(_version(self.path()))
        return [*PYTHON, mffs.__file__, str(len(command)), *command] if faulty else list(command)

    def libraries(self, program: UnixProgram) -> str:
        """The folder that stands for / when a program that is not static looks for its libraries."""
        named = self.settings.values_of("-L")
        if named:
            return named[-1]
        loader = re.search(rb"(/lib\w*/ld[\w.-]*)\0", program.binary[:4096])
        if not loader:
            return ""
        return os.environ.get("QEMU_LD_PREFIX") or _toolchain_root(program.toolchain, os.fsdecode(loader[1]))


def _toolchain_root(toolchain: Toolchain, loader: str) -> str:
    """A cross-compiler knows where its own C library's loader is."""
    cc = shutil.which(expand_home(toolchain.cc or ""))
    if not cc:
        return ""
    asked = process.run([cc, *toolchain.flags, f"-print-file-name={Path(loader).name}"], timeout=60)
    found = Path(os.fsdecode(asked.stdout.strip()))
    return str(found.parent.resolve().parent) if found.is_absolute() else ""


@cache
def _version(qemu: str) -> str:
    """Such as "qemu-arm 7.2.22"."""
    found = re.match(rb"(\S+) version (\S+)", process.run([qemu, "--version"], timeout=60).stdout)
    return os.fsdecode(b" ".join(found.groups())) if found else Path(qemu).name


@contextlib.contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="retrobench-") as name:
        yield Path(name).resolve()
