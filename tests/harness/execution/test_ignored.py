"""Output that varies is dropped, but never so that a banner passes for the answer."""

import pytest

from retrobench import Sample
from retrobench.harness.execution.pipeline import exit_status
from tests.support.python_target import PythonDriver

BANNER = "N = 1000; print('Sums v1.0'); print('size:', N, *args)\n"
RIGHT_ON_ONE = "answer = 6 * 7 + (target == 'two')\n"


def bench(keys):
    return f'agree_with = "one"\n{keys}\nvariants.v = {{ sources = ["main.py"], args = ["quick", "16"] }}'


@pytest.mark.parametrize(
    ("pattern", "printing"),
    [
        ("took", "print(f'sum={answer} took 3ms')"),
        ("^Time", "print(f'Time: 0.5 s, crc: ab{answer}')"),
        (" ms", "print('PASS' if answer == 42 else 'FAIL', 'in 3 ms')"),
        ("Total", "print('Total:', answer); print('Total time: 3')"),
        ("^run [0-9]", "print('run 1: 3 ms'); print('run 2:', answer)"),
        ("^Time", "print(f'Time for 8 rounds 3 ms n={answer}')"),
        (" ms", "print('start 3 ms'); answer == 42 and print('PASS in 3 ms')"),
    ],
)
@pytest.mark.parametrize("banner", [BANNER, "print('table:', 2 * 39, 'KB')\n"])
def test_a_banner_is_no_answer(run, pattern, printing, banner):
    rows = run(bench(f"ignore_lines = ['{pattern}']"), banner + RIGHT_ON_ONE + printing)
    assert (rows[1].answer, rows[1].bit_exact, exit_status(rows)) == ("unchecked", None, 4)
    assert "ignore_text" in rows[1].detail


@pytest.mark.parametrize(
    ("patterns", "printing"),
    [
        ("'took'", "print('sum', 6 * 7); print('took 3 ms, load 12')"),
        ("'took'", "print(2 + 1); print('took 3 ms, load 12')"),
        ("'took'", "print('.#' * 9); print('took 3 ms, load 12')"),
        ("'took'", "print('PASS'); print('took 0:03.5')"),
        ("'took'", "print('PASS'); print('took 3 ms, 12 MB/s')"),
        ("'^(time|speed)'", "print('PASS'); print('time 3 ms'); print('speed 1,200 MB/s')"),
    ],
)
def test_a_computed_line_or_a_verdict_beside_timings_is_one(run, patterns, printing):
    assert run(bench(f"ignore_lines = [{patterns}]"), BANNER + printing)[1].answer == "bit-exact"


@pytest.mark.parametrize(
    ("one", "two"),
    [
        ("Sorted 512 keys in 3 ms", "Sorted 512 keys in 1.25 seconds"),
        (
            "Rendering took: 0 seconds (0 milliseconds), inf fps",
            "Rendering took: 1 second (1200 ms), 0.8 fps",
        ),
        ("Total ticks      : 9\nTotal time (secs): 0.01", "Total ticks      : 1200\nTotal time (secs): 1.2"),
        ("elapsed_ms=3 n=8, 1,200 nodes per second", "elapsed_ms=41 n=8, 98 nodes per second"),
        ("Compiler: GCC 12.2.0 -O2\ntook 0:03.5", "Compiler: Debian Clang 14.0.6\ntook 1m02s"),
        ("Copy: 1234.5 0.012", "Copy: 99.1 0.150"),
        ("Time for 100 sorts: 0.25", "Time for 100 sorts: 3.5"),
        ("Time min/avg/max = 1/2/3 ms", "Time min/avg/max = 4/5/6.5 ms"),
        ("Time: 0.2 s user, 98% CPU", "Time: 0.4 s user, 51% CPU"),
        ("Total ticks: 0", "Total ticks: 1\nIterations/Sec : 2000.0"),
        ("Total ticks: 9\nMust execute for at least 10 secs", "Total ticks: 12000"),
    ],
)
def test_timings_and_lines_that_are_named_for_themselves_may_differ(run, one, two):
    source = f"print(6 * 7); print({one!r} if target == 'one' else {two!r})"
    assert run(bench("ignore_lines = ['^[A-Za-z]+']"), source)[1].answer == "bit-exact"


@pytest.mark.parametrize("pattern", ["[0-9]+", "took.*"])
def test_ignore_text_may_not_leave_just_a_banner(run, pattern):
    source = f"{BANNER}{RIGHT_ON_ONE}print(f'took 3 ms, sum {{answer}}')"
    assert run(bench(f"ignore_text = ['{pattern}']"), source)[1].answer == "unchecked"


