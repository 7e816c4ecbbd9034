import pytest

from retrobench.harness.execution.pipeline import execute
from retrobench.harness.execution.plan import Selection, plan
from tests.support.python_target import python_lab


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(bench, source="print(42)", *settings, **files):
        lab = python_lab(tmp_path, monkeypatch, bench, source, files)
        return execute(lab, plan(lab, Selection(settings=settings)))

    return run
