"""Cells of one run share this machine without disturbing each other."""

import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest

from retrobench.harness.model.job import Request
from retrobench.targets.unix import turns
from retrobench.targets.unix.proxy import HostProxy
from tests.support.labs import wait_until
from tests.support.unix import machine, plain

SCRATCH = """volatile int i;
    if (open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600) < 0) return 1;
    for (i = 0; i < 9999999; i++) continue;
    return unlink(argv[1]);"""


@pytest.fixture(autouse=True)
def no_earlier_turns():
    wait_until(lambda: not turns._turns)


def waits_for(alone, work):
    """Whether `work` is held up by a turn that is in progress."""

    def is_held():
        with turns._change:
            return not all(map(turns._may_start, turns._turns))

    with ThreadPoolExecutor() as pool, turns.turn(alone):
        result = pool.submit(work)
        wait_until(lambda: result.done() or is_held())
        waited = not result.done()
    result.result()
    return waited


def test_turns_go_in_the_order_of_asking():
    order = []

    def take(alone):
        with turns.turn(alone):
            order.append(alone)

    threads = [threading.Thread(target=take, args=[alone]) for alone in (True, False)]
    with turns.turn():
        with ThreadPoolExecutor() as pool:
            pool.submit(take, False).result()
        for count, thread in enumerate(threads, 2):
            thread.start()
            wait_until(lambda count=count: len(turns._turns) == count)
        assert order == [False]
    for thread in threads:
        thread.join()
    assert order == [False, True, False]


def test_a_nested_turn_fails_at_once_and_leaves_the_outer_one():
    with turns.turn():
        with pytest.raises(RuntimeError, match="nested"), turns.turn(alone=True):
            pass
        assert list(turns._turns.values()) == [False]


def test_ctrl_c_while_waiting_gives_up_the_place(monkeypatch):
    monkeypatch.setattr(turns._change, "wait_for", Mock(side_effect=KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt), turns.turn(alone=True):
        pass
    assert not turns._turns


def test_a_timed_run_waits_for_a_build_and_a_proxy_run_for_a_timed_run(host):
    program = host.build(plain(""))
    host.driver.run(program, Request())
    assert waits_for(False, lambda: host.driver.run(program, Request()))
    proxy = HostProxy()
    assert waits_for(True, lambda: proxy.learn(program, Request()))
    proxy.close()


@pytest.mark.emulator
def test_an_emulated_program_that_keeps_to_its_folder_waits_for_no_other(ppc):
    program = ppc.build(plain('fopen("own", "w"), fopen("/dev/null", "w");'))
    ppc.driver.run(program, Request())
    assert not waits_for(False, lambda: ppc.driver.run(program, Request()))


@pytest.mark.emulator
@pytest.mark.parametrize("name", ["604e", "arm"])
def test_emulated_programs_may_use_one_scratch_file(name, tmp_path):
    together = threading.Barrier(2)

    def count(folder):
        with machine(name, tmp_path / folder) as target:
            program = target.build(plain(SCRATCH, "#include <fcntl.h>"), args=[str(tmp_path / "scratch")])
            together.wait(300)
            return target.driver.run(program, Request()).instructions

    with ThreadPoolExecutor() as pool:
        first, second = pool.map(count, "ab")
    assert first and first == second
