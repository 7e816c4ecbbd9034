"""Output that varies is dropped, but never so that a banner passes for the answer."""

import itertools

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
        ("^Time", "print(f'Time taken to find {answer} primes: 0.003 seconds')"),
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
        ("'took'", "print('PASS'); print('16 keys took 3 ms')"),
        ("'took'", "print('PASS'); print('run 1 took 3 ms'); print('run 2 took 4 ms')"),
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
        ("Time for 100 sorts: 0.25", "Time for 100 sorts: 3.5"),
        ("Time min/avg/max = 1/2/3 ms", "Time min/avg/max = 4/5/6.5 ms"),
        ("Time: 0.2 s user, 98% CPU", "Time: 0.4 s user, 51% CPU"),
        ("Time (us): min=12 avg=15 max=20", "Time (us): min=120 avg=150 max=200"),
        ("Took 1.5 ms ± 0.1 (45.1%), 2.3x faster", "Took 9.5 ms ± 0.4 (12.0%), 1.1x faster"),
        ("Time: 18 ms (83 million ops/sec), 12.3 M keys/s", "Time: 9 ms (166 million ops/sec), 5 M keys/s"),
        ("Time: wall 0.04 user 0.03", "Time: wall 0.41 user 0.39"),
        ("Some failed lookups: 53 us", "Some failed lookups: 530 us"),
        ("Total ticks: 0", "Total ticks: 1\nIterations/Sec : 2000.0"),
        ("Total ticks: 9\nMust execute for at least 10 secs", "Total ticks: 12000"),
    ],
)
def test_timings_and_the_compiler_may_differ(run, one, two):
    assert run(bench("ignore_lines = ['^[A-Za-z]+']"), printing(one, two))[1].answer == "bit-exact"


@pytest.mark.parametrize(
    ("other", "answer"),
    [
        ("Shell's sort, gap 32, of 912 keys: sorted in 1 ms", "bit-exact"),
        ("Shell's sort of 913 keys: sorted in 1 ms", "unchecked"),
        ("Shell's sort of 912 keys: not sorted in 1 ms", "unchecked"),
        ("Shell's sort of 912 keys: unsorted in 1 ms", "unchecked"),
    ],
)
def test_a_variant_may_name_its_method_and_settings_beside_a_timing(run, other, answer):
    keys = """agree_with = "one"
        ignore_lines = [" ms"]
        variants.first = { sources = ["main.py"] }
        variants.second = { sources = ["main.py"], args = ["32"] }"""
    source = f"print(6 * 7); print({other!r} if args else 'Insertion of 912 keys: sorted in 3 ms')"
    assert run(keys, source)[-1].answer == answer


@pytest.mark.parametrize(
    ("line", "answer"),
    [("found 16 of 16", "bit-exact"), ("PASS 16/16", "bit-exact"), ("run 16 of 16", "unchecked")],
)
def test_a_full_score_is_a_verdict(run, line, answer):
    assert run(bench("ops = 5"), f"print({line!r})")[1].answer == answer


def printing(one, two):
    return f"print(6 * 7); print({one!r} if target == 'one' else {two!r})"


