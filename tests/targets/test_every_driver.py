"""The driver tests, against each built-in driver. The real CoCo's has its own, over a pty."""

from contextlib import ExitStack

import pytest

from retrobench.harness.api import connect
from retrobench.harness.config.lab import load_lab
from retrobench.targets.testing.test_driver import TestDriver  # noqa: F401
from tests.support import sshd
from tests.support.tools import need

pytestmark = pytest.mark.emulator

TOOLS = {"host": "gcc", "qemu-604e": "qemu-ppc", "ssh": "sshd", "coco-mame": "mame", "coco-xroar": "xroar"}


@pytest.fixture(scope="module", params=[*TOOLS, "coco-sim"])
def target(request, tmp_path_factory):
    name, folder = request.param, tmp_path_factory.mktemp("lab")
    if name in TOOLS:
        need(TOOLS[name])
    with ExitStack() as stack:
        table = (
            stack.enter_context(sshd.serve(folder)).table(name, toolchains=["gcc"]) if name == "ssh" else ""
        )
        (folder / "lab.toml").write_text(table)
        yield stack.enter_context(connect(name, lab=load_lab(folder / "lab.toml")))
