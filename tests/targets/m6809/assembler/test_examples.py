"""Sources with their bytes written out. Where lwasm is installed, it must give the same."""

import re

import pytest

from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.decb import Image, Segment
from tests.support.assembly import assemble_text, lwasm
from tests.support.tools import ROOT

# A ¶ stands for the end of a line.
EXAMPLES = {
    "inherent": (" nop¶ RTS any comment¶ swi2¶ lsla", "12 39 103f 48"),
    "zero times a later symbol": (" ldb v*0,x¶v equ 32", "e684"),
    "6309": (" pragma 6309¶ ldq #1¶ tfm x+,y¶ aim #15,2,x¶ lda e,y", "cd00000001 113a12 620f02 a6a7"),
    "6309 bits": (" pragma 6309¶ setdp $12¶ band a,5,1,$1234", "11306934"),
    "immediate": (" lda #-1¶ ldy #$1234¶ orcc #$50¶ cmps #1", "86ff 108e1234 1a50 118c0001"),
    "direct or extended": (" lda $12¶ lda $1234¶ lda >$12¶ lda <$1234", "9612 b61234 b60012 9634"),
    "setdp": (" setdp $12¶ lda $1234¶ lda $34", "9634 b60034"),
    "forward address is extended": (" lda v¶v equ 5¶ lda v", "b60005 9605"),
    "own label is forward": ("v lda v", "b60000"),
    "leading star is direct": (" lda *5¶ jmp *+3¶ jmp >*", "9605 0e03 7e0004"),
    "star in an index": (" org $100¶ leax *+5,pcr¶ lda *,pcr", "308c02 a68cfd"),
    "offset sizes": (
        " lda 15,x¶ lda -16,y¶ lda 16,u¶ lda -128,s¶ lda 128,x¶ lda $ffff,x",
        "a60f a630 a6c810 a6e880 a6890080 a689ffff",
    ),
    "zero offsets": (" lda ,x¶ lda 0,x¶ lda 0+0,x¶ lda [0,x]¶ lda [00,x]", "a684 a600 a684 a69800 a694"),
    "noindex0tonone": (" pragma noindex0tonone¶z equ 0¶ lda z,x", "a600"),
    "forced offsets": (" lda <<v,y¶ lda <v,x¶ lda >1,x¶ lda v,x¶v equ 2", "a622 a68802 a6890001 a6890002"),
    "stepping": (" lda ,x+¶ lda ,y++¶ lda ,-u¶ lda [,--s]", "a680 a6a1 a6c2 a6f3"),
    "accumulator offsets": (" lda a,x¶ LDA D,Y¶ lda [b,s]", "a686 a6ab a6f5"),
    "indirect": (" jsr [$a000]¶ lda [1,x]", "ad9fa000 a69801"),
    "pc relative": ("b1 nop¶ leax b1,pcr¶ leax f1,pcr¶ lda 5,pc¶f1", "12 308cfc 308d0003 a68c05"),
    "pcaspcr": (" pragma pcaspcr¶v nop¶ lda v,pc", "12 a68cfc"),
    "registers": (" tfr a,dp¶ exg X,Y¶ pshs d,u,pc¶ pulu s,cc¶ puls a,", "1f8b 1e12 34c6 3741 3502"),
    "branches": ("top bra top¶ lbsr top¶ bhs on¶ lblo on¶on", "20fe 17fffb 2404 10250000"),
    "autobranchlength": (
        " pragma autobranchlength¶top¶ lbra top¶ beq on¶ beq <on¶on bra >top",
        "20fe 10270002 2700 16fff5",
    ),
    "noforwardrefmax": (
        " pragma noforwardrefmax,autobranchlength¶ lda v¶ lbeq on¶ lda v,x¶ leax on,pcr¶on¶v equ 3",
        "9603 2705 a603 308c00",
    ),
    "qrts": (" pragma qrts¶ beq ?rts¶ bne ?rts¶ rts¶ bcc ?RTS", "260139 26fd 39 24fd"),
    "numbers": (" fcb 10,&10,$10,0x10,10h,@10,10q,10o,%10,10b,$-1,1bh", "0a0a 101010 080808 0202 ff 1b"),
    "characters": (" fdb 'A,'B',' ,',,\"AB,\"CD\"", "0041 0042 0020 002c 4142 4344"),
    "precedence": (" fcb 1+2*3,(1+2)*3,1|2&2,4&1+3,6^3,1!2,2&&4,0||0", "07 09 02 04 05 03 01 00"),
    "division is C's": (" fcb -7/2,-7%2,7\\2,--3,+4", "fd ff 03 03 04"),
    "32 bits": (" fqb $7fffffff+1,$ffffffff/2,65536*65536", "80000000 00000000 00000000"),
    "complement": (" anda #~$80¶ ldd #^1¶ fcb ~0", "847f ccfffe ff"),
    "here": (" org 5¶ fdb *,.,*+1,**2", "0005 0005 0006 000a"),
    "words": (" fdb 1,-1¶ fdbs $1234,v¶ .word 2¶v equ 258", "0001ffff 34120201 0002"),
    "strings": (' fcc /a "b;/ c¶ fcn "a"¶ fcs "ab"¶ fcc "\\n"', "612022623b 6100 61e2 5c6e"),
    "cescapes": (' pragma cescapes¶ fcc "\\n\\x41\\101\\0\\\\"', "0a 41 41 00 5c"),
    "blocks": (" zmb 1¶ zmd 1¶ fill v,2¶ align 8,$ff¶ rmb 1¶ fcb 1¶v equ 7", "00 0000 0707 ffffff 00 01"),
    "forward size": ("s1 zmb n¶e1 fcb e1-s1¶ align 4¶ fdb *¶n equ 2", "0000 02 00 0004"),
    "forward org": (" org base¶top nop¶ leax top,pcr¶ jmp top¶base equ 16", "12 308cfc 7e0010"),
    "set": ("n set 1¶ fcb n,m¶n set n+1¶ fcb n¶m set 3¶m set 4", "01 04 02"),
    "equ of a later symbol": ("a1 equ b1*2¶b1 = 3¶ lda a1,x¶unused equ nowhere", "a606"),
    "label forms": (" one: nop¶two:nop¶ three=7¶.x fcb one,two,three,.x", "12 12 00010702"),
    "line numbers": ("00100 top nop¶00110  bra top¶00120 * comment", "12 20fd"),
    "comments": ("* a¶; b¶# c¶ * d: e¶ ; f¶top ; g¶ nop h¶ lda #1 i", "12 8601"),
    "local labels": ("a@ bra a@¶; no break¶ bra a@¶¶ bra a@¶a@ bra b?¶b?", "20fe 20fc 2000 2000"),
    "dollar labels": ("1$ bra 1$¶¶1$ bra 1$¶ pragma dollarnotlocal¶a$ equ 1¶¶ fcb a$", "20fe 20fe 01"),
    "branch points": ("! nop¶ bra <¶! bra >¶ nop¶! bra <", "12 20fd 2001 12 20fb"),
    "skipped branch point": (" bra >¶ nop¶ if 0¶! nop¶ endc¶ nop¶!", "2001 12 12"),
    "symbolnocase": (" pragma symbolnocase¶One equ 1¶ fcb ONE,TWO¶two equ 2", "01 02"),
    "macro": ("m macro¶ fcb \\1,{2},\\#,\\*¶ fcc /\\0\\3/¶ endm¶ M 7,8", "0708020708 6d"),
    "macro escapes": ("m macro¶ lda \\1¶ endm¶ m 1\\,x", "a601"),
    "macro scope": ("m macro¶a@ nop¶¶ bra a@¶ endm¶a@ m¶ m¶ bra a@", "1220fd 1220fd 20f8"),
    "recursive macro": ("m macro¶ ifgt \\1¶ fcb \\1¶ m \\1-1¶ endc¶ endm¶ m 3", "030201"),
    "macro named as on the 6309": ("clrd macro¶ ldd #0¶ endm¶ clrd", "cc0000"),
    "shadow": ("nop macro¶ ??nop¶ fcb 1¶ endm¶ nop¶ pragma shadow¶ nop", "12 1201"),
    "struct": (
        "p struct¶px rmb 1¶py rmd 1¶ endstruct¶r struct¶ rmb 2¶to p¶ ends¶"
        " fcb p.py,sizeof{r},r.to.py¶v r¶ fcb v,v.to.py,sizeof{v}",
        "010503 0000000000 030605",
    ),
    "conditions": (
        " ifeq 0¶ fcb 1¶ else¶ fcb 2¶ endc¶ iflt 0¶ ifne 1¶ bad¶ else¶ bad¶ endc¶ else¶ fcb 3¶ endif",
        "01 03",
    ),
    "ifdef": ("d1 equ 0¶ ifdef no|d1¶ fcb 1¶ endc¶ ifndef d2¶ fcb 2¶ endc¶d2 equ 0", "01 02"),
    "condundefzero": (" pragma condundefzero¶ ifeq unknown¶ fcb 1¶ endc", "01"),
    "skipped macro": (" if 0¶m macro¶ fcb 1¶ endm¶ else¶m macro¶ fcb 2¶ endm¶ endc¶ m", "02"),
    "ifstr": (
        ' ifstr ieq,"a b",\'A B\'¶ fcb 1¶ endc¶ ifstr peq,2,abc,abd¶ fcb 2¶ endc¶'
        " ifstr seq,1,ab,ac¶ fcb 3¶ endc¶ ifstr ne,,x¶ fcb 4¶ endc",
        "01 02 04",
    ),
    "pragma stack": (
        " *pragmapush cescapes¶ opt cescapes,odd¶ ifpragma cescapes¶ fcb 1¶ endc¶"
        " *pragmapop cescapes¶ ifpragma nocescapes¶ fcb 2¶ endc",
        "01 02",
    ),
    "string variables": (' setstr v="fcb 1"¶ includestr " %(v)\\n %(v)+1"', "01 02"),
    "newsource": (" pragma newsource¶ lda 1 + 2 , x ; c¶ fcb 1, ' , 2¶ pshs a, b", "a603 012002 3406"),
    "m80ext": (" pragma m80ext¶ fcc /a/,13¶ ldd #'AB", "610d cc4142"),
    "6800compat": (" pragma 6800compat¶ inx¶ aba¶ cpx #1", "3001 3404abe0 8c0001"),
    "6809conv": (" pragma 6809conv¶ clrd¶ negd", "4f5f 435383ffff"),
    "nooutput": (" nop¶ pragma nooutput¶ ldx #1¶ pragma output¶ fcb *", "12 000000 04"),
    "variables before the code": (" org 0¶v rmb 9¶ org $c000¶ lda v¶ rmb 1", "9600 00"),
    "nothing after end": (" nop¶ end¶ this is not read", "12"),
    "listing directives": (" nam demo¶ ttl A title¶ page¶ nop", "12"),
}  # fmt: skip


