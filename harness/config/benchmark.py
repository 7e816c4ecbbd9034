"""A benchmark's folder: its bench.toml, and the Python beside it."""

import sys
import traceback
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from retrobench.harness.config import plugins
from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.plugins import BUNDLED
from retrobench.harness.config.toml import read_toml, validate
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.model.spelling import pick, suggest
from retrobench.harness.model.workload import Value
from retrobench.harness.system.cache import digest
from retrobench.harness.system.opened_files import noting_reads
from retrobench.harness.system.own_imports import OwnImports

FILE_KEYS = ("reference", "expected", "check", "input")
NOT_DATA = (".c", ".h", ".asm", ".inc", ".md")  # among a bundled benchmark's files

_IMPORTS: defaultdict[Path, OwnImports] = defaultdict(
    OwnImports
)  # by folder, for as long as its modules last


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    config: BenchFile = field(compare=False)
    base: "Benchmark | None" = field(default=None, compare=False)  # the one that it extends
    files_read: set[Path] = field(default_factory=set, compare=False)  # so far, by its Python
    alias: str = ""  # its name, where that is not its folder's

    @property
    def name(self) -> str:
        return self.alias or self.folder.name

    def file(self, name: str) -> Path:
        """Its own file of that name or, if it has none, that of the benchmark that it extends."""
        return next((each / name for each in self._folders if (each / name).exists()), self.folder / name)

    def owner_of(self, variant: str) -> "Benchmark":
        """The benchmark in whose folder a variant is built: the base, if nothing of it has been replaced."""
        if not self.base or self.base.config.variants.get(variant) != self.config.variants[variant]:
            return self
        return self if any((self.folder / name).exists() for name in self.base._build_files) else self.base

    def inherited_files(self) -> dict[str, bytes]:
        """For a build: the files of the benchmark that it extends, less those that it has itself."""
        names = self.base._build_files if self.base else []
        return {name: self.file(name).read_bytes() for name in names if not (self.folder / name).exists()}

    def default(self, key: str) -> Value:
        """A parameter's default. That of a path parameter is a file in the folder, or None."""
        value = self.config.params[key]
        if key not in self.config.path_params:
            return value
        return self.file(str(value)) if value != "" else None

    @property
    def own_files(self) -> list[Path]:
        """Its bench.toml, the files with its input and answer, and all that its Python has run or read."""
        files = [
            self.file(name)
            for name in ("bench.toml", *(getattr(self.config, key) for key in FILE_KEYS))
            if name
        ]
        for name, module in list(sys.modules.items()):
            if name.startswith(f"{self._package}.") and module.__file__:
                files.append(Path(module.__file__))
        return [*files, *self.files_read]

    @property
    def _build_files(self) -> list[str]:
        files = (file for file in self.folder.rglob("*.*") if file.suffix not in (".py", ".pyc", ".toml"))
        return sorted(str(file.relative_to(self.folder)) for file in files)

    @property
    def _folders(self) -> list[Path]:
        return [self.folder, self.base.folder] if self.base else [self.folder]

    @property
    def _package(self) -> str:
        return f"_benchmark_{digest([str(self.folder)])[:12]}"

    def module(self, file: str) -> ModuleType:
        """Import one of its Python files. The folder is a package, so they can import one another."""
        package = self._package
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(each) for each in self._folders]
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with self.own_code():
                return import_module(".".join((package, *Path(file).with_suffix("").parts)))
        finally:
            sys.dont_write_bytecode = before

    def function(self, file: str, name: str) -> Callable[..., object]:
        module = self.module(file)
        with self.own_code():
            found: Callable[..., object] = getattr(module, name)
        return found

    @contextmanager
    def own_code(self) -> Iterator[None]:
        """Report a fault in the benchmark's Python as the benchmark's, with its file and line."""
        try:
            with _IMPORTS[self.folder].in_place(), noting_reads(self.files_read, self.folder):
                yield
        except LabError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [each for each in frames if Path(each.filename).is_relative_to(self.folder)]
            where = f"{own[-1].filename}, line {own[-1].lineno}" if own else self.folder
            advice = "Fix it and run again."
            if isinstance(error, ModuleNotFoundError) and (self.folder / f"{error.name}.py").exists():
                advice = f"The benchmark's folder is a package. Write: from . import {error.name}"
            raise UsageError(f"{where}: {type(error).__name__}: {error}\n{advice}") from error


def benchmark_folders(parent: Path) -> dict[str, Path]:
    """By name. Hidden folders and backups are left out, because their results files would never be read."""
    return {file.parent.name: file.parent for file in sorted(parent.glob("[!.~]*/bench.toml"))}


def load_benchmark(folder: Path) -> Benchmark:
    file = folder / "bench.toml"
    keys, base = read_toml(file), None
    if isinstance(keys.get("extends"), str):
        base = load_benchmark(pick("bundled benchmark", keys["extends"], benchmark_folders(BUNDLED), file))
        keys = _extended(read_toml(base.folder / "bench.toml"), keys)
    config = validate(BenchFile, keys, file)
    for driver in config.params_on:
        pick("driver", driver, plugins.offered("drivers"), f"{file}: params_on")
    benchmark = Benchmark(folder, config, base)
    named = {key: [getattr(config, key)] for key in FILE_KEYS}
    named |= {f"variants.{name}": variant.named_files for name, variant in config.variants.items()}
    for key, names in named.items():
        for name in filter(None, names):
            if not benchmark.file(name).exists():
                beside = [each.name for each in (folder / name).parent.glob("*")]
                raise UsageError(f"{file}: {key} names {name}, which does not exist. {suggest(name, beside)}")
    if base and not (folder / str(config.reference)).exists():
        _refuse_unread_data(benchmark, base)
    return benchmark


def _refuse_unread_data(benchmark: Benchmark, base: Benchmark) -> None:
    """A bundled reference reads its own data files, whatever stands beside the benchmark that extends it."""
    given = [benchmark.default(key) for key in benchmark.config.path_params]
    for name in base._build_files:
        own = benchmark.folder / name
        is_given = any(isinstance(each, Path) and own.is_relative_to(each) for each in given)
        if own.suffix not in NOT_DATA and own.exists() and not is_given:
            raise UsageError(
                f"{own} would not be read: {base.name} has a file of that name. "
                f"Name it in [params], under {' or '.join(benchmark.config.path_params)}."
            )


def _extended(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Its own keys win. A table, such as [params] or [variants], keeps the base's other entries."""
    for defaults in base.get("params_on", {}).values():
        for key in [key for key in defaults if isinstance(own.get("params"), dict) and key in own["params"]]:
            del defaults[key]
    merged = base | own
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = base[key] | value
    return merged
