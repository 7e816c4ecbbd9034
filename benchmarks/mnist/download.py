"""Fetching the full MNIST set into the cache, checked against known hashes."""

import gzip
import hashlib
import http.client
import logging
import urllib.request
import zlib
from pathlib import Path

from retrobench import LabError
from retrobench.harness.system.cache import cached

# Of the unpacked bytes, since mirrors differ in how they gzip.
SHA256 = {
    "train-images-idx3-ubyte": "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "train-labels-idx1-ubyte": "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "t10k-images-idx3-ubyte": "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "t10k-labels-idx1-ubyte": "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
}
MAX_BYTES = 48_000_000  # the largest file unpacks to 47,040,016
PATIENCE = 30  # seconds of silence


def full_set(mirror: str) -> Path:
    """The folder of the four files. Only the first call downloads them."""

    def fill(folder: Path) -> None:
        for name, sha256 in SHA256.items():
            (folder / name).write_bytes(_fetch(f"{mirror.rstrip('/')}/{name}.gz", sha256))

    return cached(SHA256.values(), fill)


def _fetch(url: str, sha256: str) -> bytes:
    logging.getLogger(__name__).warning("Downloading %s", url)
    advice = "Try another --mirror, or name a folder that holds the four MNIST files."
    try:
        with urllib.request.urlopen(url, timeout=PATIENCE) as response:
            content = gzip.GzipFile(fileobj=response).read(MAX_BYTES)
    except (OSError, ValueError, EOFError, zlib.error, http.client.HTTPException) as error:
        raise LabError(f"{url} could not be fetched: {error}.\n{advice}") from None
    if hashlib.sha256(content).hexdigest() != sha256:
        raise LabError(f"{url} is not MNIST's file: its checksum differs, so nothing was kept.\n{advice}")
    return content
