"""What a row claims about its answer."""

import itertools
import struct
from dataclasses import replace

import pytest

from retrobench import Field, Sample, UsageError, load_lab
from retrobench.harness.display.dashboard import write_dashboard
from retrobench.harness.execution.pipeline import exit_status, measure
from retrobench.harness.execution.plan import Selection, plan
from tests.support.python_target import PythonDriver, python_lab


def within(run, tolerance, right, code, source=""):
    bench = f'reference = "reference.py"\nvariants.v = {{ sources = ["main.py"], tolerance.{tolerance} }}'
    workload = f"Workload({right!r}, layout=[Field('x', {code!r})])"
    return run(
        bench, source, **{"reference.py": f"from retrobench import *\ndef prepare(*_): return {workload}"}
    )


def claims(rows):
    return [(row.status, row.answer, row.bit_exact) for row in rows]


def test_the_reference_is_not_bit_exact_with_itself(run):
    rows = run('agree_with = "one"')
    assert claims(rows) == [("ok", "reference", None), ("ok", "bit-exact", True)]
    assert (exit_status(rows), exit_status(rows[:1])) == (0, 4)


@pytest.mark.parametrize(
    ("bench", "source", "expected", "status"),
    [
        ('agree_with = "one"', "", "", 4),
        ('agree_with = "one"', "print()", "", 4),
        ('expected = "out"\nignore_lines = ["took"]', "print('666 took 3\\n')", "42 took 5\n\n", 4),
        ('expected = "out"', "", "", 0),  # the benchmark says so itself
    ],
)
def test_with_nothing_to_compare_a_cell_is_unchecked_and_keeps_its_speed(
    run, bench, source, expected, status
):
    rows = run(bench, source, out=expected)
    assert claims(rows) == [("ok", "unchecked", None)] * 2
    assert (rows[0].cycles, exit_status(rows)) == (100, status)


@pytest.mark.parametrize(
    ("source", "answers"),
    [
        ("print(6 * 7); files['a'] = b'hi'", ["unchecked"] * 2),
        ("print(6 * 7, '\\ntook', len(data)); files['a'] = b'hi'", ["unchecked"] * 2),
        ("print(len(data)); files['a'] = b'hi'", ["reference", "bit-exact"]),
        ("print(6 * 7); files['a'] = data", ["reference", "bit-exact"]),
    ],
)
def test_an_answer_that_owes_nothing_to_the_input_is_unchecked(run, source, answers):
    bench = 'agree_with = "one"\ninput = "in"\noutputs = ["a"]\nignore_lines = ["^took"]'
    rows = run(bench, source, **{"in": "3 4"})
    assert [row.answer for row in rows] == answers
    assert ["with no input" in row.detail for row in rows] == [each == "unchecked" for each in answers]


def test_files_are_part_of_the_answer_and_are_kept(run, tmp_path):
    same, other = run(
        'agree_with = "one"\noutputs = ["./output.bin"]', "print(1); files['output.bin'] = target.encode()"
    )
    assert (same.answer, other.status) == ("reference", "mismatch")
    assert other.detail.startswith("output.bin differs from the reference at byte 0")
    kept = tmp_path / "results" / other.artifacts
    assert [(kept / name).read_bytes() for name in ("output.bin", "expected-output.bin")] == [b"two", b"one"]


@pytest.mark.parametrize(
    ("source", "status"),
    [("files['a'] = b'hi'", "ok"), ("files['a'] = b'ho'", "mismatch"), ("print(end='hi')", "mismatch")],
)
def test_an_expected_file_can_be_the_file_that_is_written(run, source, status):
    assert run('expected = "out"\noutputs = ["a"]', source, out="hi")[0].status == status


@pytest.mark.parametrize(("bench", "printed"), [('agree_with = "one"', "done"), ('expected = "out"', "")])
def test_a_file_that_nobody_named_leaves_the_answer_unchecked(run, bench, printed):
    source = f"print(end='{printed}'); files['b.ppm'] = target.encode()"
    rows = run(bench, source, out="")
    assert (claims(rows)[1], exit_status(rows)) == (("ok", "unchecked", None), 4)
    assert "it wrote b.ppm" in rows[1].detail
    assert exit_status(run(f'{bench}\nignore_files = ["*.ppm"]', source, out="")) == 0