@pytest.mark.parametrize(
    ("key", "one", "two"),
    [
        ("lines = ['size']", "word size: 8\npacked size: 912", "word size: 4\npacked size: 913"),
        ("lines = ['^#']", "# 0.25\n# total 912", "# 0.75\n# total 913"),
        ("lines = ['^R']", "Run on x86\nResult good", "Run on x86\nResult bad"),
        ("lines = ['ms']", "items: 912", "items: 913"),
        ("lines = ['took']", "took 3 ms: 3.14", "took 3 ms: 3.15"),
        ("text = ['[0-9]+[.][0-9]+']", "8,3.14,0.25", "8,3.15,0.25"),
        ("text = ['[0-9]+[.][0-9]+(e-[0-9]+)?']", "pi=3.14 time=0.25", "pi=3.15 time=0.25"),
        ("lines = ['^[0-9]+ [0-9.]+ [0-9.]+$']", "8 0.25 3.14", "8 0.25 3.15"),
        ("lines = ['took']", "took 3 ms max=912", "took 3 ms max=913"),
        ("lines = ['took']", "mean=3.14 took 3 ms", "mean=3.15 took 3 ms"),
        ("lines = ['took']", "winner alice took 3 ms", "winner bob took 3 ms"),
        ("lines = ['^Total.*']", "Total time 3\nTotal 912", "Total time 4\nTotal 913"),
        ("lines = ['^[A-Z]']", "Compiler gcc\nPrimes 912", "Compiler xlc\nPrimes 913"),
        ("lines = ['host']", "host=a primes=912", "host=b primes=913"),
        ("lines = ['host']", "primes=912 host a", "primes=913 host b"),
        ("lines = ['^threads']", "threads 2 primes 912", "threads 1 primes 913"),
        ("text = ['0x[0-9a-f]+']", "at 0x10\nkey 0x912", "at 0x10\nkey 0x913"),
        ("text = ['[0-9]+[.][0-9]+']", "sort 0.25\npi 3.14", "sort 0.25\npi 3.15"),
    ],
)
def test_a_pattern_that_takes_more_than_it_names_hides_no_difference(run, key, one, two):
    rows = run(bench(f"ignore_{key}"), printing(one, two))
    assert (rows[1].answer, exit_status(rows)) == ("unchecked", 4)
    assert run(bench(f"ignore_{key}"), printing(one, one))[1].answer == "bit-exact"


@pytest.mark.parametrize(
    ("key", "one", "two"),
    [
        ("lines = ['^(Copy|Add):']", "Copy: 1234.5 0.012\nAdd: 9.5 0.1", "Copy: 99.1 0.150\nAdd: 1.5 0.7"),
        ("lines = ['^(Copy|Add):']", "Copy: inf 0.000\nAdd: nan 0.0", "Copy: 99.1 0.150\nAdd: 1.5 0.7"),
        ("lines = ['ticks']", "(= 0 clock ticks)\nAim for 20 ticks", "(= 36 clock ticks)\nAim for 20 ticks"),
        ("lines = ['^Date']", "Date: Mon Jan  4 01:00:32 UTC 2027", "Date: Thu Jan  1 00:00:00 UTC 1970"),
        ("lines = ['[Hh]ost', '^word']", "Host: a\nword size 8", "Host: b\nword size 4"),
        ("lines = ['threads']", "Using 8 threads", "Using 1 threads"),
        ("lines = ['^CPU (model|count)']", "CPU model: a\nCPU count: 8", "CPU model: b\nCPU count: 1"),
        ("lines = ['^Compiler']", "Compiler: 12.2\nCompiler flags: -DA=1", "Compiler: 5\nCompiler flags: -q"),
        ("lines = ['^[0-9.]+[.][0-9]+$']", "0.25", "11.75"),
        ("text = ['[0-9]+[.][0-9]+$']", "16 912 0.25\n32 77 0.5", "16 912 1.25\n32 77 2.5"),
        ("text = ['(?<=[0-9] )[0-9.]+$']", "heap 912 0.25\nshell 912 0.5", "heap 912 1.25\nshell 912 2.5"),
    ],
)
def test_what_a_pattern_names_may_differ(run, key, one, two):
    assert run(bench(f"ignore_{key}"), printing(one, two))[1].answer == "bit-exact"


@pytest.mark.parametrize(("total", "answer"), [(912, "bit-exact"), (913, "unchecked")])
@pytest.mark.parametrize(
    "lines",
    [
        "# heap 0.{time}\n# shell 0.{time} {total}",
        "# jacobi {total}: 4 ms, 6.{time} MLUPS",
        "#,1,7,0.0\n#,2,{total},0.{time}",
    ],
)
@pytest.mark.parametrize("second", ["", 'variants.w.sources = ["main.py"]'])
def test_so_may_a_figure_that_the_reference_does_not_repeat(run, monkeypatch, second, lines, total, answer):
    clock = itertools.count(1)

    def sample(self, *_):
        printed = lines.format(time=next(clock), total=912 if self.name == "one" else total)
        return Sample(f"78\n{printed}\n".encode(), seconds=1)

    monkeypatch.setattr(PythonDriver, "exact", False)
    monkeypatch.setattr(PythonDriver, "run", sample)
    assert run(bench("ignore_lines = ['^#']") + f"\n{second}")[-1].answer == answer


