"""Compiling the few modules that must be quick, with Cython, the first time that they are used.

The compiled file is named by the hash of its sources, so a stale one is never found. It is kept in
`__pycache__` beside this file or, if that cannot be written, in the lab's cache.
"""

import importlib.machinery
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TypeVar

from retrobench.harness.system import cache

HERE = Path(__file__).parent
C_FLAGS = ["-shared", "-fPIC", "-O2", "-fwrapv", "-ffp-contract=off", "-DNDEBUG", "-w"]
ALWAYS_INLINE = "-DCYTHON_INLINE=inline __attribute__((always_inline))"
LOADING = threading.Lock()
LOADED: dict[Path, ModuleType] = {}

Function = TypeVar("Function")


class CannotCompile(Exception):
    """The message says what to install."""


def inline(function: Function) -> Function:
    """Marks a function whose compiled code is copied into each caller."""
    return function


def unlikely(condition: object) -> object:
    """Marks a condition that is seldom true."""
    return condition


def compiled(
    name: str, files: Sequence[Path], also: Sequence[Path] = (), constants: Mapping[str, object] = {}
) -> Path:
    """One extension module made from `files`, joined in order so that calls between them can be inlined.

    A .pxd among them can be cimported. `also` names the other files whose constants they use.
    """
    sources = [Path(__file__), Path(__file__).with_name("cython_source.py"), *files, *also]
    key = _key(sources, constants)
    file_name = f"{name}-{key}{importlib.machinery.EXTENSION_SUFFIXES[0]}"
    beside, cached = HERE / "__pycache__" / file_name, cache.root() / "compiled" / file_name
    for path in (beside, cached):
        if path.is_file():
            return path
    from filelock import FileLock

    path = beside if os.access(beside.parent if beside.parent.exists() else HERE, os.W_OK) else cached
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with (
            FileLock(path.with_name(f"{name}.lock")),
            tempfile.TemporaryDirectory(dir=path.parent) as scratch,
        ):
            if not path.is_file():
                built = _compile(name, files, constants, Path(scratch))
                if _key(sources, constants) != key:
                    raise CannotCompile("its sources changed meanwhile. Run the command again.")
                built.rename(path)
    except OSError as error:
        raise CannotCompile(f"{error}. Set XDG_CACHE_HOME to a folder that can be written.") from None
    return path


def load(name: str, path: Path) -> ModuleType:
    """Once in a process, though two drivers' threads may ask together: Cython refuses a second time."""
    with LOADING:
        if path not in LOADED:
            spec = importlib.util.spec_from_file_location(name, path)
            assert spec and spec.loader
            module = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            LOADED[path] = module
        return LOADED[path]


def host_compiler() -> str:
    # Not $CC, which often names a cross-compiler here.
    compiler = shutil.which("cc") or shutil.which("gcc") or shutil.which("clang")
    if not compiler:
        raise CannotCompile("no C compiler is installed. Install one: apt install gcc libc6-dev")
    return compiler


def python_headers() -> Path:
    import sysconfig

    headers = Path(sysconfig.get_path("include"))
    if not (headers / "Python.h").is_file():
        raise CannotCompile(f"{headers}/Python.h is missing. Install it: apt install python3-dev")
    return headers


def _key(sources: Sequence[Path], constants: Mapping[str, object]) -> str:
    return cache.digest([repr(constants), *(file.read_bytes() for file in sources)])[:24]


def _compile(name: str, files: Sequence[Path], constants: Mapping[str, object], folder: Path) -> Path:
    """A new process joins the sources, since this one may have imported older constants from them."""
    import pickle

    compiler = host_compiler()
    headers = python_headers()
    for file in files:
        if file.suffix == ".pxd":
            shutil.copy(file, folder)
    modules = [file.absolute() for file in files if file.suffix == ".py"]
    (folder / "parts").write_bytes(pickle.dumps((modules, dict(constants))))
    steps = [
        [sys.executable, "-m", f"{__package__}.cython_source", "parts", f"{name}.py"],
        [sys.executable, "-m", "cython", "-3", f"{name}.py"],
        [compiler, *C_FLAGS, ALWAYS_INLINE, f"-I{headers}", f"{name}.c", "-o", "built.so", "-lm"],
    ]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(str(Path(each).absolute()) for each in sys.path)}
    for argv in steps:
        done = subprocess.run(argv, cwd=folder, env=env, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise CannotCompile(f"`{shlex.join(argv)}` failed:\n{done.stderr[-3000:]}")
    return folder / "built.so"
