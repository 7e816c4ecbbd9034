import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import Mock

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from retrobench.harness.errors import Crashed, Unreachable
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.unix.ssh.link import WatchedSocket
from retrobench.targets.unix.ssh.store import cksum, read_sum
from tests.support import aix, sshd
from tests.support.labs import wait_until
from tests.support.tools import need
from tests.support.unix import Machine, plain

pytestmark = pytest.mark.ssh

EVERY_BYTE = bytes(range(256)) * 4000
AWKWARD = ["", "two words", "it's", '"$HOME" `id` \\', "a\nb", "!! *", "-n", "café", "};&"]


@given(st.binary(max_size=600))
@example(EVERY_BYTE)
@settings(max_examples=30)
def test_cksum_agrees_with_the_utility(data):
    assert cksum(data) == read_sum(subprocess.check_output(["cksum"], input=data).decode())
    assert cksum(b"") == read_sum("-1\t0\t")


@pytest.mark.parametrize("shell", ["sh", "bash", "ksh", "csh"])
def test_bytes_and_words_survive_a_noisy_login(connect, start, shell):
    server = start(kind=sshd.serve_legacy, shell=shell)
    (server.home / ".bashrc").write_text("printf 'Hello\\0'; echo Trouble >&2")
    driver = connect(server.settings(legacy=True, work_dir="~/it's a $dir"))
    names = [name for name in AWKWARD if name]
    driver.workspace.put(
        "a b", {"sub/data": EVERY_BYTE, "empty": b""} | {name: name.encode() for name in names}
    )

    result = driver.workspace.run(["cat", "--", "sub/data", "empty", *names], "a b", 60)
    assert result.stdout == EVERY_BYTE + "".join(names).encode()
    result = driver.workspace.run(["sh", "-c", 'printf "%s|" "$@" >&2; exit 7', "sh", *AWKWARD], ".", 60)
    assert (result.returncode, result.stdout, result.stderr.decode()) == (7, b"", "|".join([*AWKWARD, ""]))
    [folder] = (server.home / "it's a $dir").iterdir()
    assert folder.stat().st_mode & 0o777 == 0o700
    driver.close()
    server.assert_tidy()
    assert server.logins() == 1


@sshd.on_servers("dropbear")
def test_many_files_in_a_row(connect, server):
    files = {f"file{number}": b"%d," % number for number in range(60)}
    workspace = connect(server.settings()).workspace
    workspace.put("many", files)
    assert workspace.run(["cat", *files], "many", 60).stdout == b"".join(files.values())


@sshd.on_servers("openssh", "dropbear")
def test_a_file_travels_once_unless_it_is_damaged_there(connect, server, relay):
    def bytes_to_ship():
        driver, before = connect(server.settings(port=relay.port)), relay.sent
        driver.workspace.put("one", {"data": EVERY_BYTE})
        driver.workspace.put("two", {"other": EVERY_BYTE})
        assert driver.workspace.run(["cat", "other"], "two", 60).stdout == EVERY_BYTE
        driver.close()
        return round((relay.sent - before) / len(EVERY_BYTE))

    assert [bytes_to_ship(), bytes_to_ship()] == [1, 0]
    [kept] = server.home.rglob("files/*")
    kept.write_bytes(EVERY_BYTE[::-1])
    assert bytes_to_ship() == 1


def test_a_file_that_arrives_damaged_is_never_used(connect, start, tmp_path):
    (tmp_path / "cat").write_text("#!/bin/sh\ntr a b\n")
    (tmp_path / "cat").chmod(0o755)
    server = start(env={"PATH": f"{tmp_path}:/usr/bin:/bin"})
    with pytest.raises(Unreachable, match="arrived damaged"):
        connect(server.settings()).workspace.put("one", {"data": b"banana"})


@pytest.mark.parametrize("through_a_jump_host", [False, True])
def test_silence_is_noticed_while_a_large_file_fills_the_buffers(connect, server, relay, through_a_jump_host):
    way = {"jump": f"{sshd.USER}@127.0.0.1:{relay.port}"} if through_a_jump_host else {"port": relay.port}
    workspace = connect(server.settings(connect_timeout=2, **way)).workspace
    with ThreadPoolExecutor() as pool:
        shipping = pool.submit(workspace.put, "one", {"data": EVERY_BYTE * 30})
        wait_until(lambda: relay.sent > len(EVERY_BYTE))
        relay.mute()
        assert isinstance(shipping.exception(60), Unreachable)


def test_a_link_that_keeps_breaking_is_given_up_after_four_tries(connect, server, relay, monkeypatch):
    monkeypatch.setattr("retrobench.targets.unix.ssh.workspace.PAUSES", (0, 0, 0))
    relay.cut_after, relay.cuts_left = len(EVERY_BYTE) // 2, 99
    workspace = connect(server.settings(port=relay.port)).workspace
    with pytest.raises(Unreachable, match="the link was lost"):
        workspace.retrying(lambda: workspace.put("one", {"data": EVERY_BYTE}))
    assert relay.connections == 4
    server.assert_tidy()


def test_old_files_go_and_keep_days_0_leaves_nothing(connect, server):
    driver = connect(server.settings())
    driver.workspace.put("one", {"old": b"1", "new": b"2"})
    driver.close()
    old, new = server.home.rglob("files/*")
    os.utime(old, (0, 0))
    driver = connect(server.settings(keep_days=0))
    assert list(server.home.rglob("files/*")) == [new]
    driver.close()
    assert list(server.home.rglob("retrobench-*")) == []


def test_a_work_folder_that_is_a_link_is_refused_and_left_alone(connect, server, tmp_path):
    connect(server.settings()).close()
    [folder] = server.home.rglob("retrobench-*")
    folder.symlink_to(folder.rename(tmp_path / "elsewhere"))
    with pytest.raises(Unreachable, match="is a link"):
        connect(server.settings(keep_days=0))
    assert folder.is_symlink()


@pytest.mark.parametrize(("end", "words"), [("return 142;", "exit status 142"), ("abort();", "SIGABRT")])
@sshd.on_servers("openssh", "aix")
def test_an_exit_status_is_told_from_a_signal(connect, server, tmp_path, end, words):
    toolchain = Toolchain(name="gcc", cc=need("gcc"))
    with pytest.raises(Crashed, match=words):
        Machine(connect(server.settings(legacy=True)), toolchain, tmp_path / "benchmark").run(plain(end))


def test_a_makefile_builds_on_the_imitation_of_aix(connect, start, tmp_path):
    server = start(kind=aix.serve_aix)
    xlc = Toolchain(name="xlc", cc=f"{server.folder}/bin/xlc", flags=aix.FLAGS["xlc"], builds_on="target")
    target = Machine(connect(server.settings(legacy=True)), xlc, tmp_path / "benchmark")
    files = {"main.c": plain('printf("made");'), "Makefile": "it:\n\t$(CC) -o it main.c"}
    assert target.run(files, make=[], binary="it").output == b"made"


def test_a_channel_through_a_lost_jump_host_closes_quietly():
    channel = Mock(**{"close.side_effect": EOFError})
    WatchedSocket(channel).close()
    channel.close.assert_called_once()
