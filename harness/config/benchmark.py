"""A benchmark's folder: its bench.toml, and the Python beside it."""

import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import ModuleType

from retrobench.harness.config.bench_file import BenchFile
from retrobench.harness.config.toml import read_toml, validate
from retrobench.harness.errors import LabError, UsageError
from retrobench.harness.model.spelling import suggest
from retrobench.harness.model.workload import Value
from retrobench.harness.system.cache import digest

FILE_KEYS = ("reference", "expected", "check", "input")


@dataclass(frozen=True)
class Benchmark:
    folder: Path
    config: BenchFile = field(compare=False)

    @property
    def name(self) -> str:
        return self.folder.name

    def default(self, key: str) -> Value:
        """A parameter's default. That of a path parameter is a file in the folder, or None."""
        value = self.config.params[key]
        if key not in self.config.path_params:
            return value
        return self.folder / str(value) if value != "" else None

    @property
    def own_files(self) -> list[Path]:
        """Its bench.toml, the files with its input and answer, and the Python of its own that has run."""
        files = [
            self.folder / name
            for name in ("bench.toml", *(getattr(self.config, key) for key in FILE_KEYS))
            if name
        ]
        for name, module in list(sys.modules.items()):
            if name.startswith(f"{self._package}.") and module.__file__:
                files.append(Path(module.__file__))
        return files

    @property
    def _package(self) -> str:
        return f"_benchmark_{digest([str(self.folder)])[:12]}"

    def module(self, file: str) -> ModuleType:
        """Import one of its Python files. The folder is a package, so they can import one another."""
        package = self._package
        sys.modules.setdefault(package, ModuleType(package)).__path__ = [str(self.folder)]
        before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
        try:
            with self.own_code():
                return import_module(".".join((package, *Path(file).with_suffix("").parts)))
        finally:
            sys.dont_write_bytecode = before

    def function(self, file: str, name: str) -> Callable[..., object]:
        with self.own_code():
            found: Callable[..., object] = getattr(self.module(file), name)
        return found

    @contextmanager
    def own_code(self) -> Iterator[None]:
        """Report a fault in the benchmark's Python as the benchmark's, with its file and line."""
        try:
            yield
        except LabError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [each for each in frames if Path(each.filename).is_relative_to(self.folder)]
            where = f"{own[-1].filename}, line {own[-1].lineno}" if own else self.folder
            raise UsageError(f"{where}: {type(error).__name__}: {error}\nFix it and run again.") from error


def benchmark_folders(parent: Path) -> dict[str, Path]:
    """By name. Hidden folders and backups are left out, because their results files would never be read."""
    return {file.parent.name: file.parent for file in sorted(parent.glob("[!.~]*/bench.toml"))}


def load_benchmark(folder: Path) -> Benchmark:
    file = folder / "bench.toml"
    config = validate(BenchFile, read_toml(file), file)
    named = {key: [getattr(config, key)] for key in FILE_KEYS}
    named |= {f"variants.{name}": variant.named_files for name, variant in config.variants.items()}
    for key, names in named.items():
        for name in filter(None, names):
            if not (folder / name).exists():
                beside = [each.name for each in (folder / name).parent.glob("*")]
                raise UsageError(f"{file}: {key} names {name}, which does not exist. {suggest(name, beside)}")
    return Benchmark(folder, config)
