import os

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
    assert list(cache.root().iterdir()) == [used]
