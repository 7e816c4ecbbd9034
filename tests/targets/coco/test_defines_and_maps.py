"""A row names only defines and flags that applied, and takes labels only from the same build."""

import hashlib
import os

import pytest

from retrobench import connect
from retrobench.harness.errors import BuildFailed
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.coco.program import program_of
from retrobench.targets.m6809 import decb
from tests.support.tools import need
from tests.targets.coco.test_build import BUILTIN, binary_of, code_of


def named(name):
    return Toolchain(name=name, cc=None if name == "builtin" else need(name))


@pytest.fixture(params=["builtin", "lwasm", "linked"])
def assemble(request, tmp_path):
    def from_lines(lines, given=None, **variant):
        text = "".join(f" {line}\n" for line in lines.split("|"))
        if request.param == "linked":
            text = f" section code\n{text} endsection\n"
        toolchain = BUILTIN if request.param == "builtin" else named("lwasm")
        return binary_of(tmp_path, toolchain, {"main.asm": text}, given, **variant)

    return from_lines


@pytest.mark.parametrize(
    ("lines", "value", "used"),
    [
        ("ifdef N|nop|endc|rts", 1, True),
        ("ifdef N|nop|endc|rts", 2, False),
        ("ifndef N|N: equ 5|endc|rts", 0, False),
        ("ifndef N|N: equ 5|endc|rts", 9, False),
        ("ifne 0|ldx #N|endc|rts", 9, False),
        ("ifeq N-3|nop|endc|rts", 9, True),
        ("ldx #N", 9, True),
    ],
)
def test_a_define_is_used_only_if_its_value_is(assemble, lines, value, used):
    assert assemble(lines, {"N": value}).unused_defines == ([] if used else ["N"])


@pytest.mark.parametrize("how", [{"given": {"N": 0}}, {"flags": ["-DN=0"]}])
def test_a_zero_must_not_switch_code_on(assemble, how):
    with pytest.raises(BuildFailed, match="N=0 would switch it on"):
        assemble("ifdef N|nop|endc|rts", **how)
    assert code_of(assemble("ifndef N|error no|endc|rts", **how)) == "39"


def test_nor_must_a_word_for_off():
    source = " org $3000\n ifdef N\n nop\n endc\n rts\n"
    with connect("coco-sim") as coco:
        assert coco.assemble(source, defines={"N": "yes"}).call().cycles == 7
        with pytest.raises(BuildFailed, match="N=no would switch it on"):
            coco.assemble(source, defines={"N": "no"})


def test_a_variants_define_must_be_known_to_its_sources():
    source = " org $3000\n ifne 0\n ldx #OTHER\n endc\n ifdef FAST\n nop\n endc\n rts ; FASTT\n"
    with connect("coco-sim") as coco:
        assert coco.assemble(source, defines={"FAST": 1, "OTHER": 5}).call().cycles == 7
        for misspelt in ({"defines": {"FASTT": 1}}, {"flags": ["-DFASTT"]}):
            with pytest.raises(BuildFailed, match="Did you mean FAST"):
                coco.assemble(source, **misspelt)


@pytest.mark.parametrize(
    ("toolchain", "name", "source"),
    [
        ("builtin", "a.asm", " ifndef N\nN equ 9\n endc\n ifne 0\n fcb %s\n endc\n org $3000\n rts\n"),
        ("cmoc", "a.c", "#ifndef N\n#define N 9\n#endif\n#if 0\nint n = %s;\n#endif\nvoid main() {}\n"),
    ],
)
def test_its_own_default_does_not_make_it_known(tmp_path, toolchain, name, source):
    named(toolchain)
    with connect("coco-sim", toolchain) as coco:
        (tmp_path / name).write_text(source % "N")
        coco.build(tmp_path / name, defines={"N": 5})
        (tmp_path / name).write_text(source % "9")
        with pytest.raises(BuildFailed, match="no source uses the macro N"):
            coco.build(tmp_path / name, defines={"N": 5})