@pytest.mark.parametrize("source", ["", "print()"])
def test_a_check_that_is_given_nothing_vouches_for_nothing(run, source):
    rows = run('check = "check.py"', source, **{"check.py": "def check(*_): pass"})
    assert (rows[0].answer, exit_status(rows)) == ("unchecked", 4)


def test_one_repeat_that_is_only_in_tolerance_decides_the_answer(run, monkeypatch):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"\x05", other_outputs=[b"\x06"]))
    assert claims(within(run, "absolute = 1", b"\x05", "B"))[0] == ("ok", "in tolerance", False)


def test_every_sample_must_count_the_same_ops(run, monkeypatch):
    counts = itertools.count(1)
    monkeypatch.setattr(PythonDriver, "exact", False)
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"42", ops=next(counts), seconds=1))
    assert run('expected = "out"', out="42")[0].status == "mismatch"


def test_a_field_is_one_struct_code():
    with pytest.raises(ValueError, match="not one struct code"):
        Field("pair", "2f")


@pytest.mark.parametrize(
    ("body", "claim", "detail"),
    [
        (
            "return None if int(output) == 42 == params['n'] and files == {} else 'no'",
            ("ok", "checked", None),
            "",
        ),
        ("return 'too long'", ("mismatch", None, None), "too long"),
        ("return 1 / 0", ("mismatch", None, None), "check.py, line 2: ZeroDivisionError"),
    ],
)
def test_a_check_judges_in_place_of_a_fixed_answer(run, body, claim, detail):
    files = {"check.py": f"def check(output, files, params):\n    {body}\n"}
    rows = run('check = "check.py"\nparams.n = 42', "print(N)", **files)
    assert (claims(rows)[0], detail in rows[0].detail) == (claim, True)


@pytest.mark.parametrize(
    ("printed", "body", "answer"),
    [
        ("42", "pass", "unchecked"),
        ("42", "int(output) != 42 and 'wrong'", "unchecked"),
        ("sum=42", "int(re.search(b'sum=(.*)', output)[1]) == 42", "unchecked"),
        ("FAIL", "return 'wrong' if output.strip() == 'FAIL' else None", "unchecked"),
        ("no memory", "assert all(n == b'42' for n in re.findall(b'sum=(.*)', output))", "unchecked"),
        ("-nan", "assert not abs(float(output) - 3) > 0.1", "unchecked"),
        ("nan", "import math; assert math.isnan(float(output))", "checked"),
        ("sum 42 mean nan", "assert output.split()[1] == b'42'", "checked"),
        ("42", "assert int(output) == 42", "checked"),
        ("length 42", "assert int(output.split()[1]) < 100", "checked"),
        ("error 1.2e-09", "assert float(output.split()[1]) < 1e-6", "checked"),
        ("0xabcf", "assert int(output, 16) == 0xABCF", "checked"),
        ("1\n20\n30", "n = list(map(int, output.split())); assert n == sorted(n)", "checked"),
        ("PASS 3", "if b'PASS' not in output: raise ValueError", "checked"),
        ("PASS", "output.index(b'PASS')", "checked"),
    ],
)
def test_a_check_must_be_able_to_turn_an_answer_down(run, printed, body, answer):
    files = {"check.py": f"import re\ndef check(output, files, params):\n    {body}\n"}
    rows = run('check = "check.py"', f"print({printed!r})", **files)
    assert (rows[0].answer, exit_status(rows)) == (answer, 0 if answer == "checked" else 4)


@pytest.mark.parametrize(
    ("body", "answer"),
    [("assert zlib.decompress(files['z']) == bytes(99)", "checked"), ("assert 'z' in files", "unchecked")],
)
def test_so_must_a_check_of_files(run, body, answer):
    files = {"check.py": f"import zlib\ndef check(output, files, params):\n    {body}\n"}
    source = "import zlib; print('packed 99'); files['z'] = zlib.compress(bytes(99))"
    assert run('check = "check.py"\noutputs = ["z"]', source, **files)[0].answer == answer


