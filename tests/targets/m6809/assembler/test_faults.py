"""Bad sources get a message with the place and the cause, never a traceback or a hang."""

import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retrobench.harness.errors import BuildFailed
from retrobench.targets.m6809 import decb
from retrobench.targets.m6809.assembler import AssemblyError
from retrobench.targets.m6809.assembler.listing import listing
from retrobench.targets.m6809.assembler.pragmas import SPELLINGS
from retrobench.targets.m6809.assembler.reading import BUILT_IN
from tests.support.assembly import assemble_text

# source (¶ ends a line), the line at fault, and part of the message
FAULTS = [
    (" nop¶ frob", 2, "frob is not an instruction"),
    ("lda 5", 1, "Indent it"),
    (" ldq #1", 1, "6309"),
    (" pragma 6309¶ tfm x+,y-", 2, "no such form"),
    (" pragma 6309¶ tfm a+,y+", 2, "two of d, x"),
    (" pragma 6309¶ lda ,w+", 2, "W has no such"),
    (" pragma 6309¶ lda <1,w", 2, "W has no such"),
    (" pragma 6309¶ bor a,v,1,<2¶v equ 8", 2, "no bit 8"),
    (" pragma 6309¶ bor a,1,1,$200", 2, "Check setdp"),
    (" clrd", 1, "pragma 6809conv"),
    (" inx", 1, "pragma 6800compat"),
    (" tfr w,x", 1, "a 6809 register"),
    (" lda e,x", 1, "6309"),
    ("\xa0\xa0rts", 1, "cannot be a label"),
    (" lda\xa0#1", 1, "not plain ASCII"),
    ("2go nop", 1, "cannot be a label"),
    (" lda nowhere", 1, "nowhere is not defined"),
    ("Loop bra loop", 1, "Did you mean Loop?"),
    ("a@ nop¶¶ bra a@", 3, "blank line"),
    ("v nop¶v nop", 2, "already defined at main.asm, line 1"),
    ("v equ 1¶v set 2", 2, "already defined"),
    (" equ 1", 1, "needs a name"),
    (" bra <", 1, "no ! label above"),
    (" bra >", 1, "no ! label below"),
    (" bra far¶ rmb 128¶far", 1, "128 bytes away"),
    (" lda #256", 1, "256 does not fit"),
    (" lda <v,x¶v equ 128", 1, "does not fit in 8 bits"),
    (" lda <<16,x", 1, "does not fit in 5 bits"),
    (" lda [<<1,x]", 1, "no 5-bit offset"),
    (" sta #1", 1, "no immediate mode"),
    (" orcc 1", 1, "expected #"),
    (" leax 5", 1, "index register"),
    (" lda 1,z", 1, "expected x, y, u, s, pc or pcr"),
    (" lda [,x+]", 1, "steps by two"),
    (" lda ,-x+", 1, "no such indexed mode"),
    (" lda [1,x", 1, "expected ]"),
    (" lda", 1, "the operand ends"),
    (" fcb 1, 2", 1, "a space ends the operand"),
    (" fcb 1<<2", 1, "no shifts"),
    (" fcb (1", 1, "expected )"),
    (" fcb 1/v¶v equ 0", 1, "division by zero"),
    (" pshs s", 1, "own stack"),
    (' fcc "open', 1, "no closing"),
    (' fcc "a",13', 1, "m80ext"),
    (' fcs ""', 1, "empty string"),
    (" rmb -1", 1, "cannot be -1 bytes"),
    (" rmb size", 1, "size is not defined"),
    (" rmb after¶after", 1, "depends on it in turn"),
    (" org base¶ nop", 1, "base is not defined"),
    (" align 0", 1, "at least 1"),
    (" org $ffff¶ ldx #1", 2, "outside $0000 to $FFFF"),
    (" org $f0¶ rmb n¶v¶ lda v¶n equ 32", 4, "not to be in the direct page"),
    (" ifne later¶ endc¶later equ 1", 1, "later must be known here"),
    (" ifstr like,a,b", 1, "ifstr compares by"),
    (" setdp later", 1, "must be known here"),
    (" end nowhere", 1, "nowhere is not defined"),
    ("m macro¶ nop", 1, "never ends"),
    (" endm", 1, "no macro to end"),
    ("s struct¶ nop", 2, "endstruct missing"),
    ("s struct¶v rmb 1", 2, "never ends"),
    (" pragma odd", 1, "no pragma 'odd'"),
    (" error too big", 1, "too big"),
    (" section code", 1, "Use lwasm"),
    (' include "absent.asm"', 1, "no file absent.asm"),
    (" reorg", 1, "no org above"),
    ("a equ b¶b equ a¶ fcb a", 3, "in terms of itself"),
]

