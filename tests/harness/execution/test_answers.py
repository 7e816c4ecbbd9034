"""What a row claims about its answer, its parameters and its commit."""

import itertools
import os
import py_compile
import re
import struct
import tracemalloc
from dataclasses import replace

import pytest

from retrobench import Field, Sample, UsageError, load_lab
from retrobench.harness.display.dashboard import write_dashboard
from retrobench.harness.execution import metrics
from retrobench.harness.execution.pipeline import execute, exit_status, measure
from retrobench.harness.execution.plan import Selection, left_out, plan
from tests.support.labs import write
from tests.support.python_target import PythonDriver, python_lab
from tests.support.repositories import commit, git


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(bench, source="print(42)", *settings, **files):
        lab = python_lab(tmp_path, monkeypatch, bench, source, files)
        return execute(lab, plan(lab, Selection(settings=settings)))

    return run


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


@pytest.mark.parametrize("said", ["True", "False", "''"])
def test_a_check_that_returns_a_truth_value_is_refused(run, said):
    with pytest.raises(UsageError, match="Return None, or what is wrong"):
        run('check = "check.py"', **{"check.py": f"def check(*_):\n    return {said}\n"})


def test_metrics_are_read_from_lines_that_the_comparison_ignores(run):
    bench = """expected = "out"
        ignore_lines = ["MB/s"]
        metrics = { copy = 'Copy: +(\\S+)', nodes = '[\\d,]+ nodes', absent = 'none (.*)' }"""
    row, _ = run(bench, "print('42\\nCopy:  12.50 MB/s, 1,234,567 nodes')", out="42\n")
    assert (row.answer, row.metrics) == ("bit-exact", "copy=12.50 nodes=1234567")
    assert "no figure for the metric absent" in row.detail


def test_parameters_fill_arguments_and_flags_and_stay_text(run):
    bench = """expected = "out"
        params = { word = "", level = "" }
        [variants.v]
        sources = ["main.py"]
        args = ["<{word}>", "{other}"]
        flags = ["{level}", "-D{{word}}"]"""
    expected = "['<a $(b) {level}>', '{other}'] ['-O3', '-g', '-D{a $(b) {level}}'] {}\n"
    rows = run(bench, "print(args, flags, defines)", "word=a $(b) {level}", "level=-O3 -g", out=expected)
    assert rows[0].answer == "bit-exact", rows[0].detail


def test_a_parameter_that_no_variant_uses_is_refused(run):
    row, _ = run('expected = "out"\nparams.size = 1', out="42\n")
    assert (row.status, "no variant uses the parameter size" in row.detail) == ("build-failed", True)


def test_a_parameter_that_only_another_variant_uses_is_pointed_out(run):
    bench = (
        'expected = "out"\nparams.size = 42\nvariants.v.sources = ["main.py"]\nvariants.w.sources = ["w.py"]'
    )
    ignoring, using, *_ = run(bench, out="42\n", **{"w.py": "print(SIZE)"})
    assert (ignoring.status, using.status, using.detail) == ("ok", "ok", "")
    assert "does not use the parameter size" in ignoring.detail


@pytest.mark.parametrize(
    "reading",
    [
        "params['n']",
        "params.pop('n')",
        "params.get('n')",
        "dict(params)",
        "params.copy()",
        "params.items()",
        "0",
    ],
)
def test_a_parameter_that_the_reference_never_reads_cannot_be_set(run, reading):
    workload = f"Workload(b'42\\n', input=bytearray(repr({reading}), 'ascii'))"
    reference = f"import retrobench\ndef prepare(params, _): return retrobench.{workload}"
    arguments = ('reference = "reference.py"\nparams.n = 1', "print(42)", "n=2")
    if reading == "0":
        with pytest.raises(UsageError, match="never reads the parameter n"):
            run(*arguments, **{"reference.py": reference})
    else:
        assert run(*arguments, **{"reference.py": reference})[0].status == "ok"


@pytest.mark.parametrize("own", ["defines = { N = 4 }", 'flags = ["-DN=4"]', 'flags = ["-D", "N"]'])
def test_a_parameter_never_silently_beats_a_variants_define(run, own):
    with pytest.raises(UsageError, match=r"variants\.v defines N, and the parameters set it to 1"):
        run(f'agree_with = "one"\nparams.n = 1\nvariants.v = {{ sources = ["main.py"], {own} }}')


def test_measuring_records_nothing(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, 'expected = "out"', "print(1)", {"out": "2"})
    assert [row.status for row in measure(lab, plan(lab, Selection()))] == ["mismatch"] * 2
    assert not lab.results.exists()


