"""Building a variant's `sources`: C, C++ and assembly files."""

import os
import re
import shlex
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TypeVar

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.job import Job
from retrobench.harness.model.variant import Variant
from retrobench.targets.builders.failures import require_success
from retrobench.targets.builders.folder import BuildFolder
from retrobench.targets.builders.macros import refuse_unknown_macros
from retrobench.targets.unix.builders import words
from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.builders.defines import is_idle, unused_defines
from retrobench.targets.unix.builders.environment import settings_in_force
from retrobench.targets.unix.builders.hidden_libraries import refuse_hidden_libraries
from retrobench.targets.unix.builders.libraries import LinkedBinary, linked_inputs, shared_libraries
from retrobench.targets.unix.builders.objects import ObjectCompiler
from retrobench.targets.unix.builders.stand_ins import MAP_OPTIONS, MAPS
from retrobench.targets.unix.builders.toolchain import CToolchain
from retrobench.targets.unix.builders.units import Preprocessed, Unit, preprocessed

A = TypeVar("A")
B = TypeVar("B")

RUNTIME = Path(__file__).parent.with_name("runtime")
OWN = ".retrobench"  # the folder, beside the sources, of the files that the lab adds
FOR_A_BENCHMARK, FOR_A_MEASURED_ONE = "for_a_benchmark.c", "for_a_measured_benchmark.c"
FROM_BENCH_H = b"bench_input_left"
# A .gch or .pch, however old, stands in for its header, but only for the first that a source includes.
NO_PRECOMPILED = ["-include", os.devnull]
MAY_READ_MORE = re.compile(r"@|-Wl,|-Xlinker|-T|-B|--?specs")  # than the files that a link names
HEADERS = {".h", ".hh", ".hpp", ".hxx"}


class SourceBuilder:
    def __init__(self, toolchain: CToolchain, is_measured: bool = False) -> None:
        self.toolchain = toolchain
        self._runtime = FOR_A_MEASURED_ONE if is_measured else FOR_A_BENCHMARK

    def accepts(self, variant: Variant) -> bool:
        if any(map(words.is_c, variant.sources)):
            return True
        # Assembly alone could be for any processor, so the variant must say where it runs.
        return any(map(words.is_source, variant.sources)) and bool(variant.cpu or variant.targets)

    def build(self, job: Job) -> LinkedBinary:
        names = [_name_for_compiler(name, job) for name in job.variant.sources]
        runtime = {f"{OWN}/{path.name}": path.read_bytes() for path in sorted(RUNTIME.glob("*.[ch]"))}
        with self.toolchain.folder_for(replace(job, generated={**job.generated, **runtime})) as folder:
            return self._build_in(folder, job, names)

    def _build_in(self, folder: BuildFolder, job: Job, names: Sequence[str]) -> LinkedBinary:
        tools = self.toolchain
        flags, libs = tools.flags_for(job, folder), tools.libs_for(job)
        sources = [name for name in [*names, *words.files_in([*flags, *libs])] if words.is_source(name)]
        compilers = [tools.identify(tools.compiler_for(name), folder) for name in sources]
        no_precompiled = NO_PRECOMPILED if all(each.is_like_gcc for each in compilers) else []
        _refuse_unread_profile(flags, compilers)

        def read(source: str) -> Preprocessed:
            searching = [*no_precompiled, *flags, f"-I{OWN}", *libs]
            return preprocessed(Unit(tools.compiler_for(source), searching, source), folder)

        try:
            units = self._for_each(read, sources)
        except BuildFailed:  # not from the first, or a header here would hide the system's of that name
            flags.append("-I.")
            units = self._for_each(read, sources)
        unused = unused_defines(job, units, folder, tools.macros())
        inputs = {path for each in units for path in each.inputs}
        refuse_unknown_macros(job.variant, inputs, lambda name: is_idle(name, units, folder))
        uses_runtime = job.folder != RUNTIME and any(FROM_BENCH_H in each.text for each in units)
        if uses_runtime:
            names = [*names, f"{OWN}/{self._runtime}"]
            units.append(read(names[-1]))
        elif "-lm" not in libs:
            libs.append("-lm")

        caching = tools.is_here and all(each.dialect in ("gcc", "clang") for each in compilers)
        compiler = ObjectCompiler(folder, caching)
        objects = {each.unit.source: f"{OWN}/{number}.o" for number, each in enumerate(units)}
        self._for_each(lambda each: compiler.compile(each, objects[each.unit.source]), units)

        linker = tools.cxx if any(map(words.is_cxx, sources)) else tools.cc
        linked = [name for name in names if PurePath(name).suffix not in HEADERS]
        link = [objects.get(word, word) for word in words.for_linking([*flags, *linked, *libs])]
        program = _link(folder, linker, link)
        _refuse_hidden_libraries(job, linker, link, folder)
        inputs |= {*linked_inputs(("", link), folder), *(folder.files_read() if tools.is_here else ())}
        kept = [PurePath(name).name for name in job.variant.sources if words.LINKED_FILE.fullmatch(name)]
        linking = f" (with ready-built {' '.join(kept)})" if kept else ""
        return LinkedBinary(
            program,
            ", ".join(dict.fromkeys(each.version for each in compilers)),
            shlex.join([*settings_in_force(folder), PurePath(linker).name, *flags, *libs]) + linking,
            uses_runtime=uses_runtime,
            inputs=sorted(inputs),
            unused_defines=unused,
            own_texts=[each.own_text for each in units],
            libraries=shared_libraries(program, job, [("", link)], folder),
        )

    def _for_each(self, step: Callable[[A], B], items: Sequence[A]) -> list[B]:
        """On every core of this machine. A target takes one command at a time."""
        if not self.toolchain.is_here:
            return [step(item) for item in items]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return list(pool.map(step, items))


