"""`lab time`, as a user runs it."""

import json
import subprocess
import sys

import pytest
from PIL import Image

from tests.support.tools import lab

# LDD #$4849, STD $3F00, STD $0400, RTS
BINARY = bytes.fromhex("00 000a 3000  cc4849 fd3f00 fd0400 39  ff 0000 3000")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "HI.BIN").write_bytes(BINARY)
    return tmp_path


def test_json_is_all_that_it_prints(folder):
    done = lab(
        "time", "HI.BIN", "-t", "coco-sim", "--peek", "3f00:3", "--peek", "$400:3", "--json", cwd=folder
    )
    assert (done.returncode, done.stderr) == (0, "")
    result = json.loads(done.stdout)
    assert (result["cycles"], result["timing"]) == (20, "counted")
    assert result["peek"] == {"3F00": "484900", "0400": "484960"}


def test_a_source_with_a_breach_and_the_screen(folder):
    (folder / "fast.asm").write_text(" org $3000\n sta $ffd9\n rts\ndata fcb 1,2\n")
    done = lab("time", "fast.asm", "--peek", "data:2", "--screen", "screen.png", cwd=folder)
    assert done.returncode == 0
    assert done.stdout.startswith("10 cycles")
    assert "data: 01 02" in done.stdout
    assert "sets the speed" in done.stderr
    with Image.open(folder / "screen.png") as image:
        assert image.format == "PNG"


def test_a_benchmark_is_timed_as_by_lab_run(folder):
    (folder / "s.asm").write_text(
        " org $3000\nbench_setup inc data\n rts\nbench_run lda data\n rts\n"
        "bench_finish inc data\n rts\ndata fcb 6\n"
    )
    done = lab("time", "s.asm", "--peek", "data:1", "--json", cwd=folder)
    result = json.loads(done.stdout)
    assert (result["cycles"], result["registers"]["a"], result["peek"]) == (10, 7, {"data": "08"})
    assert done.stderr == ""


@pytest.mark.parametrize(
    ("source", "remark"),
    [
        (
            " org $3000\nhelper rts\nmain bra helper\n",
            "first byte, $3000 (helper). Name one with `end LABEL`",
        ),
        ("main rts\n end main\n", "begin it with `org $2000`"),
    ],
)
def test_a_missing_entry_or_org_is_pointed_out(folder, source, remark):
    (folder / "s.asm").write_text(source)
    assert remark in lab("time", "s.asm", cwd=folder).stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--peek", "3F00"], 2, "3F00:16"),
        (["--peek", "FFFF:2"], 2, "do not fit"),
        (["-t", "host"], 2, "not a CoCo"),
        (["-t", "coco-sin"], 2, "coco-sim"),
        (["--timeout", "nan"], 2, "number of seconds"),
        (["--screen", "no/such.png"], 2, "no/such.png"),
        (["--until", "done"], 2, "no symbol done"),
        (["--keys", "~"], 2, "keyboard has no '~'"),
        (["--trace", "HI.BIN"], 2, "cannot be written"),
        (["-D", "N=1"], 2, "already built"),
    ],
)
def test_a_mistake_gets_a_message(folder, arguments, status, message):
    done = lab("time", "HI.BIN", "--json", *arguments, cwd=folder)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_a_file_that_is_no_program_is_named(folder):
    (folder / "HI.BIN").write_bytes(BINARY[:-3])
    done = lab("time", "HI.BIN", cwd=folder)
    assert done.returncode == 2
    assert "HI.BIN: Not a DECB binary" in done.stderr


def test_it_loads_no_heavy_library(folder):
    argv = [
        sys.executable,
        "-X",
        "importtime",
        "-c",
        "import retrobench.harness.cli; retrobench.harness.cli.main()",
        "time",
        "HI.BIN",
    ]
    done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "rich", "PIL", "pandas", "serial", "paramiko"}


def timed(folder, source, *arguments):
    (folder / "s.asm").write_text(" org $3000\n" + source.replace("|", "\n") + "\n end start\n")
    done = lab("time", "s.asm", "--json", *arguments, cwd=folder)
    return json.loads(done.stdout), done


def test_a_crash_still_gives_everything_and_shows_the_way_there(folder):
    source = "start inc n| bsr outer| rts|outer bsr inner| rts|inner ldb #7| fcb $15|n fcb 1"
    result, done = timed(folder, source, "--peek", "n:1", "--screen", "s.png")
    assert (done.returncode, result["stop"], result["cycles"]) == (1, "crash", 7 + 7 + 7 + 2)
    assert (result["peek"], result["registers"]["b"], result["bytes"]) == ({"n": "02"}, 7, 13)
    assert (folder / "s.png").exists()
    assert "$3009 (inner), called from $3006 (outer)\n  $3006 (outer), called from $3003" in done.stderr
    assert "ldb #$07" in done.stderr


def test_a_time_out_gives_its_count(folder):
    result, done = timed(folder, "start leax 1,x| bne start| leay 1,y| bra start", "--timeout", "1")
    assert (done.returncode, result["stop"]) == (1, "timeout")
    assert 894_886 <= result["cycles"] < 894_900
    assert "--timeout" in done.stderr


def test_calls_until_defines_trace_and_watch(folder):
    (folder / "lib").mkdir()
    (folder / "lib" / "n.inc").write_text("n fcb 0\n")
    source = 'start rts|set lda #N| sta n| rts|go inc n| inc n|last inc n| rts| include "n.inc"'
    options = "--call set --call go --until last -D N=5 -I lib --watch n:1 --trace t.txt --peek last+4:1"
    result, done = timed(folder, source, *options.split())
    assert (done.returncode, result["stop"], result["cycles"]) == (0, "until", 14)
    assert result["peek"] == {"last+4": "07"}
    assert result["watch"][1] == "cycle 14: $300A (go+3) writes $07 to $3011 (n), which held $06"
    first, second = (folder / "t.txt").read_text().splitlines()
    assert (first.split()[:5], second.split()[0]) == (["0", "3007", "go", "inc", "n"], "7")


def test_keys_in_and_text_out(folder):
    result, _ = timed(folder, "start jsr [$A000]| beq start| jsr [$A002]| bra start", "--keys", r"HI\n")
    assert (result["stop"], result["console"]) == ("key", "HI\n")


def test_a_binary_takes_its_labels_from_a_map(folder):
    (folder / "hi.map").write_text("second equ $3003\nresult equ $3F00\n")
    done = lab("time", "HI.BIN", "--symbols", "hi.map", "--call", "second", "--peek", "result:1", cwd=folder)
    assert done.stdout.startswith("17 cycles")
    assert "result: 00" in done.stdout


def test_a_routine_that_happens_to_be_called_bench_run(folder):
    result, done = timed(folder, "start ldy #bench_run| jmp ,y|bench_run rts")
    assert result["cycles"] == 4 + 3 + 5
    assert "--call bench_run" in done.stderr
