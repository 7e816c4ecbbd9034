"""Telling the user's own files, which a commit must hold, from the system's."""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from retrobench.harness.system import cache

SOFTWARE = ["/usr", "/usr/local", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/snap", "/nix", "/gnu"]
SYSTEM = frozenset(map(Path, [*SOFTWARE, "/etc", "/proc", "/sys", "/dev", sys.prefix, sys.base_prefix]))
OURS = [Path(__file__).resolve().parents[2] / name for name in ("harness", "targets", "src")]


def is_the_users(path: Path) -> bool:
    if "site-packages" in path.parts or any(map(path.is_relative_to, [*OURS, cache.root()])):
        return False
    return not is_part_of(SYSTEM, path) and path.is_file()


def is_part_of(folders: Collection[Path], path: Path) -> bool:
    """A lab or checkout is no part of a folder that it lies in, as /usr/src/app is none of /usr."""
    if all(folder not in folders for folder in path.parents):
        return False
    for folder in path.parents:
        if folder in folders:
            return True
        if os.access(folder / "lab.toml", os.F_OK) or os.access(folder / ".git", os.F_OK):
            break
    return False
