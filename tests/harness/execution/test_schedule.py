import threading
from types import SimpleNamespace

import pytest

from retrobench.harness.config.lab import load_lab
from retrobench.harness.execution.pipeline import Watcher, execute
from retrobench.harness.execution.plan import Selection, plan
from retrobench.harness.execution.schedule import Batch, work_through
from tests.support.labs import GREETING, make_lab
from tests.support.tools import need


def batch(timing, remote=False):
    return Batch(SimpleNamespace(timing=timing, remote=remote, parallel=False, close=lambda: None), [])


def test_other_machines_run_side_by_side_with_this_one():
    meeting = threading.Barrier(3)
    batches = [batch("measured", remote=True), batch("measured", remote=True), batch("measured")]
    work_through(batches, lambda _: meeting.wait(60), threading.Event())
    assert not meeting.broken


def test_a_measured_batch_starts_only_when_the_emulators_have_ended():
    events = []

    def work(each):
        events.append(each.driver.timing)
        threading.Event().wait(0.02)
        events.append(each.driver.timing)

    work_through(
        [batch("measured"), batch("counted"), batch("modelled"), batch("counted")], work, threading.Event()
    )
    assert events.index("measured") == 6


@pytest.mark.slow
def test_variants_take_their_samples_in_turn(tmp_path):
    need("gcc")
    bench = 'expected = "out.txt"\nvariants.a.sources = ["main.c"]\nvariants.b.sources = ["main.c"]'
    make_lab(tmp_path, {"bench.toml": bench, "main.c": GREETING, "out.txt": "hello\n"})
    seen = []

    class Noting(Watcher):
        def working(self, cell, stage):
            seen.append(cell.variant)

    lab = load_lab(tmp_path / "lab.toml")
    execute(lab, plan(lab, Selection(targets=["host"], toolchains=["gcc"])), watcher=Noting())
    assert "".join(seen).startswith("ab" * 8)