@pytest.mark.parametrize(("use", "unused"), [(" ldx #5", ["N"]), (" ldx #B", []), ("bench_piece equ B", [])])
def test_nor_if_it_goes_only_into_constants_that_nothing_uses(tmp_path, use, unused):
    source = f" ifndef N\nN equ 1\n endc\nc@ equ N\nB equ c@*2\n rts\n{use}\n"
    assert binary_of(tmp_path, BUILTIN, {"main.asm": source}, {"N": 3}).unused_defines == unused


def test_a_define_that_does_not_fit_is_refused(assemble):
    with pytest.raises(BuildFailed, match="N is too large"):
        assemble("ldx #N", {"N": 70_000})
    with pytest.raises(BuildFailed, match="N is too large"):
        assemble("fcb N", {"N": 300})
    assert code_of(assemble("ldx #N&$FFFF", {"N": 0x12345})) == "8e2345"
    assert code_of(assemble("ldx #N", {"N": 0x10000})) == "8e0000"
    assert code_of(assemble("fdb N/65536,N", {"N": 0x12345})) == "00012345"


@pytest.mark.parametrize(
    ("lines", "value"),
    [
        ("ldx #N/2", 140_000),
        ("ldx #N*100", 660),
        ("ifle N|error no|endc|ldx #N", 70_000),
        ("fcb N/256,N", 70_000),
        ("ldb #N/1000|ldx #N", 70_000),
    ],
)
def test_whatever_else_is_done_with_it(assemble, lines, value):
    with pytest.raises(BuildFailed, match="N is too large"):
        assemble(lines, {"N": value})


def test_a_define_may_be_stored_in_parts(assemble):
    assert code_of(assemble("HIGH: equ N/$100|lda #HIGH|fcb N", {"N": 0x1234})) == "861234"
    assert code_of(assemble("fcb N/65536,N/256,N", {"N": 0x123456})) == "123456"


def test_two_numbers_are_not_taken_for_the_first(assemble):
    with pytest.raises(BuildFailed, match="'2 4'"):
        assemble("ldx #N", {"N": "2 4"})


@pytest.mark.parametrize("source", [" fcb N\n", " ldx #LATER\nLATER equ SIZE*8\nSIZE equ N*100\n"])
def test_nor_may_what_is_worked_out_from_it_be_cut(tmp_path, source):
    with pytest.raises(BuildFailed, match=r"main\.asm:1 cannot hold"):
        binary_of(tmp_path, BUILTIN, {"main.asm": source}, {"N": 300})


def test_switches_may_be_joined_as_in_lwasm(assemble):
    assert code_of(assemble("ifndef N|N: equ 1|endc|fcb N,M", flags=["-9DN=5", "-DM="])) == "0500"


@pytest.mark.parametrize(
    "rest",
    ["bench_run: rts", "bench_setup:|rts", "end|include more.asm", "m: macro|\\1: rts|endm|m bench_run"],
)
def test_a_label_of_the_contract_may_not_stand_after_end(tmp_path, assemble, rest):
    (tmp_path / "more.asm").write_text("bench_run rts\n")
    with pytest.raises(BuildFailed, match=r"asm:\d defines bench_\w+ after `end`"):
        assemble(f"rts|end|{rest}")


@pytest.mark.parametrize("rest", ["bench_run: nop", "\nbench_setup is not needed.", "include missing.asm"])
def test_notes_and_old_code_may(assemble, rest):
    assert code_of(assemble(f"bench_run: rts|end|{rest}")) == "39"


def test_nor_may_a_projects_call_end_before_its_second_source(tmp_path):
    files = {"a.asm": " org $3000\ngo rts\n end go\n", "b.asm": "bench_run rts\n"}
    with pytest.raises(BuildFailed, match=r"b\.asm:1 defines bench_run after"):
        binary_of(tmp_path, BUILTIN, files, build=["lwasm -bo a.bin a.asm b.asm"], binary="a.bin")


@pytest.mark.parametrize("name", ["bench_run", "bench_setup", "bench_finish", "bench_output_end"])
def test_nor_may_two_linked_modules_have_one(tmp_path, name):
    need("lwasm")
    files = [tmp_path / "a.asm", tmp_path / "b.asm"]
    for file in files:
        file.write_text(f" section code\n export {name}\n{name} rts\n endsection\n")
    with connect("coco-sim", "lwasm") as coco, pytest.raises(BuildFailed, match=f"more than one {name},"):
        coco.build(*files)