@pytest.mark.parametrize("said", ["True", "False", "''"])
def test_a_check_that_returns_a_truth_value_is_refused(run, said):
    with pytest.raises(UsageError, match="Return None, or what is wrong"):
        run('check = "check.py"', **{"check.py": f"def check(*_):\n    return {said}\n"})


def test_every_repeat_is_judged(run, monkeypatch):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"42", other_outputs=[b"41"]))
    assert "got '41'" in run('expected = "out"', out="42")[0].detail


def test_lines_are_ignored_in_the_expected_output_and_not_in_its_files(run):
    bench, source = (
        'expected = "out"\noutputs = ["a"]\nignore_lines = ["took"]',
        "print('took 1'); files['a'] = b'took 2'",
    )
    assert run(bench, source, out="took 99\ntook 2")[0].answer == "bit-exact"
    assert run(bench, source, out="took 99\ntook 3")[0].status == "mismatch"


def test_a_driver_may_doubt_a_right_answer_and_a_wrong_one_stays_wrong(run, monkeypatch):
    monkeypatch.setattr(
        PythonDriver, "run", lambda *_: Sample(b"42", cycles=1, unchecked="it was preloaded.")
    )
    rows = run('expected = "out"', out="42")
    assert (claims(rows)[0], rows[0].detail) == (("ok", "unchecked", None), "it was preloaded.")
    assert (exit_status(rows), exit_status(run('expected = "out"', out="41"))) == (4, 1)


def test_a_right_answer_with_no_speed_is_no_pass(run, tmp_path):
    rows = run('expected = "out"', "print(42); cycles = None", out="42\n")
    assert (rows[0].answer, exit_status(rows)) == ("bit-exact", 4)
    assert write_dashboard(load_lab(tmp_path / "lab.toml")).headline.tone == "warn"


def test_the_same_binary_on_the_same_target_is_no_second_opinion(tmp_path, monkeypatch):
    bench = """agree_with = "one"
        variants.v.sources = ["main.py"]
        variants.same.sources = ["main.py"]
        variants.other = { sources = ["main.py"], args = ["x"] }"""
    lab = python_lab(tmp_path, monkeypatch, bench, "print(42)")
    rows = measure(lab, plan(lab, Selection(targets=["one"])))
    assert [row.answer for row in rows] == ["reference", "reference", "bit-exact"]


@pytest.mark.parametrize(
    ("tolerance", "answer"), [("absolute = 4", "in tolerance"), ("relative = 1", "unchecked")]
)
def test_a_tolerance_that_zeros_would_pass_checks_nothing(run, tolerance, answer):
    assert within(run, tolerance, b"a", "B", "print(end='b')")[0].answer == answer


def test_a_tolerance_is_not_for_the_bytes_of_a_hex_file(run):
    bench = 'expected = "out.hex"\nvariants.v = { sources = ["main.py"], tolerance.absolute = 1 }'
    row, _ = run(bench, "print(end='\\2\\64')", **{"out.hex": "0134"})
    assert (row.status, "tolerance does not apply" in row.detail) == ("mismatch", True)


@pytest.mark.parametrize(
    ("code", "got", "answer"),
    [("f", -3.14159, "unchecked"), ("<f", -3.14159, None), ("<f", 3.1416, "in tolerance")],
)
def test_native_floats_are_never_judged_the_wrong_way_round(run, monkeypatch, code, got, answer):
    prepare = PythonDriver.prepare
    monkeypatch.setattr(PythonDriver, "prepare", lambda *given: replace(prepare(*given), little_endian=True))
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(struct.pack("<f", got), cycles=1))
    assert within(run, "relative = 1e-4", struct.pack("<f", 3.14159), code)[0].answer == answer


def test_a_missing_file_is_not_bit_exact(run):
    assert claims(run('expected = "out"\noutputs = ["a"]', out="42\n"))[0] == ("mismatch", None, False)


@pytest.mark.parametrize(("log", "status"), [("sum 41\n", 4), ("took 3\n", 0)])
def test_an_empty_expected_file_does_not_cover_an_answer_in_the_log(run, monkeypatch, log, status):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"", cycles=1, log=log))
    assert exit_status(run('expected = "out"\nignore_lines = ["took"]', out="")) == status
