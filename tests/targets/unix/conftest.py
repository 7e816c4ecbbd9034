import os

import pytest

from tests.support.unix import machine


@pytest.fixture
def one_processor():
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    yield
    os.sched_setaffinity(0, allowed)


@pytest.fixture
def host(tmp_path):
    with machine("host", tmp_path) as opened:
        yield opened


@pytest.fixture(params=["host", "target"])
def anywhere(request, host):
    """Building here, and as on a target, where the files must be sent."""
    return host.using(builds_on=request.param)


@pytest.fixture
def ppc(tmp_path):
    with machine("604e", tmp_path) as opened:
        yield opened


@pytest.fixture(params=["host", "604e"])
def either(request, tmp_path):
    """Both byte orders, and both ways to run a program."""
    with machine(request.param, tmp_path) as opened:
        yield opened
