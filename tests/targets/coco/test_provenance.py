"""A row's toolchain, labels, defines and inputs are those of the calls that made its binary."""

import subprocess

import pytest

from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.settings import Toolchain
from tests.support.labs import write
from tests.support.tools import need
from tests.targets.coco.test_build import BUILTIN, binary_of, code_of
from tests.targets.coco.test_defines_and_maps import named

pytestmark = pytest.mark.slow

DEFAULT = " ifndef N\nN equ 1\n endc\n"
FILES = {
    "a.asm": f"{DEFAULT} org $3000\ngo ldx #N\n",
    "both.asm": ' org $3000\n includebin "packed"\n',
    "c.c": "char work(); int main() { return work(); }\n",
    "k.asm": ' include "k.inc"\n section code\n_work export\n_work ldx #N\n rts\n endsection\n',
    "k.inc": DEFAULT,
    "lone.c": "int main() { return N; }\n",
    "lone.asm": " section code\n rts\n endsection\n",
}


def built(folder, toolchain, *commands):
    return binary_of(folder, toolchain, FILES, {"N": 0x1234}, build=list(commands), binary="a.bin")


@pytest.mark.parametrize(
    ("name", "commands"),
    [
        ("cmoc", "cmoc lone.c; lwasm -bo a.bin a.asm"),
        ("builtin", "lwasm -bo other.bin a.asm; {lwasm} -bo a.bin a.asm"),
        ("lwasm", "lwasm --obj -o l.o lone.asm; {lwasm} --obj -o k.o k.asm; lwlink -o a.bin l.o k.o"),
    ],
)
def test_a_call_for_something_else_does_not_earn_the_toolchains_name(tmp_path, name, commands):
    with pytest.raises(BuildFailed, match=r"never called|k\.o without the toolchain"):
        built(tmp_path, named(name), commands.format(lwasm=need("lwasm")))


def test_a_padded_and_renamed_program_keeps_its_labels(tmp_path):
    binary = built(tmp_path, BUILTIN, "lwasm -bo b.bin a.asm", "cat b.bin k.inc >a.bin")
    assert (code_of(binary), binary.labels, binary.unused_defines) == ("8e1234", {0x3000: "go"}, [])


def test_a_source_that_the_build_removes_is_still_looked_at(tmp_path):
    def unused(source):
        commands = [f"echo '{source}' >t.asm", "lwasm -bo a.bin t.asm", "rm t.asm"]
        return built(tmp_path, BUILTIN, *commands).unused_defines

    assert (unused(" fdb N"), unused(" fdb 1")) == ([], ["N"])


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize(
    "command", ["cat a.asm | lwasm -bo a.bin /dev/stdin", "bash -c 'lwasm -bo a.bin <(cat a.asm)'"]
)
def test_a_source_may_come_through_a_pipe(tmp_path, name, command):
    binary = built(tmp_path, named(name), command)
    assert (code_of(binary), binary.labels, binary.unused_defines) == ("8e1234", {0x3000: "go"}, [])


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
def test_one_call_reads_its_sources_in_turn(tmp_path, name):
    def run(value):
        files = {"a.asm": " org $3000\n ifne N\n nop\n endc\n", "b.asm": " ldx #N\n"}
        how = {"build": ["lwasm -bo a.bin a.asm b.asm"], "binary": "a.bin"}
        return code_of(binary_of(tmp_path, named(name), files, {"N": value}, **how))

    assert run(0x1234) == "128e1234"
    with pytest.raises(BuildFailed, match=r"b\.asm:1 cannot hold 70,000"):
        run(70_000)


def test_a_define_may_arrive_by_way_of_another_command(tmp_path):
    commands = ["lwasm -ro raw a.asm", "tr a b <raw >packed", "lwasm -bo a.bin both.asm"]
    binary = built(tmp_path, BUILTIN, *commands)
    assert (code_of(binary), binary.unused_defines) == ("8e1234", [])


