import pytest

from retrobench.harness.config.lab import load_lab
from retrobench.harness.config.params import sweep
from retrobench.harness.errors import UsageError
from retrobench.harness.execution.expected import job_for, workload_for
from retrobench.harness.execution.plan import Selection, plan
from tests.support.labs import adder_lab, make_lab, write
from tests.support.tools import ROOT


def planned(folder, **selection):
    return plan(load_lab(folder / "lab.toml"), Selection(**selection))


def test_the_nearest_lab_upward_is_used(tmp_path, monkeypatch):
    adder_lab(tmp_path, 'results = "kept"')
    monkeypatch.chdir(tmp_path / "benchmarks" / "demo")
    lab = load_lab()
    assert (lab.folder, lab.results, lab.default_benchmarks) == (tmp_path, tmp_path / "kept", ["demo"])
    assert {"demo", "mnist", "names"} <= lab.benchmarks.keys()


def test_with_no_file_the_lab_is_the_built_in_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lab = load_lab()
    assert lab.targets == ["host", "qemu-604e", "coco-sim", "coco3-sim", "coco-xroar", "coco-mame"]
    assert {"mnist", "names"} <= set(lab.default_benchmarks)


def test_a_built_in_name_keeps_the_keys_that_are_not_given(tmp_path):
    adder_lab(tmp_path, '[targets.host]\nclock_mhz = 1500\n[toolchains.gcc]\nflags = ["-O3"]')
    lab = load_lab(tmp_path / "lab.toml")
    assert (lab.targets, lab.driver("host").settings.clock_mhz) == (["host"], 1500)
    assert (lab.toolchain("gcc").cc, lab.toolchain("gcc").flags) == ("gcc", ["-O3"])


def test_files_saved_on_windows_in_a_folder_with_an_accent(tmp_path):
    clean, windows = adder_lab(tmp_path / "clean"), adder_lab(tmp_path / "mon café")
    for file in windows.rglob("*.toml"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n\r\n\t"))
    assert [cell.key for cell in planned(windows)] == [cell.key for cell in planned(clean)]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('reslts = "x"', "unknown key reslts. Did you mean results?"),
        ("[Targets.host]", "unknown key Targets. Did you mean targets?"),
        ("[targets.host]\nclock_mz = 1", "unknown key targets.host.clock_mz. Did you mean clock_mhz?"),
        (
            '[targets.host]\nclock_mhz = "fast"',
            "targets.host.clock_mhz is 'fast'. It should be a valid number",
        ),
        ('[targets.box]\ndriver = "SSH"', "targets.box.driver: there is no driver SSH. Did you mean ssh?"),
        ("[targets.box]", "targets.box.driver is missing"),
        ('[targets.host]\ntoolchains = ["gc"]', "there is no toolchain gc. Did you mean gcc?"),
        ('[toolchains.gcc]\nflag = ["-O1"]', "unknown key toolchains.gcc.flag. Did you mean flags?"),
        ('[toolchains.gcc]\nflags = "-O1"', "toolchains.gcc.flags is '-O1'. It should be a valid list: put"),
        ("[nightly]\ntarget = []", "unknown key nightly.target. Did you mean targets?"),
        ("results = results", "line 1"),
        (b'results = "caf\xe9"', "line 1: this is not UTF-8"),
    ],
)
def test_a_fault_in_lab_toml_is_named(tmp_path, text, says):
    with pytest.raises(UsageError) as error:
        planned(adder_lab(tmp_path, text))
    assert says in str(error.value)
    assert str(tmp_path / "lab.toml") in str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("sources", "source", "unknown key variants.asm.source. Did you mean sources?"),
        ('sources = ["add.asm"]', "", "variants.asm: give either sources"),
        ("add.asm", "ADD.ASM", "names ADD.ASM, which does not exist. Did you mean add.asm?"),
        ('expected = "out.hex"', "", "one of reference, expected, agree_with"),
        ('expected = "out.hex"', 'agree_with = "hots"', "there is no target hots. Did you mean host?"),
        ('.asm"]', '.asm"]\ntimeout = 5', "timeout stands under [variants.asm]. Move it above"),
        ("input", 'baseline = ["ams"]\ninput', "baseline names ams"),
        ('.asm"]', '.asm"]\ntolerance = { absolut = 1 }', "tolerance.absolut. Did you mean absolute?"),
        ('.asm"]', '.asm"]\n[[published]]\nlable = "x"', "published.0.lable. Did you mean label?"),
    ],
)
def test_a_fault_in_bench_toml_is_named(tmp_path, old, new, says):
    file = adder_lab(tmp_path) / "benchmarks/demo/bench.toml"
    write(file.parent, {file.name: file.read_text().replace(old, new)})
    with pytest.raises(UsageError) as error:
        planned(tmp_path)
    assert says in str(error.value)
    assert str(file) in str(error.value)


