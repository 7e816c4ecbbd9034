"""A lab: its targets, toolchains, benchmarks and results folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from retrobench.harness.config import plugins
from retrobench.harness.config.benchmark import Benchmark, benchmark_folders, load_benchmark
from retrobench.harness.config.lab_file import LabFile, Nightly
from retrobench.harness.config.toml import read_toml, validate
from retrobench.harness.errors import UsageError
from retrobench.harness.model.driver import Driver
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.spelling import pick

Tables = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Lab:
    file: Path | None  # none for the built-in lab
    folder: Path
    results: Path
    config: LabFile

    @property
    def nightly(self) -> Nightly:
        return self.config.nightly

    @property
    def targets(self) -> list[str]:
        """Those that run by default."""
        return list(self.config.targets) or self.names("target")

    @property
    def default_benchmarks(self) -> list[str]:
        """The lab's own, or the bundled ones if it has none."""
        folder = self.config.benchmarks
        if folder != self.folder / "benchmarks" and not folder.is_dir():
            raise UsageError(
                f"{self._path}: benchmarks names {folder}, which is not a folder. Check the path."
            )
        return list(benchmark_folders(self.config.benchmarks) or benchmark_folders(plugins.BUNDLED))

    @cached_property
    def benchmark_folders(self) -> dict[str, Path]:
        return benchmark_folders(plugins.BUNDLED) | benchmark_folders(self.config.benchmarks)

    @cached_property
    def benchmarks(self) -> dict[str, Benchmark]:
        return {name: self.benchmark(name) for name in self.benchmark_folders}

    def names(self, kind: str) -> list[str]:
        """Every "benchmark", "variant", "target" or "toolchain" that can be named."""
        if kind == "variant":
            return [name for benchmark in self.benchmarks.values() for name in benchmark.config.variants]
        tables = {"target": self._target_tables, "toolchain": self._toolchain_tables}
        return list(tables.get(kind, self.benchmark_folders))

    def benchmark(self, name: str) -> Benchmark:
        folder = self.config.benchmarks / name
        if name not in self.benchmark_folders and folder.is_dir() and not (folder / "bench.toml").exists():
            raise UsageError(f"{folder} has no bench.toml. Add one: `lab init` writes examples.")
        return load_benchmark(pick("benchmark", name, self.benchmark_folders))

    def driver(self, target: str) -> Driver[Any, Any]:
        """A new driver, not yet open."""
        table = pick("target", target, self._target_tables)
        where, drivers = f"{self._path}: targets.{target}.driver", plugins.offered("drivers")
        if not isinstance(table.get("driver"), str):
            raise UsageError(f"{where} is missing. Set it to one of: {', '.join(drivers)}.")
        kind: type[Driver[Any, Any]] = pick("driver", table["driver"], drivers, where).load()
        return kind(target, validate(kind.Settings, table, self._path, ("targets", target)))

    def toolchains(self, target: str, named: Sequence[str] = ()) -> list[Toolchain]:
        """The target's own, and those of its spare ones that are named."""
        settings, where = self.driver(target).settings, f"{self._path}: targets.{target}.toolchains"
        names = [*settings.toolchains, *(name for name in settings.spare_toolchains if name in named)]
        return [self.toolchain(name, where) for name in dict.fromkeys(names)]

    def toolchain(self, name: str, where: str = "") -> Toolchain:
        table = pick("toolchain", name, self._toolchain_tables, where)
        return validate(Toolchain, table | {"name": name}, self._path, ("toolchains", name))

    @property
    def _path(self) -> Path:
        return self.file or self.folder / "lab.toml"

    @cached_property
    def _target_tables(self) -> Tables:
        return _over_defaults("targets", self.config.targets)

    @cached_property
    def _toolchain_tables(self) -> Tables:
        return _over_defaults("toolchains", self.config.toolchains)


def load_lab(lab_file: Path | None = None, results: Path | None = None) -> Lab:
    """The lab in `lab_file`, else in the nearest lab.toml upward, else the built-in one."""
    here = Path.cwd()
    file = find_lab_file(lab_file)
    config = validate(LabFile, read_toml(file) if file else {}, file or here / "lab.toml")
    return Lab(file, file.parent if file else here, (results or config.results).absolute(), config)


def find_lab_file(named: Path | None) -> Path | None:
    upward = (folder / "lab.toml" for folder in (Path.cwd(), *Path.cwd().parents))
    return named.absolute() if named else next(filter(Path.is_file, upward), None)


def _over_defaults(section: str, own: Tables) -> Tables:
    """A table with a built-in name starts from the built-in keys, unless it names another driver."""
    tables: Tables = {}
    for file in plugins.supplied("defaults.toml"):
        tables |= read_toml(file).get(section, {})
    for name, table in own.items():
        default = tables.get(name, {})
        same_driver = table.get("driver") in (None, default.get("driver"))
        tables[name] = default | table if same_driver else table
    return tables