def test_the_room_for_input_ends_at_the_next_variable(assemble):
    assert program_of(assemble("rts|bench_input: rmb 2|other: rmb 9")).input_space() == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["builtin", "lwasm"])
def test_defines_in_a_projects_own_build(tmp_path, name):
    files = {"a.asm": " org $3000\ngo fcb F\n", "b.asm": " fcb N\n"}
    build = {"build": [f"lwasm -9bo {each}.bin {each}.asm" for each in "ab"], "binary": "a.bin"}
    binary = binary_of(tmp_path, named(name), files, {"N": 5}, flags=["-DF=$20"], **build)
    assert (code_of(binary), binary.unused_defines, binary.labels) == ("20", ["N"], {0x3000: "go"})
    with pytest.raises(BuildFailed, match="ifndef F"):
        binary_of(tmp_path, named(name), {"a.asm": "F set 1\n fcb F\n"}, {"N": 5}, flags=["-DF=2"], **build)


@pytest.mark.slow
@pytest.mark.parametrize(
    "how", [{"sources": ["a.c"]}, {"build": ["cmoc -O2 -D OTHER=2 -o a.bin a.c"], "binary": "a.bin"}]
)
def test_cmoc_gets_the_labs_flags_last_and_tells_which_values_it_used(tmp_path, how):
    source = (
        "#ifndef GUARD\n#define GUARD 5\n#endif\n#ifdef ON\nint on;\n#endif\n#ifdef OFF\nint off;\n#endif\n"
        "#if LEVEL == 3 && OTHER\nint three;\n#endif\n"
        "int t; int main() { for (int i = 0; i < N; i++) t += i; return 0; }\n"
    )
    given = {"GUARD": 1, "ON": 1, "OFF": 2, "LEVEL": 2, "N": 5}
    binary = binary_of(tmp_path, named("cmoc"), {"a.c": source}, given, flags=["-O0"], **how)
    assert binary.unused_defines == ["GUARD", "OFF"]
    with pytest.raises(BuildFailed, match="OFF=0 would switch it on"):
        binary_of(tmp_path, named("cmoc"), {}, given | {"OFF": 0}, **how)
    with pytest.raises(BuildFailed, match="OFF=0 would switch it on"):
        binary_of(tmp_path, named("cmoc"), {}, {"N": 5}, flags=["-DOFF=0"], **how)
    with pytest.raises(BuildFailed, match="#ifndef N"):
        binary_of(tmp_path, named("cmoc"), {"a.c": f"#define N 2\n{source}"}, flags=["-DN=5"], **how)
    (tmp_path / "a.c").write_text(source)
    assert binary.data == binary_of(tmp_path, named("cmoc"), {}, given, flags=["-O0"], sources=["a.c"]).data


def test_asking_for_the_version_is_not_building(tmp_path):
    with pytest.raises(BuildFailed, match="never called"):
        binary_of(tmp_path, BUILTIN, {}, build=["lwasm --version; echo 1 >a.bin"], binary="a.bin")


def test_a_build_takes_the_map_of_the_link_that_made_its_binary(tmp_path):
    files = {
        "a.asm": " section code\n nop\ngo rts\n endsection\n",
        "b.asm": " section code\ngo rts\n endsection\n",
        "a.map": "Symbol: go (a.o) = 3005\n",
        "script": "section code load 3000\n",
    }
    commands = [f"lwasm --obj -o {x}.o {x}.asm && lwlink -s script -o {x}.bin {x}.o" for x in "ab"]
    assert binary_of(tmp_path, named("lwasm"), files, build=commands, binary="a.bin").symbols["go"] == 0x3001


def test_a_map_that_is_older_than_its_binary_is_refused(tmp_path):
    (tmp_path / "a.bin").write_bytes(decb.dump(decb.Image([decb.Segment(0x3000, b"99")], 0x3000)))
    (tmp_path / "a.map").write_text("Symbol: go (a.bin) = 3000\n")
    os.utime(tmp_path / "a.map", (1000, 1000))
    with pytest.raises(BuildFailed, match=r"a\.map is older than a\.bin"):
        binary_of(tmp_path, BUILTIN, {}, binary="a.bin")
    assert binary_of(tmp_path, BUILTIN, {"a.sym": "go equ $3001\n"}, binary="a.bin").symbols == {"go": 0x3001}