@pytest.mark.parametrize(
    ("selection", "says"),
    [
        ({"benchmarks": ["dmeo"]}, "Did you mean demo?"),
        ({"targets": ["coco-sin"]}, "Did you mean coco-sim?"),
        ({"variants": ["ASM"]}, "Did you mean asm?"),
        ({"toolchains": ["clnag"]}, "Did you mean clang?"),
        ({"settings": ["width=1"]}, "there is no parameter width"),
        ({"targets": ["host"]}, "no chosen variant of demo runs on host"),
        ({"toolchains": ["gcc"]}, "gcc is not a toolchain of coco-sim"),
        ({"family": "cocoo"}, "Did you mean coco?"),
    ],
)
def test_a_fault_in_the_selection_is_named(tmp_path, selection, says):
    with pytest.raises(UsageError, match=says):
        planned(adder_lab(tmp_path), **selection)


def obstacles(folder, **selection):
    return {cell.toolchain: cell.obstacle and cell.obstacle.status for cell in planned(folder, **selection)}


def test_a_target_attached_elsewhere_is_skipped_unless_named(tmp_path):
    adder_lab(tmp_path, '[targets.coco-sim]\nattached_to = "no-such-machine"')
    assert obstacles(tmp_path) == {"builtin": "skipped"}
    assert obstacles(tmp_path, targets=["coco-sim"]) == {"builtin": None}


def test_a_missing_tool_is_an_error_only_when_insisted_on(tmp_path):
    absent = '[toolchains.lwasm]\ncc = "no-such-assembler"\n[targets.coco-sim]\n'
    adder_lab(tmp_path, absent + 'toolchains = ["builtin", "lwasm"]')
    assert obstacles(tmp_path, targets=["coco-sim"]) == {"builtin": None, "lwasm": "skipped"}
    assert obstacles(tmp_path, toolchains=["lwasm"]) == {"lwasm": "build-failed"}
    adder_lab(tmp_path, absent + 'toolchains = ["lwasm"]')
    assert obstacles(tmp_path) == {"lwasm": "skipped"}
    assert obstacles(tmp_path, targets=["coco-sim"]) == {"lwasm": "build-failed"}


def test_a_benchmark_extends_a_bundled_one_without_copying_it(tmp_path):
    bench = """extends = "mnist"
        params.images = 5
        variants.mine.sources = ["mine.c", "mnist.c"]"""
    make_lab(tmp_path, {"bench.toml": bench, "mine.c": ""})
    demo = load_lab(tmp_path / "lab.toml").benchmark("demo")
    (params,) = sweep(demo, {}, tmp_path, tmp_path)
    workload = workload_for(demo, "mine", params)
    mine, inherited = (job_for(demo, name, workload) for name in ("mine", "integer"))
    assert (workload.ops, mine.folder, inherited.folder) == (5, demo.folder, ROOT / "benchmarks/mnist")
    assert ("gif.h" in mine.generated, "gif.h" in inherited.generated) == (True, False)
    (demo.folder / "gif.h").touch()
    changed = job_for(demo, "integer", workload)
    assert (changed.folder, "gif.c" in changed.generated, "gif.h" in changed.generated) == (
        demo.folder,
        True,
        False,
    )