def source_of(name):
    return EXAMPLES[name][0].replace("¶", "\n") + "\n"


@pytest.mark.parametrize("name", EXAMPLES)
def test_example_gives_its_bytes(name):
    assert assemble_text(source_of(name)).raw() == bytes.fromhex(EXAMPLES[name][1])


@pytest.mark.parametrize("name", EXAMPLES)
def test_lwasm_agrees(name, tmp_path):
    source = source_of(name)
    assert lwasm(source, tmp_path, "raw") == bytes.fromhex(EXAMPLES[name][1])
    assert lwasm(source, tmp_path) == decb.dump(assemble_text(source).image)


def test_segments_break_at_gaps_and_end_names_the_entry():
    source = " org $3000\n nop\n rmb 2\ngo rts\n org $3004\n nop\n org $2000\n fcb 1\n end go\n"
    segments = Segment(0x3000, b"\x12"), Segment(0x3003, b"\x39\x12"), Segment(0x2000, b"\x01")
    assert assemble_text(source).image == Image(segments, 0x3003)


def test_reorg_goes_back_to_where_the_last_org_left_off():
    assert assemble_text(" org 16\n nop\n org 0\n rmb 4\n reorg\nnext\n").symbols["next"] == 17


def test_a_semicolon_may_touch_the_operand():
    assert assemble_text(" lda #1;one\n pshs a;two\n").raw() == bytes.fromhex("8601 3402")