@pytest.mark.parametrize("answer", ['agree_with = "one"', 'reference = "reference.py"'])
@pytest.mark.slow
def test_memory_follows_the_cells_in_progress(tmp_path, monkeypatch, answer):
    megabyte = "from retrobench import Workload\ndef prepare(p, _): return Workload(b'%d' % p['n'] * 500_000)"
    source = "print(end=f'{defines.get(\"N\", 0)}' * 500_000)  # N"
    lab = python_lab(tmp_path, monkeypatch, f"{answer}\nparams.n = 1", source, {"reference.py": megabyte})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0})
    cells = plan(lab, Selection(settings=[f"n={','.join(map(str, range(10, 50)))}"]))
    tracemalloc.start()
    try:
        assert len(measure(lab, cells)) == 80
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


def edit_while_running(top):
    write(
        top, {"lab/src/main.py": "import pathlib; pathlib.Path(__file__).write_text('print(42)'); print(42)"}
    )
    commit(top, "Edit itself")


def overlooked_edit(top):
    git(top, "update-index", "--assume-unchanged", "lab/src/main.py")
    write(top, {"lab/src/main.py": "print(40 + 2)"})


def never_added(top):
    git(top, "rm", "--cached", "lab/src/main.py")
    git(top, "commit", "-m", "Forget")


def link_out_of_the_repository(top):
    (top / "lab/src/main.py").unlink()
    (top / "lab/src/main.py").symlink_to(write(top.parent, {"main.py": "print(42)"}) / "main.py")
    commit(top, "Link")


def edit_elsewhere(top):
    write(top, {"lab/notes": "changed"})


def link_that_git_ignores(top):
    git(top, "mv", "lab/src/main.py", "lab/src/fast.py")
    commit(top, "Choose by hand", {".gitignore": "main.py"})
    (top / "lab/src/main.py").symlink_to("fast.py")


def edit_in_a_submodule_that_git_overlooks(top):
    git(top, "rm", "-r", "--cached", "lab/src")
    commit(top / "lab/src", "Theirs")
    commit(top, "Borrow", {".gitmodules": '[submodule "s"]\npath = lab/src\nurl = x\nignore = dirty'})
    git(top, "submodule", "init")
    write(top, {"lab/src/main.py": "print(40 + 2)"})


@pytest.mark.parametrize(
    "change",
    [
        None,
        edit_while_running,
        overlooked_edit,
        never_added,
        link_out_of_the_repository,
        edit_elsewhere,
        link_that_git_ignores,
        edit_in_a_submodule_that_git_overlooks,
    ],
)
def test_a_commit_is_clean_only_if_it_holds_what_ran(tmp_path, monkeypatch, change):
    top, bench = tmp_path / "top", 'expected = "out"\nvariants.v.sources = ["../../src/main.py"]'
    write(top, {"lab/src/main.py": "print(42)", "lab/notes": ""})
    python_lab(top / "lab", monkeypatch, bench, "", {"out": "42\n"})
    lab = load_lab(top / "lab/lab.toml", results=top / "lab")
    execute(lab, plan(lab, Selection()))
    commit(top, "Start, with results")
    execute(lab, plan(lab, Selection()))
    if change:
        change(top)
    row, *_ = execute(lab, plan(lab, Selection(targets=["one"])))
    assert row.commit == git(top, "rev-parse", "HEAD") + ("-dirty" if change else "")


def test_every_repeat_is_judged(run, monkeypatch):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"42", other_outputs=[b"41"]))
    assert "got '41'" in run('expected = "out"', out="42")[0].detail


def test_a_parameter_in_a_define_that_the_source_ignores_is_refused(run):
    bench = 'expected = "out"\nparams.n = 1\nvariants.v = { sources = ["main.py"], flags = ["-DBLOCK={n}"] }'
    assert "Use the macro BLOCK" in run(bench, out="42\n")[0].detail
    assert run(bench, "print(BLOCK)", "n=42", out="42\n")[0].answer == "bit-exact"


@pytest.mark.parametrize(("macro", "status"), [("UNROLL", "ok"), ("unroll", "build-failed")])
def test_a_parameter_that_the_reference_passes_on_in_vain_is_refused(run, macro, status):
    workload = f"Workload(b'42\\n', defines=dict({macro}=params['n']))"
    files = {"reference.py": f"from retrobench import Workload\ndef prepare(params, _): return {workload}"}
    rows = run('reference = "reference.py"\nparams.n = 1', "print(42)  # UNROLL", "n=8", **files)
    assert rows[0].status == status


@pytest.mark.parametrize(("data", "mark"), [("kept", ""), ("results/ignored", "-dirty")])
def test_what_the_reference_reads_must_be_in_the_commit(tmp_path, monkeypatch, data, mark):
    reference = f"""import decimal, retrobench
def prepare(*_):
    open({str(tmp_path / "results/own")!r}, "w").close()
    return retrobench.Workload(open({str(tmp_path / data)!r}, "rb").read())"""
    lab = python_lab(tmp_path, monkeypatch, 'reference = "reference.py"', "", {"reference.py": reference})
    head = commit(tmp_path, "Start", {"kept": "", "results/ignored": ""})
    assert execute(lab, plan(lab, Selection()))[0].commit == head + mark


