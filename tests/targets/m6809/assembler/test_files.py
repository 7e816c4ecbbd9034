"""Files as people save them, and how included files are found."""

import codecs

import pytest

from retrobench.targets.m6809.assembler import AssemblyError, assemble
from tests.support.assembly import assemble_text

CLEAN = b"m macro\n lda #\\1\n endm\n org $3000 ; here\na@ m 1\n bne a@\n\na@ rts\n"
SAVED = {
    "CRLF": CLEAN.replace(b"\n", b"\r\n"),
    "CR, as on the CoCo": CLEAN.replace(b"\n", b"\r"),
    "byte-order mark": codecs.BOM_UTF8 + CLEAN,
    "tabs": CLEAN.replace(b" ", b"\t"),
    "upper case": CLEAN.upper(),
    "trailing blanks": CLEAN.replace(b"\n", b" \t\n"),
    "no last line end": CLEAN.rstrip(),
    "UTF-8 comment": CLEAN.replace(b"here", "\u00e0 \u2028 \u0085 ici".encode()),
    "code page 437 comment": CLEAN.replace(b"here", b"\xc4\x85\xa0\xff \x1a \x0c there"),
    "Ctrl-Z": CLEAN.rstrip() + b"\x1a",
    "Ctrl-Z, then junk": CLEAN + b"\x1a\r\n\xe5\xe5 junk",
    "sector padding": CLEAN + bytes(200),
    "form feed": CLEAN.replace(b"\n\n", b"\n\f\n"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_clean_result(name):
    assert assemble_text(SAVED[name]).raw() == bytes.fromhex("8601 26fc 39")


def test_utf_16_is_named():
    with pytest.raises(AssemblyError, match="UTF-16"):
        assemble_text(CLEAN.decode().encode("utf-16"))


def test_a_string_keeps_the_files_own_bytes():
    assert assemble_text(b' fcc "\xe9\xc3\xa9"').raw() == b"\xe9\xc3\xa9"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder / "main.asm"


def test_includes_come_from_memory_then_beside_the_includer_then_the_path(tmp_path):
    files = {
        "main.asm": ' include "été 2/one.asm"\n use two.asm\n includebin three.bin comment\n',
        "été 2/one.asm": " include two.asm\n",
        "été 2/two.asm": " fcb 1\n",
        "lib/two.asm": " fcb 2\n",
        "three.bin": "on disk",
    }
    main = write(tmp_path, files)
    assembly = assemble(main, generated={"three.bin": b"\x03"}, include_dirs=[tmp_path / "lib"])
    assert assembly.raw() == b"\x01\x02\x03"
    assert assembly.files == [tmp_path / name for name in files if name != "three.bin"]


def test_a_fault_in_an_included_file_names_both_files(tmp_path):
    main = write(tmp_path, {"main.asm": " include é.asm\nv nop\n", "é.asm": "\nv nop\n"})
    with pytest.raises(AssemblyError, match=r"main\.asm, line 2: v is already defined at .*/é\.asm, line 2"):
        assemble(main)


@pytest.mark.parametrize("name", [".", "x" * 3000, "nul\0byte"], ids=["folder", "overlong", "nul"])
def test_what_is_not_a_file_cannot_be_included(name):
    with pytest.raises(AssemblyError, match="there is no file"):
        assemble_text(f" includebin {name}\n")


def test_a_missing_or_huge_source_is_refused(tmp_path):
    with pytest.raises(AssemblyError, match="No such file"):
        assemble(tmp_path / "main.asm")
    with pytest.raises(AssemblyError, match="8,000,000 bytes"):
        assemble(write(tmp_path, {"main.asm": ";" * 8_000_001}))
