import os
from pathlib import Path

import pytest

from retrobench.harness.system import cache


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def test_a_folder_is_filled_once_for_each_key():
    filled = []
    folders = [cache.cached(key, filled.append) for key in (["ab", "c"], ["a", "bc"], ["ab", b"c"])]
    assert len(filled) == 2
    assert folders[0] == folders[2] != folders[1]


def test_a_failed_fill_leaves_nothing():
    with pytest.raises(ZeroDivisionError):
        cache.cached(["key"], lambda folder: (folder / "half").write_text("done") / 0)
    assert not list(cache.root().iterdir())


def test_pruning_spares_what_was_used_lately():
    old, used = (cache.cached([key], lambda folder: None) for key in "ab")
    for folder in (old, used):
        os.utime(folder, (0, 0))
    cache.cached(["b"], pytest.fail)
    cache.prune(30)
    assert list(cache.root().glob("*/")) == [used]


@pytest.mark.parametrize("name", ["product", cache.CHECKSUM])
@pytest.mark.parametrize(
    "damage", [Path.unlink, lambda file: file.write_bytes(b""), lambda file: file.write_bytes(b"wrong")]
)
def test_a_damaged_folder_is_filled_again(name, damage):
    def fill(folder):
        (folder / "product").write_bytes(b"right")

    damage(cache.cached(["key"], fill) / name)
    assert (cache.cached(["key"], fill) / "product").read_bytes() == b"right"
    cache.cached(["key"], pytest.fail)
