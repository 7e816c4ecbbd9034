"""A row's parameters and ops are those that its program really had."""

import re
from dataclasses import replace

import pytest

from retrobench import UsageError, Workload, load_lab
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.pipeline import measure
from retrobench.harness.execution.plan import Selection, plan
from tests.support.labs import make_lab
from tests.support.python_target import PythonDriver, python_lab

EXPECTED, REFERENCE = 'expected = "out"\nparams.n = 4\n', 'reference = "reference.py"\nparams.n = 4\n'
USES_N, IGNORES_N = "cycles = int(N); print(42)", "print(42)"
READS_N = "print(42); cycles = 100 * int(args[0]) if args else 100"


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(bench, source=USES_N, *settings, workload=""):
        reference = (
            f"import retrobench\ndef prepare(params, _): return retrobench.Workload(b'42\\n', {workload})"
        )
        lab = python_lab(tmp_path, monkeypatch, bench, source, {"out": "42\n", "reference.py": reference})
        return measure(lab, plan(lab, Selection(targets=["one"], settings=settings)))

    return run


def variant(keys):
    return f'variants.v = {{ sources = ["main.py"], {keys} }}\n'


@pytest.mark.parametrize(("formula", "ops"), [("{n} * ({n} - 1) // 2", [6, 45]), ("7", [7, 7])])
def test_ops_may_be_a_formula(run, formula, ops):
    assert [row.ops for row in run(f'{EXPECTED}ops = "{formula}"', USES_N, "n=4,10")] == ops


@pytest.mark.parametrize("formula", ["{n} / 3", "{m}", "{n} - 4", "1 / 0", "exit()", "", "()", "2 {n}"])
def test_a_formula_must_give_a_count(run, formula):
    with pytest.raises(UsageError, match="not a whole number above 0"):
        run(f'{EXPECTED}ops = "{formula}"')


def test_a_plain_number_of_ops_holds_for_the_default_size_alone(run):
    usual, other = run(f"{EXPECTED}ops = 4", USES_N, "n=4,400")
    assert (usual.ops, other.status, "formula" in other.detail) == (4, "build-failed", True)


def test_a_compilers_flag_does_not_change_the_ops(run):
    (row,) = run(f"{EXPECTED}ops = 9\n" + variant('flags = ["-O{n}"]'), IGNORES_N, "n=2")
    assert row.ops == 9


@pytest.mark.parametrize("settings", [[], ["n=400"]])
def test_ops_cannot_follow_a_parameter_that_the_program_never_gets(run, settings):
    (row,) = run(REFERENCE, IGNORES_N, *settings, workload="ops=params['n']")
    assert "never gets to this program" in row.detail
    (row,) = run(REFERENCE + variant('args = ["{n}"]'), READS_N, *settings, workload="ops=params['n']")
    assert row.status == "ok"


def test_nor_one_that_only_another_variant_uses(run):
    bench = f'{EXPECTED}ops = "{{n}}"\nvariants.w.sources = ["main.py"]\n' + variant('args = ["{n}"]')
    assert [row.status for row in run(bench, READS_N)] == ["build-failed", "ok"]


@pytest.mark.parametrize(
    ("source", "n", "status"),
    [
        (IGNORES_N, 1, "build-failed"),
        (IGNORES_N, 400, "build-failed"),
        ("print(42); cycles = min(int(args[0]), 100)", 1000, "build-failed"),
        ("print(42); cycles = min(int(args[0]), 100)", 100, "ok"),
        ("print(42); cycles = min(int(args[0]), 100)", 400, "build-failed"),
        ("print(42); cycles = min(int(args[0]), 100)", 150, "build-failed"),
        ("print(42); cycles = min(int(args[0]), 100)", 110, "ok"),
        ("print(42); cycles = int(args[0]) * 1000 % 65536", 120, "build-failed"),
        ("print(42); cycles = 20 + 31 * (int(args[0]) % 256 or 256)", 700, "build-failed"),
        ("print(42); cycles = 20 + 31 * (int(args[0]) % 256 or 256)", 5000, "build-failed"),
        ("print(42); cycles = 20 + 31 * (int(args[0]) // 256 or 256)", 50000, "build-failed"),
        ("print(42); cycles = 20 + 279 * (int(args[0]) * 400 % 65536)", 400, "build-failed"),
        ("print(42); cycles = 20 + 900 * ((int(args[0]) + 255) // 256)", 256, "ok"),
        ("print(42); cycles = 20 + 900 * ((int(args[0]) + 255) // 256)", 1024, "ok"),
        ("print(42); cycles = 4000 + int(args[0])", 400, "ok"),
        ("print(42 + (args[0] != '400')); cycles = 10**6 + int(args[0])", 400, "ok"),
        (READS_N, 1, "ok"),
    ],
)
@pytest.mark.parametrize("keys", ['args = ["{n}"]', 'defines.M = "{n}"'])
def test_nor_a_number_that_changes_neither_answer_nor_time(run, keys, source, n, status):
    source = f"args = args or [M]; {source}"
    (row,) = run(f'{EXPECTED}ops = "{{n}}"\n' + variant(keys), source, f"n={n}")
    assert (row.status, "gives the same answer" in row.detail) == (status, status != "ok")