@pytest.mark.parametrize(
    ("patterns", "printed", "answer"),
    [
        ("'took.*'", "took {varies} ms, sum {varies}", "unchecked"),
        ("'took.*'", "took {varies} ms, sum 42", "bit-exact"),
        (r"'\d+\.\d+'", r"pi 3.{varies}\ntook 0.{varies} s", "unchecked"),
        (r"'\d+\.\d+'", r"pi 3.14\ntook 0.{varies} s", "bit-exact"),
        (r"'took \d+ ms, load \d+'", "took {varies} ms, load {varies}", "bit-exact"),
        (r"'took.*', '\d+%'", "{varies}% took {varies} ms", "bit-exact"),
        ("'seed.*'", "seed {varies}", "bit-exact"),
    ],
)
def test_nor_may_a_loose_pattern_take_the_answer_with_a_timing(run, patterns, printed, answer):
    source = f"varies = ord(target[0]); print(2 * 39); print(f'{printed}')"
    assert run(bench(f"ignore_text = [{patterns}]"), source)[1].answer == answer


@pytest.mark.parametrize(
    ("one", "two", "answer"),
    [
        ("checksum=42", "checksum=41", "unchecked"),
        ("", "verification FAILED", "unchecked"),
        ("checksum=42 in 3 ms", "checksum=42 in 9 ms", "bit-exact"),
        ("pid 7\n0.25", "pid 8\n0.75", "bit-exact"),
        ("", "failed to pin the thread", "bit-exact"),
    ],
)
def test_an_outcome_in_the_log_must_be_the_references(run, monkeypatch, one, two, answer):
    logs = {"one": one, "two": two}
    monkeypatch.setattr(PythonDriver, "run", lambda self, *_: Sample(b"78\n", cycles=1, log=logs[self.name]))
    assert run(bench("ignore_lines = ['to pin']"), BANNER)[1].answer == answer


@pytest.mark.parametrize(("line", "is_new"), [("sum=42 took 9 ms", False), ("sum=41 took 3 ms", True)])
def test_a_new_answer_beside_a_timing_shows_in_the_hashes(run, line, is_new):
    keys = bench("ignore_lines = ['took']")
    old, new = (run(keys, f"print(2 * 39); print({each!r})") for each in ("sum=42 took 3 ms", line))
    assert len({row.output_sha256 for row in new} | {row.reference_sha256 for row in new}) == 1
    assert (old[0].output_sha256 != new[0].output_sha256) == is_new


def test_nor_may_an_empty_file(run):
    assert run(bench("outputs = ['a']"), BANNER + "files['a'] = b''")[1].answer == "unchecked"


def test_an_expected_file_may_say_that_a_verdict_is_the_answer(run):
    rows = run('expected = "out"\nignore_lines = ["took"]', "print('PASS\\ntook 3 ms, load 9')", out="PASS\n")
    assert rows[0].answer == "bit-exact"


@pytest.mark.parametrize(("answer", "status"), [("42", "ok"), ("answer", "mismatch")])
def test_ignore_text_leaves_the_rest_of_its_line(run, answer, status):
    source = f"{BANNER}{RIGHT_ON_ONE}print('sum', {answer}, 'took', ord(target[0]))"
    row = run(bench("ignore_lines = ['took']\nignore_text = ['took [0-9.]+']"), source)[1]
    assert (row.status, row.bit_exact) == (status, status == "ok")


def test_a_line_that_ignore_text_empties_is_dropped(run):
    rows = run("expected = 'out'\nignore_text = ['took.*']", "print('42\\n took 3\\n')", out="42\n\n")
    assert rows[0].answer == "bit-exact"
    assert run(bench("ignore_text = ['took.*']"), "print('took 3\\n')")[1].answer == "unchecked"


def test_the_bytes_that_are_kept_stay_as_they_are(run):
    def row(expected):
        return run('expected = "out"\nignore_lines = ["^Time"]', "print('é\\r\\nTime: 3')", out=expected)[0]

    assert row(b"Time \xff\n\xc3\xa9\r\n").answer == "bit-exact"
    assert row("é\n").status == "mismatch"


@pytest.mark.parametrize(
    ("output", "log", "answer"),
    [
        (b"Sums v1.0\n", "sum 42\n", "unchecked"),
        (b"Sums v1.0\n", "starting\ntook 3\n", "bit-exact"),
        (b"Sums v1.0\n", "0.31 seconds, 4 Mflops\n", "bit-exact"),
        (b"sum 42\n", "pass 1\n", "bit-exact"),
        (b"Usage: ./program N\n", "", "unchecked"),
        (b"Sums v1.0\nusage: ./program N\n", "", "unchecked"),
        (b"Sums v1.0\n", "usage: ./program N\n", "unchecked"),
        (b"sum 42\n", "usage: ./program [N]\n", "bit-exact"),
    ],
)
def test_targets_do_not_agree_by_a_banner_or_a_usage_message(run, monkeypatch, output, log, answer):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(output, cycles=1, log=log))
    assert run(bench("ignore_lines = ['took']"), BANNER)[1].answer == answer


def test_lines_from_a_data_file_are_no_banner(run):
    keys = """agree_with = "one"
        ignore_lines = ["took"]
        variants.v = { sources = ["main.py"], files = ["words"] }"""
    rows = run(keys, "print('elppa'[::-1]); print('took 3 ms, load 9')", words="pear\napple\n")
    assert rows[1].answer == "bit-exact"