def test_labels_are_the_global_symbols_that_name_places():
    assembly = assemble_text(
        "N equ 4\n org $3000\ngo nop\nl@ nop\n! nop\nalso equ *\n", defines={"D": "$10+1"}
    )
    assert assembly.labels == {"go": 0x3000, "also": 0x3003}
    assert assembly.symbols == {"N": 4, "D": 17, **assembly.labels}


def test_lines_lead_back_to_the_source_and_the_macro_call():
    *_, line = assemble_text("m macro\n lda #\\1\n endm\n org 16\n m 5\n").lines
    assert line[:5] == (16, b"\x86\x05", "main.asm", 2, " lda #5")
    assert line.caller.number == 5


@pytest.mark.parametrize(
    "line", [" pshs a, b", " puls x, y,pc ; back", " pshs a ,b", " lda 5 ,x", " fcb 1 ,2"]
)
def test_what_a_space_cuts_off_is_pointed_out(line):
    (warning,) = assemble_text(line).warnings
    assert "Take the space out" in warning


def test_a_comment_after_a_register_list_draws_no_warning():
    assert not assemble_text(" pshs a b is kept too\n pshs a, and so on\n pshs a*note\n").warnings


def test_lines_say_which_direct_page_they_count_on():
    source = " setdp $30\n lda $3001\n lda <$4001\n lda <1\n lda $4001\n lda <v\nv equ $5000\n"
    pages = [line.direct_page for line in assemble_text(source).lines if line.cpu]
    assert pages == [0x30, 0x40, None, None, 0x50]


def test_defines_that_no_line_looked_at_are_named():
    source = " ifdef A\n fcb B ; C\n endc\n if 0\n fcb D\n endc\n"
    assert assemble_text(source, defines=dict.fromkeys("ABCD", 1)).unused_defines == ["C", "D"]


def test_a_define_may_be_named_as_a_number():
    assert assemble_text(" ifdef 6309\n nop\n endc\n", defines={"6309": 1}).raw() == b"\x12"


def test_the_date_directives_have_their_usual_sizes():
    assert [line.size for line in assemble_text(" dts\n dtb\n").lines] == [24, 6]


def manual_blocks(language):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / "docs/assembler.md").read_text(), re.S | re.M)
    return [code for kind, code in blocks if kind == language]


def test_the_manuals_examples():
    assert [assemble_text(source).raw().hex() for source in manual_blocks("")] == [
        "8e0400c6206f805a26fb39",
        "8e300eec01584958495849300339000000",
    ]
    (python,) = manual_blocks("python")
    exec(python, {})
