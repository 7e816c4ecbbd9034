import pytest

from tests.support.simulated import builder


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with builder("coco-sim") as from_lines:
        yield from_lines


@pytest.fixture
def build3(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with builder("coco3-sim") as from_lines:
        yield from_lines