def build_launcher(toolchain: CToolchain) -> bytes:
    return SourceBuilder(toolchain).build(Job(RUNTIME, Variant(sources=["launcher.c"]))).data


def _refuse_unread_profile(flags: Sequence[str], compilers: Sequence[Compiler]) -> None:
    """GCC looks for it by the name of the object, which here is the lab's choice, and goes on without it."""
    for flag in flags if any(each.dialect == "gcc" for each in compilers) else []:
        if flag.startswith(("-fprofile-use", "-fbranch-probabilities")) and not flag.endswith(".gcda"):
            raise BuildFailed(
                f"with `sources`, {flag} would find no profile. Name it, as in -fprofile-use=main.gcda, "
                "or give the variant `build` commands."
            )


def _link(folder: BuildFolder, linker: str, link: Sequence[str]) -> bytes:
    quiet = ["-Qunused-arguments"] if "clang" in PurePath(linker).name else []  # or -Werror fails on -std=
    argv = [linker, *quiet, "-o", f"{OWN}/program", *link]
    run = folder.run_traced if any(map(MAY_READ_MORE.match, link)) else folder.run
    log = require_success(run(argv), shlex.join(argv))
    program = folder.read(f"{OWN}/program")
    if not program:
        raise BuildFailed("the compiler ended well but made no program. Check the flags.", log=log)
    return program


def _refuse_hidden_libraries(job: Job, linker: str, link: Sequence[str], folder: BuildFolder) -> None:
    libs = words.libraries_in(job.variant.libs)
    if set(libs) - {"-lm"}:
        folder.put({f"{folder.own}/{MAPS}mapped": b""})
        folder.run([linker, "-o", f"{OWN}/mapped", *link, *MAP_OPTIONS, f"-Map={folder.own}/{MAPS}mapped"])
        own = [word for word in link if word not in libs]
        refuse_hidden_libraries(libs, f"{OWN}/program", ("", ["-o", "mapped", *own, *libs]), linker, folder)


def _name_for_compiler(name: str, job: Job) -> str:
    """From the benchmark's folder, and never like an option."""
    path = job.folder.resolve() / name
    if name not in job.generated and not path.is_file():
        raise BuildFailed(f"{path}: No such file. Check the file names in bench.toml.")
    if not (words.is_source(path.name) or words.LINKED_FILE.fullmatch(path.name) or path.suffix in HEADERS):
        raise BuildFailed(
            f"{name} is not C, C++, or assembly in a .s or .S file, so the lab cannot build it. "
            "Give the variant `build` commands in place of `sources`."
        )
    if Path(name).is_absolute():
        name = os.path.relpath(path.parent.resolve() / path.name, job.folder.resolve())
    return f"./{name}" if name.startswith(("-", "@")) else name
