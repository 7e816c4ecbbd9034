"""Keeping apart the modules that different benchmarks import through `sys.path`."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

_one_at_a_time = threading.RLock()  # there is one sys.path, and users' Python need not be safe in threads


@dataclass
class OwnImports:
    """What one benchmark has added to `sys.path`, and imported from there.

    Python keeps one module of each name, so a second benchmark's `import model` would get the first one's.
    """

    path: list[str] = field(default_factory=list)
    modules: dict[str, ModuleType] = field(default_factory=dict)

    @contextmanager
    def in_place(self) -> Iterator[None]:
        with _one_at_a_time:
            usual_path, known = list(sys.path), set(sys.modules)
            sys.path[:0] = self.path
            sys.modules.update(self.modules)
            try:
                yield
            finally:
                self.path = [each for each in sys.path if each not in usual_path]
                sys.path[:] = usual_path
                for name, module in sys.modules.copy().items():
                    if self.path and name not in known and self._is_from_own_path(name, module):
                        self.modules[name] = sys.modules.pop(name)

    def _is_from_own_path(self, name: str, module: ModuleType) -> bool:
        """Not one that merely lies below it, as in a .venv."""
        file = getattr(module, "__file__", None) or next(iter(getattr(module, "__path__", ())), "")
        top = name.partition(".")[0]
        places = (Path(folder, each).resolve() for folder in self.path for each in (top, f"{top}.py"))
        return any(Path(file).resolve().is_relative_to(place) for place in places)
