"""Building a DECB binary from 6809 sources, with the built-in assembler or lwasm."""

import inspect
import os
import pickle
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.builder import Binary
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.harness.system import cache, process
from retrobench.harness.system.files import read_bytes
from retrobench.targets import m6809
from retrobench.targets.m6809 import decb

LWASM_TIMEOUT = 120
SOURCE_SUFFIXES = {".asm", ".s", ".a09", ".s09", ".as9", ".a", ".6809"}
Built = tuple[Binary, Sequence[Path]]  # with the files that it was made from


def missing(toolchain: Toolchain) -> str | None:
    if toolchain.cc and not shutil.which(toolchain.cc):
        return f"{toolchain.cc} is not installed. Get it from lwtools.ca, or use the toolchain builtin."
    return None


class Assembler:
    """Builds with the toolchain's lwasm or, if it names no cc, with the built-in assembler."""

    def __init__(self, toolchain: Toolchain) -> None:
        self.toolchain = toolchain

    def accepts(self, variant: Variant) -> bool:
        return bool(variant.sources) and all(map(is_assembly, variant.sources))

    def build(self, job: Job) -> Binary:
        try:
            return _cached(job, self.toolchain)
        except UsageError as error:
            raise BuildFailed(str(error)) from None


def is_assembly(name: str) -> bool:
    return Path(name).suffix.lower() in SOURCE_SUFFIXES


def _cached(job: Job, toolchain: Toolchain) -> Binary:
    """Only assembling shows which files are included, so an entry lists them. When they have changed,
    their new content extends the key, and leads to the next entry."""

    def fill(folder: Path) -> None:
        binary, files = _lwasm(toolchain.cc, job, toolchain) if toolchain.cc else _builtin(job)
        (folder / "built").write_bytes(pickle.dumps((binary, files, _content(files))))

    tools = [Path(__file__), Path(inspect.getfile(Binary))]
    if toolchain.cc:
        tools.append(Path(shutil.which(toolchain.cc) or toolchain.cc))
    key = [
        repr((replace(job, folder=job.folder.absolute()), toolchain)),
        _content(tools),
        cache.code_of(m6809),
    ]
    while True:
        entry: tuple[Binary, Sequence[Path], str] = pickle.loads(
            (cache.cached(key, fill) / "built").read_bytes()
        )
        binary, files, content = entry
        key.append(_content(files))
        if key[-1] == content:
            return binary


def _content(files: Iterable[Path]) -> str:
    return cache.digest(file.read_bytes() if file.is_file() else "gone" for file in files)


def _builtin(job: Job) -> Built:
    from retrobench.targets.m6809.assembler import assemble  # a cached program starts sooner without it

    main = job.folder / job.variant.sources[0]
    assembly = assemble(main, defines=job.defines, generated=job.generated, include_dirs=[job.folder])
    binary = Binary(
        data=decb.dump(assembly.image),
        compiler_version=f"retrobench {version('retrobench')}",
        flags="builtin",
        symbols=dict(assembly.symbols),
        labels={address: name for name, address in reversed(list(assembly.labels.items()))},
        lines={
            line.address: f"{Path(line.file).name}:{line.number}  {' '.join(line.text.split())}"
            for line in assembly.lines
            if line.data
        },
    )
    return binary, [file.absolute() for file in assembly.files]


def _lwasm(cc: str, job: Job, toolchain: Toolchain) -> Built:
    def lwasm(*arguments: str) -> str:
        try:
            done = process.run([cc, *arguments], cwd=job.folder, timeout=LWASM_TIMEOUT)
        except (OSError, subprocess.TimeoutExpired) as error:
            raise BuildFailed(f"{cc} did not run to its end: {error}. Try it by hand.") from None
        if done.returncode:
            log = done.stderr.decode(errors="replace")
            raise BuildFailed("\n".join(log.strip().splitlines()[:3]) or f"{cc} failed.", log=log)
        return os.fsdecode(done.stdout)

    flags = ["--6809", "--decb", *toolchain.flags, *job.variant.flags]
    with tempfile.TemporaryDirectory() as scratch:
        for name, data in job.generated.items():
            Path(scratch, name).write_bytes(data)
        defines = [f"--define={name}={value}" for name, value in job.defines.items()]
        arguments = [*flags, *defines, f"-I{scratch}", "-I.", "--", job.variant.sources[0]]
        binary, dump = Path(scratch, "lwasm.output"), Path(scratch, "lwasm.symbols")
        lwasm(f"--output={binary}", f"--symbol-dump={dump}", *arguments)
        read = [job.folder.absolute() / name for name in lwasm("--depend", *arguments).splitlines()]
        data = read_bytes(binary)
        rows = (line.split() for line in dump.read_text(errors="replace").splitlines())
        symbols = {row[0]: int(row[2][1:], 16) for row in rows if row[2:] and row[2].startswith("$")}
    loaded = [range(address, address + len(part)) for address, part in decb.parse(data).segments]
    built = Binary(
        data=data,
        compiler_version=lwasm("--version").strip(),
        flags=shlex.join([Path(cc).name, *flags]),
        symbols=symbols,
        labels={value: name for name, value in symbols.items() if any(value in each for each in loaded)},
    )
    return built, [file for file in read if not file.is_relative_to(scratch)]