def test_a_member_that_the_linker_leaves_out_uses_no_define(tmp_path):
    objects = "lwasm --obj -o l.o lone.asm; lwasm --obj -o k.o k.asm; lwar -c libk.a k.o"
    assert built(tmp_path, named("lwasm"), objects, "lwlink -o a.bin l.o -L. -lk").unused_defines == ["N"]


@pytest.mark.parametrize(
    "how",
    [
        {"sources": ["c.c", "k.asm"]},
        {"build": ["cmoc -o a.bin c.c k.asm"], "binary": "a.bin"},
        {"build": ["cmoc -c c.c", "lwasm --obj -o k.o k.asm", "cmoc -o a.bin c.o k.o"], "binary": "a.bin"},
    ],
)
def test_the_assembly_beside_c_gets_the_defines_and_names_its_includes(tmp_path, how):
    binary = binary_of(tmp_path, named("cmoc"), FILES, {"N": 0x1234, "M": '"text"'}, **how)
    assert ("8e123439" in code_of(binary), binary.unused_defines) == (True, ["M"])
    assert {file.name for file in binary.inputs} == {"c.c", "k.asm", "k.inc"}


@pytest.mark.parametrize("how", [{"flags": ["-Llib"], "libs": ["-lk"]}, {"libs": ["-L", "lib", "-lk"]}])
def test_a_library_is_an_input_however_it_is_found(tmp_path, how):
    write(tmp_path, FILES)
    (tmp_path / "lib").mkdir()
    for command in ([need("lwasm"), "--obj", "-ok.o", "k.asm"], [need("lwar"), "-c", "lib/libk.a", "k.o"]):
        subprocess.run(command, cwd=tmp_path, check=True)
    binary = binary_of(tmp_path, named("cmoc"), {}, sources=["c.c"], **how)
    assert {file.name for file in binary.inputs} == {"c.c", "libk.a"}
    linked = binary_of(tmp_path, named("lwasm"), {}, sources=["lone.asm"], libs=["-L", "lib", "-l", "k"])
    assert {file.name for file in linked.inputs} == {"lone.asm", "libk.a"}
    made = built(tmp_path, named("cmoc"), "cmoc -c c.c", "cmoc -o a.bin c.o -Llib -lk")
    assert made.flags.partition("-lk")[2] == "; with ready-built libk.a"


def test_another_assembler_must_write_the_binary_and_its_labels(tmp_path):
    tool = tmp_path / "asm09"
    tool.write_text(f'#!/bin/sh\nexec {need("lwasm")} "$@"\n')
    tool.chmod(0o755)

    def run(command):
        files = {"a.asm": " org $3000\n nop\nbench_run rts\n"}
        return binary_of(
            tmp_path, Toolchain(name="other", cc=str(tool)), files, build=[command], binary="a.bin"
        )

    assert run("asm09 -bo a.bin --map=a.map a.asm").symbols == {"bench_run": 0x3001}
    with pytest.raises(BuildFailed, match="leaves no labels"):
        run("asm09 -bo a.bin a.asm")
    with pytest.raises(BuildFailed, match="never called"):
        run("asm09 -ro a.raw a.asm; lwasm -bo a.bin a.asm")


@pytest.mark.parametrize(
    "how",
    [{"sources": ["a.asm"]}, {"build": ["lwasm --obj -o a.o a.asm; lwlink -o a.bin a.o"], "binary": "a.bin"}],
)
def test_a_routine_of_the_contract_may_not_be_lost_in_linking(tmp_path, how):
    def symbols(rest):
        files = {"a.asm": f" section code\n nop\ninit rts\n{rest}"}
        return binary_of(tmp_path, named("lwasm"), files, **how).symbols

    assert symbols("bench_setup equ init\n endsection\n")["bench_setup"] == 0x2001
    with pytest.raises(BuildFailed, match="loses bench_setup"):
        symbols(" endsection\nbench_setup equ init\n")
