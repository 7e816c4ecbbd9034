"""What comes from outside the harness: entry points, and the bundled benchmarks."""

from functools import cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from pathlib import Path

BUNDLED = Path(__file__).resolve().parents[2] / "benchmarks"

_installed = cache(entry_points)  # one scan of site-packages serves every group


def offered(kind: str) -> dict[str, EntryPoint]:
    """The "drivers", "commands" or "defaults", by name."""
    points: EntryPoints = _installed().select(group=f"retrobench.{kind}")
    return {point.name: point for point in points}


def supplied(name: str) -> list[Path]:
    """The file or folder of this name in each package that offers defaults."""
    paths = (Path(point.load().__file__).with_name(name) for point in offered("defaults").values())
    return [path for path in paths if path.exists()]
