"""A parameter has an effect, or is refused."""

import pytest

from retrobench import UsageError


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


@pytest.mark.parametrize(
    ("body", "status"), [("assert params['n'] and output", "ok"), ("pass", "build-failed")]
)
def test_a_parameter_may_be_for_the_check_alone(run, body, status):
    files = {"check.py": f"def check(output, files, params): {body}"}
    assert run('check = "check.py"\nparams.n = 1', **files)[0].status == status
