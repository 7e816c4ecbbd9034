import pytest

from retrobench.targets.unix.qemu import model


@pytest.fixture
def short_cuts(monkeypatch):
    """Sets how the model saves time, which must never change a result."""

    def choose(**choices):
        monkeypatch.setattr(model, "SHORT_CUTS", model.SHORT_CUTS | choices)

    return choose
