"""What an earlier build left in a project. It was made by another compiler, or for another machine."""

import os
import re
from pathlib import Path

from retrobench.harness.model.job import Job
from retrobench.targets.builders.project import Project

OBJECTS = {".o", ".lo", ".gch", ".pch"}
SOURCES = {".c", ".cc", ".cpp", ".cxx", ".c++", ".C", ".S", ".s", ".asm", ".y", ".l"}
SETTINGS = {"CMakeCache.txt", "config.cache"}  # each holds an earlier compiler's answers
BUILD_FOLDER_MARKS = {"CMakeCache.txt", "meson-private"}
COMPILED = (b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"<bigaf>\n", b"\x01\xdf", b"LWAR")
SOURCE_INSIDE = re.compile(rb"(?<![\w.+-])([\w.+-]{1,200})\.(?:[cCsSo]|cc|cpp|cxx)[\0/]")


def leftovers(project: Project, job: Job) -> set[Path]:
    """The program, objects, and whatever was compiled from a source that is here to compile again.

    A library whose sources are not here stays.
    """
    stems = {path.stem for path in project.files if path.suffix in SOURCES}
    found = _in_build_folders(project)
    for path in project.files:
        if path.suffix in OBJECTS or path.name in SETTINGS or "CMakeFiles" in path.parts:
            found.add(path)
        elif path.suffix == ".obj":
            if b"\0" in path.read_bytes():  # else it is a mesh
                found.add(path)
        elif is_compiled(path) and _made_from(path) & stems:
            found.add(path)
    found -= {Path(os.path.normpath(project.home / name)) for name in job.variant.libs}
    binary = project.home / str(job.variant.binary)
    found |= {binary.parent.resolve() / binary.name, binary.resolve()}
    return found | {link for link, destination in project.links.items() if destination in found}


def _in_build_folders(project: Project) -> set[Path]:
    """All that is in a folder where CMake or Meson built, unless that is among the sources."""
    built_in = {path.parent for path in [*project.files, *project.folders] if path.name in BUILD_FOLDER_MARKS}
    built_in -= {path.parent for path in project.files if path.name == "CMakeLists.txt"}
    built_in -= {project.home, *project.home.parents}
    return {path for path in [*project.files, *project.folders] if built_in.intersection(path.parents)}


def is_compiled(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(8).startswith(COMPILED)


def _made_from(path: Path) -> set[str]:
    """The stems of the sources and objects that a library or a program names inside itself."""
    names = map(os.fsdecode, SOURCE_INSIDE.findall(path.read_bytes()))
    return {stem for name in names for stem in (name, Path(name).stem)}  # CMake makes work.c.o
