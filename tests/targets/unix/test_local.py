import os
import socket
import subprocess
import sys
import threading

import pytest
from filelock import FileLock, Timeout

from retrobench.harness.errors import Unreachable
from retrobench.harness.model.job import Request
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.harness.system.locks import lock_machine
from tests.support.labs import processes_with, wait_until
from tests.support.unix import plain, script


def test_check_walks_through_first_contact(host):
    host.driver.close()
    absent = Toolchain(name="absent", cc="absent-cc", packages=["its-package"])
    wrong = host.toolchain.model_copy(update={"name": "wrong", "flags": ["-fno-such-flag"]})
    found = {each.subject: each for each in host.driver.check([absent, wrong, host.toolchain])}
    assert list(found) == [
        "shell",
        "disk space",
        "absent",
        "wrong",
        "cc",
        "byte order",
        "timer resolution",
        "load",
    ]
    assert [name for name, each in found.items() if not each.ok] == ["absent", "wrong"]
    assert "apt install its-package" in found["absent"].text
    assert "-fno-such-flag" in found["wrong"].text
    assert "MiB free" in found["disk space"].text


def test_a_compiler_without_its_c_library_is_missing(host):
    assert host.driver.missing(host.toolchain) is None
    assert "C library" in host.driver.missing(host.using(flags=["-nostdinc"]).toolchain)


@pytest.mark.parametrize(
    ("keys", "accepted"),
    [
        ({"sources": ["a.c", "b.s"]}, True),
        ({"binary": "tool"}, True),
        ({"sources": ["a.asm"]}, False),
        ({"binary": "GAME.BIN"}, False),
    ],
)
def test_accepts(host, keys, accepted):
    assert host.driver.accepts(Variant(**keys), host.toolchain) == accepted


def test_the_machine_is_locked_while_open(host):
    host.driver.close()
    with lock_machine(socket.gethostname()) as lock:
        path = lock.lock_file
        lock.release()
    host.driver.open()
    with pytest.raises(Timeout):
        FileLock(path).acquire(timeout=0)


def test_closing_from_another_thread_ends_the_program_and_tidies_up(host, tmp_path):
    started, root = tmp_path / "started", host.driver.workspace.root
    program = host.build(plain('fopen(argv[1], "w"); for (;;) pause();'), args=[str(started)])

    def close_once_started():
        wait_until(started.exists)
        host.driver.close()

    closer = threading.Thread(target=close_once_started, daemon=True)
    closer.start()
    with pytest.raises(Unreachable):
        host.driver.run(program, Request())
    closer.join()
    assert not root.exists()
    wait_until(lambda: not processes_with(str(started)))


def test_the_work_folder_goes_even_after_sigkill(tmp_path):
    code = (
        "import os; from retrobench import LocalWorkspace; workspace = LocalWorkspace(); "
        "workspace.put('folder', {'file': b''}); os.kill(os.getpid(), 9)"
    )
    killed = subprocess.run([sys.executable, "-c", code], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert killed.returncode == -9
    wait_until(lambda: not any(tmp_path.iterdir()), 30)


def test_a_command_is_not_held_up_by_what_it_left_running(host, tmp_path):
    leaver = script(tmp_path / "leaver", "sleep 600 & echo done")
    assert host.driver.workspace.run([leaver], ".", 60).stdout == b"done\n"