def test_nor_one_that_changes_only_the_answer(run):
    bench = f'{EXPECTED}ops = "{{n}}"\n' + variant('args = ["{n}"]')
    (row,) = run(bench, "print(42 + (args[0] != '400'))", "n=400")
    assert (row.status, "takes about the same time" in row.detail) == ("build-failed", True)


@pytest.mark.parametrize(("cycles", "status"), [("min(N, 10)", "build-failed"), ("N", "ok")])
def test_nor_a_count_of_repeats_that_a_reference_passes_on(run, cycles, status):
    workload = "ops=8 * params['n'], defines=dict(N=params['n'])"
    assert run(REFERENCE, f"print(42); cycles = {cycles}", "n=400", workload=workload)[0].status == status


@pytest.fixture(params=["counted", "measured"])
def either_timing(request, monkeypatch):
    """Where it is measured, the cycles become seconds, with no noise."""
    counted = PythonDriver.run

    def measured(driver, program, asked):
        sample = counted(driver, program, asked)
        return replace(sample, cycles=None, seconds=sample.cycles * asked.repeats / 1e9)

    if request.param == "measured":
        monkeypatch.setattr(PythonDriver, "run", measured)
        monkeypatch.setattr(PythonDriver, "exact", False)
        monkeypatch.setattr(PythonDriver, "timing", "measured")


@pytest.mark.parametrize(
    ("n", "done", "answer", "status"),
    [
        (70000, "n % 65536", "42", "build-failed"),
        (8 * 65536 + 60000, "n % 65536", "42", "build-failed"),
        (70, "n * 1000 % 65536", "42", "build-failed"),
        (1000, "n % 256", "n * 3 % 256", "build-failed"),
        (4000, "min(n, 1000)", "min(n, 900)", "build-failed"),
        (1000, "n", "n * 3 % 256", "ok"),
        (4000, "n", "min(n, 900)", "ok"),
        (70000, "n", "42", "ok"),
    ],
)
def test_a_reference_does_not_vouch_for_a_count_that_its_answer_hides(
    tmp_path, monkeypatch, either_timing, n, done, answer, status
):
    reference = f"""import retrobench
def prepare(params, _): n = params['n']; return retrobench.Workload(b'%d\\n' % ({answer}), ops=n)"""
    bench = f'reference = "reference.py"\nparams.n = {n}\n' + variant('args = ["{n}"]')
    source = f"n = int(args[0]); n = {done}; cycles = 50 + 100 * n; print({answer})"
    lab = python_lab(tmp_path, monkeypatch, bench, source, {"reference.py": reference})
    assert measure(lab, plan(lab, Selection(targets=["one"])))[0].status == status


@pytest.mark.parametrize(("each", "status"), [(3, "ok"), (0, "build-failed")])
def test_a_tiny_job_is_told_from_one_that_is_left_out(run, either_timing, each, status):
    bench = f'{EXPECTED}ops = "{{n}}"\n' + variant('args = ["{n}"]')
    assert run(bench, f"print(42); cycles = 10**6 + {each} * int(args[0])")[0].status == status


@pytest.mark.parametrize(("ops", "answer"), [(64 * 1000, "bit-exact"), (500 * 1000, "unchecked")])
def test_no_machine_does_hundreds_of_ops_in_a_cycle(run, either_timing, ops, answer):
    source = "print(42); cycles = 1000"
    assert run(f'expected = "out"\nops = {ops}', source)[0].answer == answer
    assert run('reference = "reference.py"', source, workload=f"ops={ops}")[0].answer == answer