DOUBLING = "m0 macro¶ endm¶" + "".join(f"m{n + 1} macro¶ m{n}¶ m{n}¶ endm¶" for n in range(40))
STRUCTS = "s0 struct¶ ends¶" + "".join(f"s{n + 1} struct¶a s{n}¶b s{n}¶ ends¶" for n in range(40))
RUNAWAYS = {
    "a macro that calls itself": ("m macro¶ m¶ endm¶ m", "nested more than 5,000"),
    "macros that double": (DOUBLING + " m40", "300,000 lines"),
    "an argument that doubles": ("m macro¶ m \\1\\1¶ endm¶ m x", "longer than 4,096"),
    "a string that doubles": (' setstr s="x"¶' + ' setstr s="%(s)%(s)"¶' * 99, "8,000,000 bytes"),
    "structs that double": (STRUCTS, "300,000 lines"),
    "a file that includes itself": (' include "main.asm"', "nested more than 5,000"),
    "a huge fill": (" fill 0,$7fffffff", "0 to 65,536"),
    "many fills": (" org 0¶ zmb 65536¶" * 99, "passes 4,000,000 bytes"),
    "deep parentheses": (" fcb " + "(" * 2000, "nested more than 100"),
    "deep mixed operators": (" fcb " + "1||1&1+1*(" * 400, "nested more than 100"),
    "a chain of later symbols": ("".join(f"s{n} equ s{n + 1}*3¶" for n in range(999)), "over 200"),
    "a chain of later sizes": (
        "".join(f"a{n} rmb a{n + 2}-a{n + 1}¶" for n in range(99)) + "a99 nop¶a100",
        "chain of over 20",
    ),
    "a long line": (" fcb " + "1," * 9999, "longer than 4,096"),
    "too many lines": ("¶" * 300_001, "300,000 lines"),
}


def fault_in(source, **options):
    with pytest.raises(AssemblyError) as caught:
        assemble_text(source.replace("¶", "\n"), **options)
    return caught.value


@pytest.mark.parametrize(("source", "line", "cause"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_fault_is_placed_and_explained(source, line, cause):
    error = fault_in(source)
    assert (error.file, error.line) == ("main.asm", line)
    assert cause in str(error).splitlines()[0]


@pytest.mark.parametrize("name", RUNAWAYS)
@pytest.mark.slow
def test_a_runaway_meets_a_limit(name):
    source, limit = RUNAWAYS[name]
    message = str(fault_in(source))
    assert limit in message
    assert len(message) < 10_000


def test_shared_subexpressions_are_not_walked_twice():
    source = "".join(f"s{n + 1} equ s{n}|s{n}\n" for n in range(90)) + " fcb s90\ns0 equ 7\n"
    assert assemble_text(source).raw() == b"\x07"


def test_a_fault_in_a_macro_names_each_call():
    error = fault_in("inner macro¶ lda #\\1¶ endm¶outer macro¶ inner v¶ endm¶ outer¶v equ 999")
    assert isinstance(error, BuildFailed)
    assert str(error).splitlines() == [
        "main.asm, line 2: 999 does not fit in a byte. For its low byte, add &$FF.",
        "    lda #v",
        "  in the macro called at main.asm, line 5",
        "  in the macro called at main.asm, line 7",
    ]


def test_up_to_twenty_faults_are_reported_together():
    assert str(fault_in(" frob¶" * 3)).count("main.asm, line") == 3
    assert str(fault_in(" frob¶" * 99)).count("main.asm, line") == 20


def test_a_bad_define_is_named():
    assert str(fault_in(" nop", defines={"N": "1+"})).startswith("-D N=1+: expected a number")


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("rts", "indent it"),
        ("lda #1", "indent it"),
        (" jmp *+3", "direct addressing"),
        (" if 0\n nop", "no endc"),
        (" warning mind this", "mind this"),
    ],
)
def test_what_lwasm_lets_pass_but_is_rarely_meant_gets_a_warning(source, warning):
    (message,) = assemble_text(source).warnings
    assert message.startswith("main.asm, line 1: warning:")
    assert warning in message


def survives(source):
    with contextlib.suppress(AssemblyError):
        assembly = assemble_text(source)
        assert decb.parse(decb.dump(assembly.image)).entry == assembly.image.entry
        assert len(assembly.raw()) >= sum(len(segment.data) for segment in assembly.image.segments)
        assert listing(assembly).count("\n") >= len(assembly.lines)


NAMES = ["v", "w", "a@", "m", "s"]
TERMS = [*NAMES, "0", "1", "200", "65535", "$ff", "\\1", "\\*", "{1}", "eq", "?rts", "é"]
TOKENS = [*TERMS, ",x", ",pcr", ",y+", "a,", "<<", *"#,[]()<>*+-/%&|~'\" ;"]
OPERATIONS = [
    *BUILT_IN,
    *["macro", "endm", "struct", "ends", "equ", "set", "rmb", "org", "lda", "m", "s"] * 9,
]
LINES = st.one_of(
    st.builds(
        "{} {} {}".format,
        st.sampled_from(["", "", "", "!", *NAMES]),
        st.sampled_from(OPERATIONS),
        st.lists(st.sampled_from(TOKENS), max_size=4).map("".join),
    ),
    st.sampled_from([f" pragma {spelling}" for spelling in SPELLINGS]),
)


@settings(max_examples=500)
@given(st.lists(LINES, max_size=6).map("\n".join))
def test_any_mix_of_syntax_survives(source):
    survives(source)


@given(st.binary(max_size=200))
def test_any_bytes_survive(data):
    survives(data)
