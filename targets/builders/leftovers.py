"""What an earlier build left in a project. It was made by another compiler, or for another machine."""

import os
import re
from pathlib import Path

from retrobench.harness.model.job import Job
from retrobench.targets.builders.project import Project, text_of

OBJECTS = {".o", ".lo"}
PRECOMPILED = {".gch", ".pch"}
SOURCES = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".S", ".s", ".asm", ".y", ".l"}
SETTINGS = {"CMakeCache.txt", "config.cache"}  # each holds an earlier compiler's answers
BUILD_FOLDER_MARKS = {"CMakeCache.txt", "meson-private"}
FROM_CMAKE = "# CMAKE generated file"
BITCODE = b"BC\xc0\xde"
COMPILED = (BITCODE, b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"<bigaf>\n", b"\x01\xdf", b"LWAR")
SOURCE_INSIDE = re.compile(rb"(?<![\w.+-])([\w.+-]{1,200})\.(?:[cCsSo]|cc|cpp|cxx)[\0/]")
FUNCTION = re.compile(r"(?m)^(?!static\b)(?:\w[\w \t*&:]*[ \t*&:])?(\w+)\s*\([^;{}]{0,500}\)\s*\{")


def leftovers(project: Project, job: Job) -> set[Path]:
    """What surely is: the program, build folders, and objects that are named after a source here."""
    stems = {path.stem for path in project.files if path.suffix in SOURCES - {".asm"}}  # the toolchain's
    built_in = _build_folders(project)
    found = {path for path in [*project.files, *project.folders] if built_in.intersection(path.parents)}
    if any("mkdir" in command for command in job.variant.build):  # which fails if the folder is there
        found |= built_in
    for path in project.files:
        is_object = path.suffix in OBJECTS and path.name.partition(".")[0] in stems
        if is_object or path.suffix in PRECOMPILED or path.name in SETTINGS or "CMakeFiles" in path.parts:
            found.add(path)
        elif path.name == "Makefile" and text_of(path).startswith(FROM_CMAKE):
            found.add(path)  # it names the user's own folder in full, and would write there
    found -= named_in_libs(project, job)
    binary = project.home / str(job.variant.binary)
    found |= {binary.parent.resolve() / binary.name, binary.resolve()}
    return found | {link for link, destination in project.links.items() if destination in found}


def _build_folders(project: Project) -> set[Path]:
    """Where CMake or Meson built, unless that is among the sources."""
    built_in = {path.parent for path in [*project.files, *project.folders] if path.name in BUILD_FOLDER_MARKS}
    built_in -= {path.parent for path in project.files if path.name == "CMakeLists.txt"}
    return built_in - {project.home, *project.home.parents}


def is_compiled(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith(COMPILED)


def is_made_from(path: Path, project: Project) -> bool:
    """Is it code that was compiled from a source here? Stripping leaves only a library's function names."""
    if not is_compiled(path):
        return False
    code = path.read_bytes()
    sources = [each for each in project.files if each.suffix in SOURCES]
    stems = {each.stem for each in sources}
    names = map(os.fsdecode, SOURCE_INSIDE.findall(code))
    if any(name in stems or Path(name).stem in stems for name in names):  # CMake makes work.c.o
        return True
    if code.startswith(BITCODE):  # its strings run together
        return any(os.fsencode(each.name) in code for each in sources)
    if ".so" not in path.suffixes:
        return False
    symbols = _symbols_in(code)
    for source in sources:
        functions = set(FUNCTION.findall(text_of(source)))
        if "main" not in functions and len(functions & symbols) > len(functions) / 2:
            return True
    return False


def _symbols_in(code: bytes) -> set[str]:
    """With each part of a C++ name, which follows its length."""
    symbols = set(map(os.fsdecode, re.findall(rb"\0(\w+)(?=\0)", code)))
    for name in [name for name in symbols if name.startswith("_Z")]:
        symbols.update(rest[: int(size)] for size, rest in re.findall(r"(\d{1,3})(?=(\D\w*))", name))
    return symbols


def named_in_libs(project: Project, job: Job) -> set[Path]:
    """The variant wants these linked as they are."""
    return {(project.home / name).resolve() for name in job.variant.libs}
