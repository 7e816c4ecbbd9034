"""Compiling one unit. This is the only step that is cached: preprocessing and linking happen every time."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from subprocess import CompletedProcess

from retrobench.harness.errors import BuildFailed
from retrobench.harness.system.cache import cached, digest
from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.unix.builders import words
from retrobench.targets.unix.builders.units import Preprocessed, Unit

# With these, compiling reads or writes files that the preprocessor knows nothing of.
MORE_FILES = re.compile(
    r"-f(auto-)?profile|-fbranch-prob|-ftest-cov|-flto|-fmodules|-fplugin|-load|-gsplit|-split-dwarf|-include-pch"
)
ASSEMBLER_READS = re.compile(rb"incbin|\.include", re.IGNORECASE)


class ObjectCompiler:
    """Serves one build. Unless `caching`, it always compiles."""

    def __init__(self, folder: BuildFolder, caching: bool) -> None:
        self._folder = folder
        self._caching = caching
        self._plans: dict[tuple[str, ...], str | None] = {}

    def compile(self, each: Preprocessed, product: str) -> None:
        plan = self._plan_for(each.unit) if self._caching and _is_all_in_the_text(each) else None
        if plan is None:  # it may read more than the preprocessor did
            self._compile(each.unit, product, self._folder.run_traced)
            return
        sources = self._content_of(each)  # the text lacks their columns, which -g records

        def fill(entry: Path) -> None:
            self._compile(each.unit, product, self._folder.run)
            if self._content_of(each) != sources:
                raise BuildFailed(f"{each.unit.source} or a header changed during the build. Run it again.")
            shutil.copyfile(self._folder.absolute(product), entry / "object")

        entry = cached([plan, each.unit.source, each.text, sources], fill)
        shutil.copyfile(entry / "object", self._folder.absolute(product))

    def _compile(self, unit: Unit, product: str, run: Callable[[list[str]], CompletedProcess[bytes]]) -> None:
        argv = [
            unit.compiler,
            *words.for_compiling(unit.flags, unit.source),
            "-c",
            "-o",
            product,
            unit.source,
        ]
        require_success(run(argv), shlex.join(argv))

    def _content_of(self, each: Preprocessed) -> str:
        return digest(self._folder.read(name) or b"" for name in each.files)

    def _plan_for(self, unit: Unit) -> str | None:
        """The commands that the compiler would run, with a stamp of each file in them; None if unsure."""
        argv = (unit.compiler, *words.for_compiling(unit.flags, unit.source))
        if argv not in self._plans:
            self._plans[argv] = self._ask_for_plan(argv, "c++" if words.is_cxx(unit.source) else "c")
        return self._plans[argv]

    def _ask_for_plan(self, argv: tuple[str, ...], language: str) -> str | None:
        with Path(argv[0]).open("rb") as file:
            if file.read(4) != b"\x7fELF":  # a script could do anything
                return None
        asked = self._folder.run([*argv, "-###", "-pipe", "-c", "-o", "unit.o", "-x", language, os.devnull])
        lines = os.fsdecode(asked.stderr).splitlines()
        commands = [line for line in lines if line.startswith(" ") and "(in-process)" not in line]
        if asked.returncode or not commands or MORE_FILES.search(" ".join(commands)):
            return None
        names = [argv[0]]
        for command in commands:
            program, *arguments = shlex.split(command)
            names += [shutil.which(program) or program, *(word.rpartition("=")[2] for word in arguments)]
        return "\n".join([*lines, *self._stamps(names)])

    def _stamps(self, names: Iterable[str]) -> Iterable[str]:
        for name in names:
            path = self._folder.original(name)
            if path:
                status = path.stat()
                yield f"{path} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _is_all_in_the_text(each: Preprocessed) -> bool:
    """Is the preprocessed text all that the compiler and the assembler will read?"""
    joined = re.sub(rb'"\s*"', b"", each.text)
    return words.is_c(each.unit.source) and not ASSEMBLER_READS.search(joined)
