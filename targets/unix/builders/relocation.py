"""A program that holds the path of its private copy, as from -DDATA="$(CURDIR)", must not look there.

The copy is gone when it runs. So each such path becomes a relative one, padded with slashes to its length.
"""

import os
import posixpath
import re
from collections.abc import Mapping

from retrobench.targets.builders.folder import BuildFolder


def relocated(data: bytes, folder: BuildFolder) -> bytes:
    place = folder.home
    while place.startswith(folder.root):  # the benchmark's folder, and then each one above it
        full = os.fsencode(place)
        relative = os.fsencode(posixpath.relpath(place, folder.home)).ljust(len(full), b"/")
        if len(relative) == len(full):
            data = re.sub(re.escape(full) + rb"(?![\w.+-])", relative, data)
        place = posixpath.dirname(place)
    return data


def relocated_libraries(libraries: Mapping[str, bytes], folder: BuildFolder) -> dict[str, bytes]:
    """A program may ask for one by its full path."""
    return {
        os.fsdecode(relocated(os.fsencode(name), folder)): relocated(data, folder)
        for name, data in libraries.items()
    }