@pytest.mark.parametrize("right", ['expected = "out"', 'agree_with = "one"'])
@pytest.mark.parametrize(
    ("log", "answer"),
    [
        ("FAILED", "unchecked"),
        ("self-test failed after 3 ms", "unchecked"),
        ("10 errors", "unchecked"),
        ("sort: error: out of order", "unchecked"),
        ("Error at index 5", "unchecked"),
        ("it: invalid option -- 'x'", "unchecked"),
        ("Test 0 FAILED", "unchecked"),
        ("block 0 corrupt", "unchecked"),
        ("ERROR: 17 elements differ from the reference", "unchecked"),
        ("a.c:3: runtime error: 1e+20 is outside the range", "unchecked"),
        ("Mismatch: 0 != 1", "unchecked"),
        ("Error 5: bad block", "unchecked"),
        ("CHECK_FAILED", "unchecked"),
        ("inflate error: -3", "unchecked"),
        ("Error 5", "unchecked"),
        (
            "0/10 failed\n0 of 10 tests failed\nErrors: 0.00%\nerror: 1.2e-07 after 100 iterations",
            "bit-exact",
        ),
        ("0 errors, 2 failures", "unchecked"),
        ("10 tests run, 0 tests failed\ncompleted without errors\nerrors: none", "bit-exact"),
        ("found 0 mismatches\n# FAIL:  0\n# ERROR: 0\nNUM_FAILED=0\n9 passed 0 failed", "bit-exact"),
        ("error: 2 ulp\nerror: 0.5 step: 3\nmax error: 3 units in the last place", "bit-exact"),
        ("9 passed, 0 failed\nerrors: 0\nno mismatches", "bit-exact"),
        ("max error: 1e-9\nerror = 0.25\npass 1", "bit-exact"),
        ('{"errors": 0, "failed": 0}\n| errors | 0 |\nError norm: 1.2e-9\nError rate: 0.0%', "bit-exact"),
        ('{"errors": 3}', "unchecked"),
        ("failed to pin the thread", "bit-exact"),
    ],
)
def test_a_program_that_says_it_failed_is_believed(run, monkeypatch, right, log, answer):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"78\n", cycles=1, log=log))
    assert run(f"{right}\nignore_lines = ['to pin', ' ms']", out="78\n")[1].answer == answer


def test_so_it_is_on_a_line_that_is_dropped_for_its_timing(run):
    rows = run('expected = "out"\nignore_lines = [" ms"]', "print(6 * 7); print('FAIL in 3 ms')", out="42\n")
    assert (rows[0].answer, exit_status(rows)) == ("unchecked", 4)


@pytest.mark.parametrize("other", ["ERROR! Run for 10 secs\nErrors detected", "Validated\nScore : 9 / GCC"])
def test_but_not_if_the_pattern_spells_the_failure_out(run, other):
    keys = bench("ignore_lines = ['^ERROR! Run', '^Errors', '^Validated', '^Score']")
    rows = run(keys, printing("ERROR! Run for 10 secs\nErrors detected", other))
    assert [row.answer for row in rows] == ["reference", "bit-exact"]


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


@pytest.mark.parametrize(("output", "answer"), [(b"Done", "unchecked"), (b"78", "bit-exact")])
def test_a_banner_is_no_answer_beside_a_file_outside(run, monkeypatch, output, answer):
    monkeypatch.setattr(
        PythonDriver, "run", lambda *_: Sample(output, cycles=1, outside_results=["/tmp/out"])
    )
    assert run('agree_with = "one"', "print('Done')")[1].answer == answer