@pytest.mark.parametrize("length", [1, 3])
def test_so_is_a_linkers_map_of_any_age_whose_sections_are_not_the_binarys(tmp_path, length):
    with_a_loader = decb.Image([decb.Segment(0x0176, b"~0\0"), decb.Segment(0x3000, b"99")], 0x3000)
    (tmp_path / "a.bin").write_bytes(decb.dump(with_a_loader))
    link_map = (
        "Section: code (a.o) load at 3000, length {:04X}\nSymbol: go (a.o) = 3000\n"
        "Section: bss (a.o) load at 4000, length 0010\n"
    )
    assert binary_of(tmp_path, BUILTIN, {"a.map": link_map.format(2)}, binary="a.bin").symbols == {
        "go": 0x3000
    }
    with pytest.raises(BuildFailed, match="map of another build"):
        binary_of(tmp_path, BUILTIN, {"a.map": link_map.format(length)}, binary="a.bin")


def test_a_row_relies_on_a_map_only_if_that_has_the_binarys_checksum(tmp_path):
    def sample(link_map, peek):
        (tmp_path / "a.map").write_text(link_map)
        with connect("coco-sim") as coco:
            return coco.build(tmp_path / "a.bin", peek=[peek]).run()

    binary = decb.dump(decb.Image([decb.Segment(0x3000, bytes.fromhex("12 7c4000 39"))], 0x3000))
    (tmp_path / "a.bin").write_bytes(binary)
    total, entry = "total equ $4000\n", "bench_run equ $3001\n"
    checksum = f"{hashlib.sha256(binary).hexdigest()}  a.bin\n"
    assert "sha256sum a.bin >>a.map" in sample(total, "total:1").unchecked
    assert "sha256sum a.bin >>a.map" in sample(entry, "4000:1").unchecked
    assert sample(total, "4000:1").unchecked == ""
    assert sample(total + checksum, "total:1").unchecked == ""
    with pytest.raises(BuildFailed, match="checksum that is not the binary's"):
        sample(f"{total}{'0' * 64}  a.bin\n{checksum}", "total:1")


@pytest.mark.parametrize("text", ["##..##\n", "go equ $3000\n{checksum} *a.bin\n"])
def test_the_age_of_such_a_map_does_not_matter_nor_that_of_a_games_level(tmp_path, text):
    binary = decb.dump(decb.Image([decb.Segment(0x3000, b"9")], 0x3000))
    (tmp_path / "a.bin").write_bytes(binary)
    (tmp_path / "a.map").write_text(text.format(checksum=hashlib.sha256(binary).hexdigest()))
    os.utime(tmp_path / "a.map", (1000, 1000))
    assert ("go" in binary_of(tmp_path, BUILTIN, {}, binary="a.bin").symbols) == ("go" in text)


@pytest.mark.slow
def test_a_misspelt_make_variable_is_refused(tmp_path):
    def built(setting):
        files = {
            "a.asm": " org $3000\n fcb N\n",
            "Makefile": "SIZE = 1\na.bin:\n\tlwasm -DN=$(SIZE) -bo $@ a.asm",
        }
        return binary_of(tmp_path, BUILTIN, files, make=[setting], binary="a.bin")

    assert code_of(built("SIZE=7")) == "07"
    with pytest.raises(BuildFailed, match="Did you mean SIZE"):
        built("SIZES=7")


def test_an_overlay_may_not_be_assembled_by_a_path(tmp_path):
    def built(first):
        files = {"a.asm": " org $3000\n fcb N\n includebin b.raw\n", "b.asm": " fcb N\n"}
        commands = [first, "lwasm -bo a.bin a.asm"]
        return binary_of(tmp_path, BUILTIN, files, {"N": 5}, build=commands, binary="a.bin")

    assert code_of(built("lwasm -DN=1 -ro b.raw b.asm")) == "0505"
    assert code_of(built("printf A >b.raw")) == "0541"
    with pytest.raises(BuildFailed, match=r"may make b\.raw"):
        built(f"{need('lwasm')} -DN=1 -ro b.raw b.asm")