def test_lines_are_ignored_in_the_expected_output_and_not_in_its_files(run):
    bench, source = (
        'expected = "out"\noutputs = ["a"]\nignore_lines = ["took"]',
        "print('took 1'); files['a'] = b'took 2'",
    )
    assert run(bench, source, out="took 99\ntook 2")[0].answer == "bit-exact"
    assert run(bench, source, out="took 99\ntook 3")[0].status == "mismatch"


@pytest.mark.parametrize(("body", "status"), [("assert params['n']", "ok"), ("pass", "build-failed")])
def test_a_parameter_may_be_for_the_check_alone(run, body, status):
    files = {"check.py": f"def check(output, files, params): {body}"}
    assert run('check = "check.py"\nparams.n = 1', **files)[0].status == status


@pytest.mark.parametrize("printed", ["1:23.5", "0x1F", "Mark 1.0 : 7"])
def test_a_metric_is_never_a_part_of_what_was_printed(printed):
    assert metrics.find({"a": re.compile("is (.*)")}, f"it is {printed}") == {}


@pytest.mark.parametrize(
    ("pattern", "line", "figure"),
    [
        (r"(\d+) MB/s", "12.5 MB/s", "12.5"),
        (r"took (\d+)", "took 1,234", "1234"),
        (r"run-(\d+)", "run-5", "5"),
    ],
)
def test_a_metric_is_taken_whole(pattern, line, figure):
    assert metrics.find({"a": re.compile(pattern)}, line) == {"a": figure}


def test_a_module_from_elsewhere_counts_even_when_its_bytecode_is_read(tmp_path, monkeypatch):
    py_compile.compile(write(tmp_path, {"lib/far_helper.py": "RIGHT = b''"}) / "lib/far_helper.py")
    monkeypatch.syspath_prepend(tmp_path / "lib")
    reference = "import far_helper, retrobench\ndef prepare(*_): return retrobench.Workload(far_helper.RIGHT)"
    files = {"reference.py": reference}
    lab = python_lab(tmp_path / "lab", monkeypatch, 'reference = "reference.py"', "", files)
    commit(lab.folder, "Start")
    assert execute(lab, plan(lab, Selection()))[0].commit.endswith("-dirty")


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


@pytest.mark.parametrize(
    "reading",
    [
        "numpy.memmap(DATA).tobytes()",
        "subprocess.check_output(['cat', DATA])",
        "subprocess.check_output('cat *.dat', shell=True, cwd=DATA.parent)",
    ],
)
def test_an_ignored_file_counts_however_the_reference_reads_it(tmp_path, monkeypatch, reading):
    reference = f"""import numpy, pathlib, subprocess, retrobench
DATA = pathlib.Path(__file__).with_name("d.dat")
def prepare(*_): return retrobench.Workload({reading})"""
    files = {"reference.py": reference, "d.dat": "42\n", ".gitignore": "*.dat"}
    lab = python_lab(tmp_path, monkeypatch, 'reference = "reference.py"', "print(42)", files)
    head = commit(tmp_path, "Start")
    row, _ = measure(lab, plan(lab, Selection()))
    assert (row.status, row.commit) == ("ok", f"{head}-dirty")


def test_each_benchmark_gets_its_own_module_of_a_name(tmp_path, monkeypatch):
    reference = """import os, sys, retrobench
sys.path.append(os.path.dirname(__file__))
import helper
def prepare(*_):
    import helper as again
    assert again is helper
    return retrobench.Workload(helper.RIGHT)"""
    statuses = []
    for right in (42, 41):
        files = {"reference.py": reference, "helper.py": f"RIGHT = b'{right}\\n'"}
        lab = python_lab(tmp_path / str(right), monkeypatch, 'reference = "reference.py"', "print(42)", files)
        statuses.append(measure(lab, plan(lab, Selection()))[0].status)
    assert statuses == ["ok", "mismatch"]


@pytest.mark.parametrize(("log", "status"), [("sum 41\n", 4), ("took 3\n", 0)])
def test_an_empty_expected_file_does_not_cover_an_answer_in_the_log(run, monkeypatch, log, status):
    monkeypatch.setattr(PythonDriver, "run", lambda *_: Sample(b"", cycles=1, log=log))
    assert exit_status(run('expected = "out"\nignore_lines = ["took"]', out="")) == status


def test_a_named_benchmark_that_has_no_cell_does_not_pass_unseen(tmp_path, monkeypatch):
    write(
        tmp_path,
        {
            "benchmarks/k/bench.toml": 'agree_with = "host"\nvariants.c.sources = ["k.c"]',
            "benchmarks/k/k.c": "",
        },
    )
    lab = python_lab(tmp_path, monkeypatch, 'agree_with = "one"', "print(42)")
    with pytest.raises(UsageError, match="k/c: it runs with -t"):
        plan(lab, Selection(["demo", "k"]))
    narrowed = Selection(["demo", "k"], ["one"])
    assert next(left_out(lab, narrowed, plan(lab, narrowed))).startswith("k did not run")
