"""Building for any CoCo target."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.job import Job
from retrobench.harness.model.settings import Toolchain
from retrobench.harness.model.variant import Variant
from retrobench.targets.coco.builders import for_toolchain
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.assembler import assemble
from retrobench.targets.m6809.symbol_files import parse_symbols, read_symbols
from tests.support.coco_jobs import build
from tests.support.tools import need

BUILTIN = Toolchain(name="builtin")
MAIN = ' org $3000\nstart fcb GIVEN\n include "made.inc"\n include "part é.inc"\n end start\n'


@pytest.fixture(params=["builtin", "lwasm"])
def toolchain(request):
    return Toolchain(name=request.param, cc=need("lwasm") if request.param == "lwasm" else None)


def built(folder, toolchain, given=1, made=2):
    job = Job(folder, Variant(sources=["main.asm"]), {"GIVEN": given}, {"made.inc": b" fcb %d\n" % made})
    program = build(job, toolchain)
    assert program.symbols["start"] == program.image.entry == 0x3000
    return list(program.image.segments[0].data)


def test_every_change_reaches_the_program(tmp_path, toolchain):
    (tmp_path / "main.asm").write_text(MAIN)
    part, inner = tmp_path / "part é.inc", tmp_path / "inner.bin"
    part.write_text(" fcb 3\n")
    assert built(tmp_path, toolchain) == [1, 2, 3]
    assert built(tmp_path, toolchain, given=4, made=5) == [4, 5, 3]
    part.write_text(' includebin "inner.bin"\n')
    for byte in (6, 7, 6):
        inner.write_bytes(bytes([byte]))
        assert built(tmp_path, toolchain) == [1, 2, byte]
    inner.unlink()
    with pytest.raises(BuildFailed):
        built(tmp_path, toolchain)


def test_an_error_names_its_line(tmp_path, toolchain):
    (tmp_path / "main.asm").write_text(" org $3000\n frob\n")
    with pytest.raises(BuildFailed, match=r"main\.asm\D{1,7}2"):
        built(tmp_path, toolchain)


def builder_for(variant, toolchain=BUILTIN, cpu="6809"):
    return next((each for each in for_toolchain(toolchain, cpu) if each.accepts(variant)), None)


def binary_of(folder, toolchain, files, given=None, target_cpu="6809", **variant):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    variant = Variant(**variant) if "binary" in variant else Variant(**{"sources": ["main.asm"], **variant})
    return builder_for(variant, toolchain, target_cpu).build(Job(folder, variant, given or {}))


def code_of(binary):
    return b"".join(data for _, data in decb.parse(binary.data).segments).hex()


def test_what_each_toolchain_accepts():
    assert builder_for(Variant(sources=["A.ASM", "b.a09"]))
    assert builder_for(Variant(make=[], binary="GAME.BIN"))
    assert not builder_for(Variant(sources=["a.c", "b.s"]))
    assert builder_for(Variant(sources=["a.c", "b.s"]), Toolchain(name="cmoc", cc="cmoc"))


@pytest.mark.parametrize("seed", range(3))
def test_after_any_one_edit_the_binary_is_a_fresh_builds(tmp_path, toolchain, seed):
    rng, home, far = random.Random(seed), tmp_path / "bench", tmp_path / "far.inc"
    search = [home / "src", home / "first", tmp_path / "second", home]
    for folder in search:
        folder.mkdir(parents=True, exist_ok=True)
    main = f' org $3000\n fcb GIVEN,FLAG,EXTRA\n include "k.inc"\n includebin "k.raw"\n include "{far}"\n'
    wrapper = tmp_path / "lwasm-wrapper"
    values = {"GIVEN": 1, "FLAG": 2, "EXTRA": 3}
    if toolchain.cc:
        real, toolchain = toolchain.cc, Toolchain(name="lwasm", cc=str(wrapper))

    def edit(kind):
        number = rng.randrange(256)
        if kind in values:
            values[kind] = number
        if kind == "EXTRA" and toolchain.cc:  # the wrapper stays as it is, and what is behind it changes
            wrapper.write_text(f'#!/bin/sh\nexec {real} -DEXTRA="$(cat {tmp_path}/extra)" "$@"\n')
            wrapper.chmod(0o755)
            (tmp_path / "extra").write_text(str(number))
        elif kind == "main":
            (home / "src/main.asm").write_text(f"{main} fcb {number}\n")
        elif kind == "far":
            far.write_text(f" fcb {number}\n")
        elif kind in ("k.inc", "k.raw"):
            (rng.choice(search) / kind).write_text(f" fcb {number}\n")
        elif kind == "remove":
            (rng.choice(search[:-1]) / rng.choice(["k.inc", "k.raw"])).unlink(missing_ok=True)

    for name in ("k.inc", "k.raw"):
        (home / name).write_text(" fcb 0\n")
    for kind in ("main", "far", "EXTRA"):
        edit(kind)
    for _ in range(25):
        edit(rng.choice([*values, "main", "far", "k.inc", "k.raw", "remove"]))
        flags = [f"-DFLAG={values['FLAG']}", "-I", "first", "--includedir=../second"]
        flags += [] if toolchain.cc else [f"-DEXTRA={values['EXTRA']}"]
        given = {"GIVEN": values["GIVEN"]}
        binary = binary_of(home, toolchain, {}, given, sources=["src/main.asm"], flags=flags)
        by_hand = assemble(home / "src/main.asm", defines=values, include_dirs=search)
        assert binary.data == decb.dump(by_hand.image)
        assert {file.resolve() for file in binary.inputs} == {file.resolve() for file in by_hand.files}


def test_flags_apply_and_are_recorded(tmp_path, toolchain):
    flags = ["-DN=$20", "--define", "ON", "--pragma=cescapes,6800compat"]
    binary = binary_of(tmp_path, toolchain, {"main.asm": ' fcb N,ON\n fcc "\\n"\n inx\n'}, flags=flags)
    assert code_of(binary) == "20010a3001"
    assert binary.flags.endswith("'-DN=$20' --define ON --pragma=cescapes,6800compat")


@pytest.mark.parametrize(
    ("source", "variant", "cause"),
    [
        ("N set 2\n fcb N\n", {}, "ifndef N"),
        (" fcb N\nN set 1\n", {}, "ifndef N"),
        ("N equ 2\n fcb N\n", {}, "ifndef N|Multiply defined"),
        (" fcb N\n", {"flags": ["-DN=2"]}, "Take it out of flags"),
        (" fcb N\n", {"flags": ["--raw"]}, "--format=raw"),
        (" fcb N\n", {"flags": ["-o", "x"]}, "--output"),
        (" fcb N\n", {"flags": ["--frob"]}, "frob"),
        (" fcb N\n", {"flags": ["-I"]}, "needs a value"),
        (" fcb N\n", {"flags": ["--6809"], "cpu": "6309"}, "Remove one"),
        (" fcb N\n", {"sources": ["main.asm", "other.asm"]}, "does not include it"),
        (" ldq #N\n", {}, "6309"),
    ],
)
def test_what_cannot_apply_is_refused(tmp_path, toolchain, source, variant, cause):
    with pytest.raises(BuildFailed, match=cause):
        binary_of(tmp_path, toolchain, {"main.asm": source, "other.asm": " rts\n"}, {"N": 1}, **variant)


def test_a_default_in_the_source_gives_way_and_unused_defines_are_named(tmp_path, toolchain):
    files = {"main.asm": ' ifndef N\nN equ 2\n endc\n* M\n fcb N ; M\n include "b.asm"\n', "b.asm": " rts\n"}
    binary = binary_of(tmp_path, toolchain, files, {"N": 7, "M": 1}, sources=["main.asm", "b.asm"])
    assert (code_of(binary), binary.unused_defines) == ("0739", ["M"])


def test_the_processor_is_the_variants_or_else_the_6809_where_that_can_be(tmp_path, toolchain):
    files = {"main.asm": "w equ 1\n lda w,x\n"}
    assert code_of(binary_of(tmp_path, toolchain, files, target_cpu="6309")) == "a601"
    assert code_of(binary_of(tmp_path, toolchain, files, target_cpu="6309", cpu="6309")) == "a68e"
    assert code_of(binary_of(tmp_path, toolchain, {"main.asm": " clrd\n"}, target_cpu="6309")) == "104f"


def test_the_built_in_assembler_describes_the_program(tmp_path):
    binary = binary_of(tmp_path, BUILTIN, {"main.asm": " org 256\n pshs a, b\n lda 5\n fcb 1\n rmb 3\n"})
    assert binary.instructions == {256: (tmp_path / "main.asm", 2), 258: (tmp_path / "main.asm", 3)}
    assert (binary.direct_pages, binary.reserved) == ({258: 0}, [range(261, 264)])
    assert "line 2: warning" in binary.warnings[0]


SECTIONS = {
    "main.asm": " section code\nhelp extern\n export go\ngo jmp help\n endsection\n",
    "help.asm": " section code\n export help\nhelp lda #N\n rts\n endsection\n",
    "link.script": "section code load 3000\nentry go\n",
}


def test_sources_in_sections_are_linked(tmp_path):
    lwasm = Toolchain(name="lwasm", cc=need("lwasm"))
    variant = {"sources": ["main.asm", "help.asm"], "libs": ["--script=link.script"]}
    binary = binary_of(tmp_path, lwasm, SECTIONS, {"N": 5}, **variant)
    assert (code_of(binary), binary.labels) == ("7e3003860539", {0x3000: "go", 0x3003: "help"})
    assert {file.name for file in binary.inputs} == set(SECTIONS)
    assert code_of(binary_of(tmp_path, lwasm, {}, {"N": 5}, sources=variant["sources"])).endswith("860539")


PROJECT = {
    "Makefile": "game.bin: src/game.asm\n\tcd src && lwasm -9 -b -DOWN=2 -o ../game.bin game.asm\n",
    "src/game.asm": " org $3000\nOWN set OWN+1\ngo fcb OWN,N\n end go\n",
}


@pytest.mark.slow
def test_a_makefile_is_built_by_the_toolchain_and_keeps_its_labels(tmp_path, toolchain):
    need("make")
    binary = binary_of(tmp_path, toolchain, PROJECT, {"N": "$10", "M": 1}, make=[], binary="game.bin")
    assert (code_of(binary), binary.labels, binary.unused_defines) == ("0310", {0x3000: "go"}, ["M"])
    assert {file.name for file in binary.inputs} == {"Makefile", "game.asm"}
    assert not (tmp_path / "game.bin").exists()
    with pytest.raises(BuildFailed, match="ifndef OWN"):
        binary_of(tmp_path, toolchain, {}, {"N": 1, "OWN": 1}, make=[], binary="game.bin")


@pytest.mark.parametrize(("command", "cause"), [("echo 1 >a.bin", "never called"), ("cmoc a.c", "-c cmoc")])
def test_a_build_that_goes_round_the_toolchain_is_refused(tmp_path, command, cause):
    with pytest.raises(BuildFailed, match=cause):
        binary_of(tmp_path, BUILTIN, {}, build=[command], binary="a.bin")


def test_a_build_that_links_has_the_linkers_labels(tmp_path):
    commands = [f"lwasm --obj -o {name}.o {name}.asm" for name in ("main", "help")]
    commands.append("lwlink --script=link.script -o a.bin main.o help.o")
    lwasm = Toolchain(name="lwasm", cc=need("lwasm"))
    binary = binary_of(tmp_path, lwasm, SECTIONS, {"N": 5}, build=commands, binary="a.bin")
    assert (code_of(binary), binary.symbols["help"], binary.unused_defines) == ("7e3003860539", 0x3003, [])


C_PROGRAM = {
    "main.c": '#include "k.h"\nint total;\nint main() { total = N * K; return 0; } /* M */\n',
    "k.h": "#define K 3\n",
}


@pytest.mark.parametrize("how", [{"sources": ["main.c"]}, {"build": ["cmoc main.c"], "binary": "main.bin"}])
def test_cmoc(tmp_path, how):
    cmoc = Toolchain(name="cmoc", cc=need("cmoc"))
    binary = binary_of(tmp_path, cmoc, C_PROGRAM, {"N": 5, "M": 1}, **how)
    assert ({file.name for file in binary.inputs}, binary.unused_defines) == (set(C_PROGRAM), ["M"])
    assert {"main", "total"} <= binary.symbols.keys()
    with pytest.raises(BuildFailed, match="#ifndef K"):
        binary_of(tmp_path, cmoc, {}, {"N": 5, "K": 1}, **how)
    subprocess.run([cmoc.cc, "-DN=5", "main.c"], cwd=tmp_path, check=True)
    assert binary.data == (tmp_path / "main.bin").read_bytes()


def test_a_ready_built_binary_takes_the_labels_of_the_map_beside_it(tmp_path):
    (tmp_path / "a.bin").write_bytes(decb.dump(decb.Image([decb.Segment(0x3000, b"9")], 0x3000)))
    binary = binary_of(tmp_path, BUILTIN, {"a.map": "Symbol: go (a.bin) = 3000\n"}, binary="a.bin")
    assert (binary.labels, [file.name for file in binary.inputs]) == ({0x3000: "go"}, ["a.bin", "a.map"])


@pytest.mark.parametrize(
    "text",
    [
        "Section: code (a.o) load at 3000, length 0001\nSymbol: go (a b.o) = 3000\n",
        "\ufeffgo EQU $3000\r\nn SET $0001\r\nn SET $0002\r\n",
        "go: equ 12288 ; the start\n",
        "3000 39   (a.asm):00001   go rts\n\nSymbol Table:\n[ G] go        3000\n",
        "3000  39     5   a.asm:1  go rts\n\n3000  go\n",
    ],
)
def test_symbol_files(text):
    assert parse_symbols(text.encode()) == {"go": 0x3000}


def test_a_file_without_symbols_is_named():
    with pytest.raises(UsageError, match="holds no symbols"):
        read_symbols(Path(shutil.which("sh")), decb.dump(decb.Image([], 0)))