@pytest.mark.parametrize(("keys", "unit"), [("", "run"), ("ops = 9", "op"), ('ops = 9\nunit = "row"', "row")])
def test_an_op_is_not_called_a_run(run, keys, unit):
    assert run(EXPECTED + keys)[0].unit == unit


@pytest.mark.parametrize(("cycles", "status"), [("100", "build-failed"), ("int(args[0])", "ok")])
def test_nor_one_that_it_only_prints(run, cycles, status):
    bench = 'agree_with = "one"\nparams.n = 400\nops = "{n}"\n' + variant('args = ["{n}"]')
    assert run(bench, f"print('size', args[0], 'sum', 6 * 7); cycles = {cycles}")[0].status == status


def test_a_default_that_the_reference_never_names_is_refused(run):
    with pytest.raises(UsageError, match="never reads the parameter n"):
        run(REFERENCE)


def test_a_default_that_the_reference_reads_only_at_times_is_not(run):
    assert run(REFERENCE, IGNORES_N, workload="ops=params['n'] if 0 else 1")[0].status == "ok"


def test_a_default_that_the_reference_passes_on_in_vain_is_refused(run):
    (row,) = run(REFERENCE, IGNORES_N, workload="defines=dict(UNROLL=params['n'])")
    assert "Use the macro UNROLL" in row.detail


@pytest.mark.parametrize(
    "keys", ['flags = ["-D", "M={n}"]', 'flags = ["--define=M={n}"]', 'defines.M = "{n}"']
)
def test_every_way_to_write_a_define_is_checked(run, keys):
    assert "Use the macro M" in run(EXPECTED + variant(keys), IGNORES_N)[0].detail
    assert run(EXPECTED + variant(keys), "print(M + '2'); assert not flags")[0].answer == "bit-exact"


def test_a_parameter_fills_the_environment(tmp_path, monkeypatch):
    lab = python_lab(tmp_path, monkeypatch, EXPECTED + variant('env.THREADS = "{n}"'), "", {"out": ""})
    cell, _ = plan(lab, Selection())
    job = job_for(cell.benchmark, "v", workload_for(cell.benchmark, "v", cell.params), cell.params.values)
    assert (job.variant.env, job.defines) == ({"THREADS": "4"}, {})


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("params.N = 5", "are one macro"),
        ("params_on.one.n = 5", "params_on: there is no driver one"),
        ('outputs = ["out{n}"]', "is not filled in"),
        (variant('defines.M = 9, flags = ["-DM={n}"]'), "defines M, and the parameters set it to 4"),
        (variant('flags = ["-DM={n}", "-DM=9"]'), "defines M, and the parameters set it to 4"),
    ],
)
def test_a_parameter_that_could_not_apply_is_refused(run, more, words):
    with pytest.raises(UsageError, match=words):
        run(EXPECTED + more)


def test_a_define_gets_a_number_that_the_compiler_reads_rightly(run):
    bench = 'expected = "out"\nparams = { on = true, x = 1.0 }\n' + variant('flags = ["-DA={on}", "-DB={x}"]')
    assert run(bench, "assert (A, B) == ('1', '1.0'); print(42)")[0].answer == "bit-exact"


@pytest.mark.parametrize(
    ("workload", "status"),
    [
        ("ops=1 + 0 * params['n']", "build-failed"),
        ("accuracy=params['n'] and (lambda _: 1)", "build-failed"),
        ("accuracy=(lambda n: lambda _: 1 / n)(params['n'])", "ok"),
        ("input=bytes(min(4, params['n']))", "ok"),
        ("timeout=params['n']", "ok"),
    ],
)
def test_a_parameter_that_the_reference_reads_and_drops_is_refused(run, workload, status):
    assert run(REFERENCE, IGNORES_N, "n=9", workload=workload)[0].status == status


