from subprocess import CompletedProcess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from retrobench.harness.errors import CellError, Crashed
from retrobench.harness.model.job import Request
from retrobench.targets.unix import ending, runtime_report
from tests.support.tools import need
from tests.support.unix import benchmark, machine

TOKEN = "0123456789abcdef"


@pytest.fixture(scope="module")
def printed(tmp_path_factory):
    """All that one good run prints."""
    with machine("host", tmp_path_factory.mktemp("report")) as host:
        program = host.build(benchmark(finish='bench_write_bytes("answer", 6);'))
        host.driver.workspace.put("here", {"program": program.binary})
        argv = ending.watched(
            ["./program", *runtime_report.runtime_arguments(TOKEN, Request())], "/dev/null", TOKEN
        )
        return host.driver.workspace.run(argv, "here", 60).stdout


def figures(stdout):
    sample = runtime_report.take_report(
        ending.read_ending(CompletedProcess([], 0, stdout, b""), TOKEN), TOKEN
    ).sample()
    return sample.output, sample.ops, sample.seconds, sample.wall_seconds, sample.tick


@given(st.binary(), st.binary())
def test_noise_around_the_report_changes_nothing(printed, before, after):
    assert figures(before + printed + after) == figures(printed)
    assert figures(printed)[:2] == (b"answer", 1)


def test_a_cut_or_damaged_report_is_never_a_wrong_number(printed):
    end = printed.index(b" ended 0 \n")
    for at in range(end + 8):
        changed = printed[:at] + bytes([printed[at] ^ 1]) + printed[at + 1 :]
        for damaged in (printed[:at], changed, printed[:at] + printed[at + 1 :]):
            with pytest.raises(CellError):
                figures(damaged)


@pytest.mark.parametrize(
    ("words", "load"),
    [
        ("  03:15AM   up 412 days,   2:01,  3 users,  load average: 1.25, 0.40, 0.10", 1.25),
        ("3:15  up 2 days, 1 user, load averages: 12.50 0.40 0.10", 12.5),
        ("0.07 0.40 0.10 1/123 4567", 0.07),
        ("  03:15AM   up 1 day,  0 users", None),
    ],
)
def test_load(words, load):
    assert ending.read_load(words) == load


def test_ksh_names_the_signal_too(host):
    argv = ending.watched(["sh", "-c", "kill -FPE $$"], "/dev/null", TOKEN)
    with pytest.raises(Crashed, match="SIGFPE"):
        ending.read_ending(host.driver.workspace.run([need("ksh"), *argv[1:]], ".", 60), TOKEN)