def test_a_parameter_fills_make_and_build_and_stays_text(tmp_path, monkeypatch):
    bench = """agree_with = "one"
        params.n = "a"
        variants.m = { make = ["N={n}"], libs = ["-l{n}"], binary = "x" }
        variants.b = { build = ["cc -DN={n} ${n}"], binary = "x" }"""
    demo = python_lab(tmp_path, monkeypatch, bench, "").benchmark("demo")
    made, built = (job_for(demo, name, Workload(b""), {"n": "b"}).variant for name in "mb")
    assert (made.make, made.libs, built.build) == (["N=b"], ["-lb"], ["cc -DN=b ${n}"])
    with pytest.raises(UsageError, match="would not stay text"):
        job_for(demo, "b", Workload(b""), {"n": "$(date)"})


@pytest.mark.slow
@pytest.mark.parametrize(("name", "status"), [("SIZE", "ok"), ("SISE", "build-failed")])
def test_a_variable_that_the_makefile_does_not_know_is_refused(tmp_path, name, status):
    made = f'variants.v = {{ make = ["{name}={{n}}"], binary = "x" }}'
    files = {
        "bench.toml": f'agree_with = "host"\nparams.n = 1\n{made}',
        "Makefile": "SIZE = 1\nx: x.c\n\t$(CC) -DSIZE=$(SIZE) -o x x.c\n",
        "x.c": '#include <stdio.h>\nint main(void) { printf("%d", SIZE); return 0; }',
    }
    lab = load_lab(make_lab(tmp_path, files) / "lab.toml")
    for row in measure(lab, plan(lab, Selection(targets=["host"], toolchains=["gcc"], settings=["n=1,2"]))):
        assert (row.status, "no effect" in row.detail) == (status, status != "ok")


@pytest.mark.parametrize(
    ("default", "value", "keys"),
    [
        ("4", "8", 'args = ["{n}"]'),
        ('"64k"', "1k", 'args = ["{n}"]'),
        ("true", "false", 'flags = ["-D{n}_SET"]'),
    ],
)
def test_plain_ops_hold_for_no_other_program_and_the_remedies_work(run, default, value, keys):
    bench = f'expected = "out"\nparams.n = {default}\n{variant(keys)}'
    (row,) = run(f"{bench}ops = 12", IGNORES_N, f"n={value}")
    remedies = re.findall('ops = "[^"]*"', row.detail)
    assert row.status == "build-failed"
    source = READS_N if default == "4" else IGNORES_N
    ops = [run(bench + remedy, source, f"n={value}")[0].ops for remedy in remedies]
    assert ops == ([12, 24] if default == "4" else [12])


@pytest.mark.parametrize("settings", [[], ["n=400"]])
@pytest.mark.parametrize(
    ("bench", "workload"),
    [
        (REFERENCE, "ops=params['n'], generated={'g.h': b'%d' % params['n']}"),
        (f'{EXPECTED}ops = "{{n}}"\n' + variant('flags = ["-DSIZE_{n}"]'), ""),
    ],
)
def test_one_binary_cannot_have_two_numbers_of_ops(run, monkeypatch, bench, workload, settings):
    prepare = PythonDriver.prepare
    monkeypatch.setattr(PythonDriver, "prepare", lambda *given: replace(prepare(*given), sha256="one"))
    (row,) = run(bench, IGNORES_N, *settings, workload=workload)
    assert (row.status, "no effect" in row.detail or "never gets" in row.detail) == ("build-failed", True)


@pytest.mark.parametrize(("values", "statuses"), [("8", {"build-failed"}), ("8,500", {"ok"})])
def test_a_macro_has_an_effect_if_any_value_changes_the_binary(run, monkeypatch, values, statuses):
    prepare = PythonDriver.prepare

    def with_a_threshold(driver, job, *rest):
        return replace(prepare(driver, job, *rest), sha256=str(job.defines["N"] > 100))

    monkeypatch.setattr(PythonDriver, "prepare", with_a_threshold)
    assert {row.status for row in run(EXPECTED, USES_N, f"n={values}")} == statuses


@pytest.mark.parametrize("value", ["params['n'] > 1", "__import__('numpy').int8(params['n']) > 1"])
def test_a_references_true_is_1(run, value):
    assert run(REFERENCE, "assert repr(ON) == '1'; print(42)", workload=f"defines=dict(ON={value})")[
        0
    ].bit_exact


def test_an_input_file_is_never_dropped_unseen(run):
    with pytest.raises(UsageError, match="out would not be used"):
        run(f'{REFERENCE}input = "out"', IGNORES_N, workload="input=bytes(params['n'])")
