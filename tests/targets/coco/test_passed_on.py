"""What a variant asks of a project's own build must get to the program."""

import subprocess
import sys

import pytest

from retrobench import connect
from retrobench.harness.errors import BuildFailed
from tests.targets.coco.test_build import BUILTIN, binary_of, code_of
from tests.targets.coco.test_defines_and_maps import named

pytestmark = pytest.mark.slow


def assembled(folder, toolchain, options, lines, **variant):
    files = {
        "a.asm": f" org $3000|{lines}\n".replace("|", "\n "),
        "Makefile": f"a.bin:\n\tlwasm {options} -bo $@ a.asm\n",
    }
    return code_of(binary_of(folder, toolchain, files, binary="a.bin", **variant))


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize(
    ("setting", "options", "lines", "cause"),
    [
        ("SIZE=70000", "-DN=$(SIZE)", "ldx #N", "N is too large"),
        ("N=70000", "-9DN=$(N)", "ldx #N", "N is too large"),
        ("N=5", "--define=N=$(N)", "N: set 1|ldx #N", "ifndef N"),
        ("N=0", "-D N=$(N)", "ifdef N|nop|endc|rts", "would switch it on"),
        ("AFLAGS=-DN=5", "$(AFLAGS) -DN=1", "ldx #N", "undoes its -DN=5"),
    ],
)
def test_a_define_that_a_setting_gives_must_hold(tmp_path, name, setting, options, lines, cause):
    with pytest.raises(BuildFailed, match=cause):
        assembled(tmp_path, named(name), options, lines, make=[setting])


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize(
    ("setting", "options", "lines", "cause"),
    [
        ("N=700", "-DM=$(shell expr $(N) \\* 100)", "ldx #M", "M is too large"),
        ("N=700", "-DM=$(N)00", "M: set 1|ldx #M", "ifndef M"),
        ("SIZE=big", "-DM=$(if $(filter big,$(SIZE)),70000,7)", "ldx #M", "M is too large"),
        ("SLOW=yes", "-DFAST=$(if $(SLOW),0,1)", "ifdef FAST|nop|endc|rts", "would switch it on"),
    ],
)
def test_so_must_one_that_the_makefile_works_out_from_it(tmp_path, name, setting, options, lines, cause):
    with pytest.raises(BuildFailed, match=cause):
        assembled(tmp_path, named(name), options, lines, make=[setting])


def test_or_that_a_script_works_out_from_its_argument(tmp_path):
    (tmp_path / "build.sh").write_text("lwasm -DM=$(($1 * 100)) -bo a.bin a.asm\n")
    assert assembled(tmp_path, BUILTIN, "", "ldx #M", build=["sh build.sh 7"]) == "8e02bc"
    with pytest.raises(BuildFailed, match="M is too large"):
        assembled(tmp_path, BUILTIN, "", "ldx #M", build=["sh build.sh 700"])


@pytest.mark.parametrize(
    ("choice", "word"),
    [
        ("case $1 in fast) F=1;; *) F=0;; esac; D=-DFAST=$F", "slow"),
        ('if [ "$1" = --slow ]; then D="-DFAST=0"; else D="-DFAST=1"; fi', "--slow"),
        ('FAST=${1:-yes}; D="-DFAST=$FAST"', "no"),
    ],
)
def test_or_chooses_by_a_word(tmp_path, choice, word):
    def built(lines):
        return assembled(tmp_path, BUILTIN, "", lines, build=[f"sh build.sh {word}"])

    (tmp_path / "build.sh").write_text(
        f'{choice}\n[ "$1" != upload ] || touch {tmp_path}/uploaded\n'
        "OWN=0; lwasm $D -DOWN=$OWN -DSEED=0x1234 -bo a.bin a.asm\n"
    )
    assert built("ifdef OWN|fcb SEED|endc" + "|ifne FAST|nop|endc" * (word != "no")) == "34"
    with pytest.raises(BuildFailed, match="would switch it on"):
        built("ifdef FAST|nop|endc|rts")
    assert not (tmp_path / "uploaded").exists()


def test_a_script_that_takes_no_word_may_not_be_given_one(tmp_path):
    (tmp_path / "build.sh").write_text("lwasm -bo a.bin a.asm\n")
    assert assembled(tmp_path, BUILTIN, "", "rts", build=["sh build.sh"]) == "39"
    with pytest.raises(BuildFailed, match="fast has no effect"):
        assembled(tmp_path, BUILTIN, "", "rts", build=["sh build.sh fast"])


def test_the_makefiles_own_define_may_be_cut_even_after_a_step_that_needs_a_product(tmp_path):
    recipe = "$(AS) -ro b.raw b.asm|cp b.raw c.raw|$(AS) -DN=$(N) -DSEED=0x1234 -bo $@ a.asm"
    files = {
        "a.asm": " org $3000\n fcb N\n fcb SEED\n includebin c.raw\n",
        "b.asm": " fcb 9\n",
        "Makefile": f"a.bin:|{recipe}\n".replace("|", "\n\t"),
    }
    assert code_of(binary_of(tmp_path, BUILTIN, files, make=["N=5", "AS=lwasm"], binary="a.bin")) == "053409"


def test_nor_may_the_lab_undo_it(tmp_path):
    with pytest.raises(BuildFailed, match="undoes its -DN=5"):
        assembled(tmp_path, BUILTIN, "-DN=$(N)", "ldx #N", make=["N=5"], given={"N": 1})


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
def test_the_makefiles_own_defines_are_let_be_and_read_as_lwasm_does(tmp_path, name):
    options = "-DN=$(N) -DM=7 -DO=0100 -DP=2+3 -DQ=0x1f -DR=word"
    code = assembled(tmp_path, named(name), options, "M: set 9|fcb N,M,O,P,Q,R", make=["N=5"])
    assert code == "050940021f00"


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize(("options", "value", "read"), [("'-DN=$(K)*1024'", 8, 8), ("-DN=$(K)", "0100", 64)])
def test_one_that_lwasm_would_misread_is_refused(tmp_path, name, options, value, read):
    with pytest.raises(BuildFailed, match=f"lwasm reads -DN=.* as {read},"):
        assembled(tmp_path, named(name), options, "ldx #N", make=[f"K={value}"])


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize("lines", ["ldx #100", "ifndef N\nN equ 100|endc|ldx #100", "ldx #100 was N"])
def test_a_setting_that_changes_only_an_unused_define_is_refused(tmp_path, name, lines):
    with pytest.raises(BuildFailed, match=r"K=5000 has no effect.* No source uses the macro N"):
        assembled(tmp_path, named(name), "-DN=$(K)", lines, make=["K=5000"])


def test_but_not_one_whose_neighbours_happen_to_give_the_same(tmp_path):
    assert assembled(tmp_path, BUILTIN, "-DN=$(N)", "ifeq N-7|nop|endc|rts", make=["N=2"]) == "39"


@pytest.mark.parametrize(
    ("setting", "options"),
    [("FASTPATH=0", "-DFAST=$(FASTPATH)"), ("MODE=slow", "-DFAST=$(if $(filter quick,$(MODE)),1,0)")],
)
def test_no_name_or_word_excuses_a_0_that_switches_code_on(tmp_path, setting, options):
    with pytest.raises(BuildFailed, match="FAST=0 would switch it on"):
        assembled(tmp_path, BUILTIN, options, "ifdef FAST|nop|endc|rts", make=[setting])


def test_a_trial_that_stops_early_says_nothing_of_the_projects_own_defines(tmp_path):
    files = {
        "a.asm": " org $3000\n ifdef COCO\n fcb N\n endc\n",
        "Makefile": "ifneq ($(N),4)\n$(error no)\nendif\na.bin:\n\tlwasm -DCOCO=0 -DN=$(N) -bo $@ a.asm\n",
    }
    assert code_of(binary_of(tmp_path, BUILTIN, files, make=["N=4"], binary="a.bin")) == "04"


@pytest.mark.parametrize(("line", "fits", "low"), [("ldx #COUNT", 65000, 4464), ("fcb COUNT", 200, 112)])
def test_a_number_in_a_generated_source_may_not_be_cut_short(tmp_path, line, fits, low):
    files = {
        "a.in": f" org $3000\n {line}\n",
        "Makefile": "a.bin:\n\tsed s/COUNT/$(N)/ a.in >a.asm\n\tlwasm -bo $@ a.asm\n",
    }
    assert code_of(binary_of(tmp_path, BUILTIN, files, make=[f"N={fits}"], binary="a.bin")).endswith(
        f"{fits:x}"
    )
    with pytest.raises(
        BuildFailed, match=f"N=70000 is too large: it gives the same binary as N=({low}|4464)"
    ):
        binary_of(tmp_path, BUILTIN, files, make=["N=70000"], binary="a.bin")


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize(
    ("value", "honest", "code", "wrong", "cause"),
    [
        (700, "ldx #M*10", "8e1b58", "ldx #M*100", "M is too large"),
        (0, "ifne M|nop|endc|rts", "39", "ifdef M|nop|endc|rts", "M=0 would switch it on"),
    ],
)
def test_an_equ_that_the_build_writes_must_hold(tmp_path, name, value, honest, code, wrong, cause):
    def built(lines):
        files = {
            "a.asm": f' org $3000|include "n.inc"|ifdef OWN|fcb SEED|endc|{lines}\n'.replace("|", "\n "),
            "Makefile": "a.bin:\n\tprintf 'OWN equ 0\\nSEED equ 0x1234\\nM equ $(N) ; set\\n' >n.inc\n"
            "\tlwasm -bo $@ a.asm\n",
        }
        return code_of(binary_of(tmp_path, named(name), files, make=[f"N={value}"], binary="a.bin"))

    assert built(honest) == f"34{code}"
    with pytest.raises(BuildFailed, match=cause):
        built(wrong)


@pytest.mark.parametrize(
    ("value", "honest", "wrong", "cause"),
    [
        (70000, "long n = M;", "unsigned n = M;", "define M is too large"),
        (40000, "unsigned n = M;", "int n = M;", "M is too large: .* signed int"),
        (66, "long f() { return (long) M * 1000; }", "long f() { return M * 1000; }", "in 16 bits"),
        (0, "#if M|int n;|#endif", "#ifdef M|int n;|#endif", " M=0 would switch it on"),
        ("yes", "#ifdef M|int n;|#endif", "#if M|int n;|#endif", "takes yes for 0"),
    ],
)
def test_so_must_a_macro_in_a_header_that_it_writes(tmp_path, value, honest, wrong, cause):
    def built(lines):
        files = {
            "src/a.c": f'#include "config.h"|#ifdef OWN|int own = SEED;|#endif|{lines}|'.replace("|", "\n"),
            "src/b.c": "int M; int main() { return M; }\n",
            "config.in": '#define OWN 0\n#define SEED 40000\n#define URL "x://@N@"\n#define M @N@ // set\n',
            "Makefile": "a.bin:\n\tmkdir -p out\n\tsed s/@N@/$(N)/ config.in >out/config.h\n"
            "\tcmoc -I$(CURDIR)/out -o $@ src/a.c src/b.c\n",
        }
        return binary_of(tmp_path, named("cmoc"), files, make=[f"N={value}"], binary="a.bin")

    built(honest)
    with pytest.raises(BuildFailed, match=cause):
        built(wrong)


def test_a_constant_that_another_module_imports_may_not_be_cut_short(tmp_path):
    files = {
        "a.asm": " section code\n import COUNT\n ldx #COUNT\n endsection\n",
        "k.asm": " section _constants\nCOUNT equ N\n export COUNT\n endsection\n",
    }
    assert code_of(binary_of(tmp_path, named("lwasm"), files, {"N": 0x1170}, sources=list(files))) == "8e1170"
    with pytest.raises(BuildFailed, match="COUNT is exported"):
        binary_of(tmp_path, named("lwasm"), files, {"N": 70000}, sources=list(files))


def test_a_routine_in_a_library_member_that_nothing_imports_is_not_lost(tmp_path):
    files = {
        "a.asm": " section code\n export bench_run\nbench_run rts\n endsection\n",
        "s.asm": " section code\n export bench_setup\nbench_setup rts\n endsection\n",
    }
    build = [
        "lwasm --obj -o a.o a.asm",
        "lwasm --obj -o s.o s.asm",
        "lwar -c libs.a s.o",
        "lwlink -b -o a.bin a.o -L. -ls",
    ]
    with pytest.raises(BuildFailed, match="The linker loses bench_setup"):
        binary_of(tmp_path, named("lwasm"), files, build=build, binary="a.bin")


@pytest.mark.parametrize(("name", "comment"), [("a.s", "; UNROLL it"), ("a.asm", "  UNROLL IT")])
def test_a_comment_does_not_make_a_define_known(tmp_path, name, comment):
    (tmp_path / name).write_text(f" org $3000\n ifdef UNROLLED\n nop\n endc\n ldx #1{comment}\n rts\n")
    with connect("coco-sim") as coco, pytest.raises(BuildFailed, match="Did you mean UNROLLED"):
        coco.build(tmp_path / name, flags=["-DUNROLL"])


def test_so_it_is_for_cmoc_where_one_file_may_have_its_own_options(tmp_path):
    def built(*settings):
        files = {
            "a.c": "unsigned n = N; int main() { return 0; }\n",
            "b.c": "int b;\n",
            "Makefile": "N = $(K)00\n"
            "a.bin:\n\tcmoc $(CFLAGS) -O0 -c b.c\n\tcmoc $(CFLAGS) -DN=$(N) $(LAST) a.c b.o\n",
        }
        return code_of(binary_of(tmp_path, named("cmoc"), files, make=list(settings), binary="a.bin"))

    assert "abcd" in built("N=0xABCD", "CFLAGS=-O1")
    with pytest.raises(BuildFailed, match="N is too large"):
        built("N=70000")
    with pytest.raises(BuildFailed, match="N is too large"):
        built("K=700")
    with pytest.raises(BuildFailed, match="undoes its -O1"):
        built("N=5", "CFLAGS=-O1", "LAST=-O2")


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("builtin", "lwasm -I ../plain -bo a.bin a.asm"),
        ("lwasm", "lwasm -I ../plain -bo a.bin a.asm"),
        ("cmoc", "cmoc -I../plain a.c"),
    ],
)
def test_the_variants_includes_come_first(tmp_path, name, command):
    files = {
        "src/a.asm": ' org $3000\n fcb $AB\n include "k.inc"\n',
        "src/a.c": 'unsigned n = 0xAB00 +\n#include "k.h"\n; int main() { return 0; }\n',
    }
    for folder, value in {"plain": 0x11, "fast": 0xCD}.items():
        files |= {f"{folder}/k.inc": f" fcb {value}\n", f"{folder}/k.h": f"{value}\n"}
    how = {"build": [f"cd src && {command}"], "binary": "src/a.bin", "flags": ["-I", "fast"]}
    assert "abcd" in code_of(binary_of(tmp_path, named(name), files, **how))


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
def test_a_word_may_be_a_switch_but_is_never_taken_for_0(tmp_path, name):
    def built(test, word):
        return assembled(tmp_path, named(name), "-DN=$(N)", f"{test} N|nop|endc|rts", make=[f"N={word}"])

    assert built("ifdef", "yes") == "1239"
    with pytest.raises(BuildFailed, match="N=no would switch it on"):
        built("ifdef", "no")
    with pytest.raises(BuildFailed, match=r"no number|yes must be known"):
        built("ifne", "yes")


@pytest.mark.parametrize("name", ["builtin", "lwasm"])
@pytest.mark.parametrize(
    "how",
    [
        lambda name: {"make": [f"AFLAGS=-D{name}"]},
        lambda name: {"make": [], "flags": ["-D", f"{name}=1"]},
        lambda name: {"build": [f"lwasm -D{name} -bo a.bin a.asm"]},
    ],
    ids=["make", "flags", "build"],
)
def test_a_define_that_no_source_knows_is_refused(tmp_path, name, how):
    lines = "with: macro|ifdef \\1_ON|nop|endc|endm|with PASTED|ifdef FAST|nop|endc|rts"
    for known in ("FAST", "PASTED_ON"):
        assert assembled(tmp_path, named(name), "$(AFLAGS)", lines, **how(known)) == "1239"
    with pytest.raises(BuildFailed, match="Did you mean FAST"):
        assembled(tmp_path, named(name), "$(AFLAGS)", lines, **how("FASTT"))


def test_so_is_one_of_the_variants_own(tmp_path):
    with pytest.raises(BuildFailed, match="Did you mean FAST"):
        assembled(
            tmp_path,
            BUILTIN,
            "",
            "ifdef FAST|nop|endc|rts",
            make=[],
            defines={"FASTT": 1},
            given={"FASTT": 1},
        )


def test_so_it_is_by_cmoc(tmp_path):
    files = {"a.c": "#ifdef FAST\nint fast = 1;\n#endif\nint main() { return 0; }\n"}
    with pytest.raises(BuildFailed, match="Did you mean FAST"):
        binary_of(tmp_path, named("cmoc"), files, build=["cmoc -DFASTT a.c"], binary="a.bin")
    with connect("coco-sim", "cmoc") as coco, pytest.raises(BuildFailed, match="Did you mean FAST"):
        coco.build(tmp_path / "a.c", flags=["-DFASTT"])
    with pytest.raises(BuildFailed, match="FAST=off would switch it on"):
        binary_of(tmp_path, named("cmoc"), files, build=["cmoc -DFAST=off a.c"], binary="a.bin")
    files["a.c"] = files["a.c"].replace("ifdef", "if")
    with pytest.raises(BuildFailed, match="takes yes for 0"):
        binary_of(tmp_path, named("cmoc"), files, build=["cmoc -DFAST=yes a.c"], binary="a.bin")


def test_cmocs_if_knows_macros_and_no_enum(tmp_path):
    asking = "#if MODE == FAST\nint fast = 1;\n#endif\nint main() { return 0; }\n"
    files = {"a.c": f"enum {{ SLOW, FAST }};\n{asking}"}
    with pytest.raises(BuildFailed, match="takes SLOW for 0"):
        binary_of(tmp_path, named("cmoc"), files, {"MODE": "SLOW"}, sources=["a.c"])
    files = {"a.c": f"#define SLOW 0\n#define FAST 1\n{asking}"}
    assert binary_of(tmp_path, named("cmoc"), files, {"MODE": "SLOW"}, sources=["a.c"]).unused_defines == []


@pytest.mark.parametrize(
    "how", [{"sources": ["a.c", "b.asm"]}, {"build": ["cmoc a.c b.asm"], "binary": "a.bin"}]
)
def test_a_flags_define_gets_to_the_assembly_beside_c(tmp_path, how):
    files = {
        "a.c": "int main() { return 0; }\n",
        "b.asm": " section code\n ifdef FAST\n fdb $ABCD\n endc\n endsection\n",
    }
    assert "abcd" in code_of(binary_of(tmp_path, named("cmoc"), files, flags=["-DFAST"], **how))


def test_lwasm_does_not_look_a_word_up_in_the_source(tmp_path):
    lines = "\nFAST equ 1|ifeq MODE-FAST|nop|endc|rts"
    with pytest.raises(BuildFailed, match="no number"):
        assembled(tmp_path, named("lwasm"), "-DMODE=$(MODE)", lines, make=["MODE=FAST"])


@pytest.mark.parametrize("number", ["$120", "$FF", "$5"])
def test_make_may_not_eat_the_start_of_a_number(tmp_path, number):
    with pytest.raises(BuildFailed, match="Write a number as 0x20"):
        assembled(tmp_path, BUILTIN, "-DN=$(N)", "ldx #N", make=[f"N={number}"])
    assert assembled(tmp_path, BUILTIN, "-DN=$(N)", "ldx #N", make=["N=0x120"]) == "8e0120"


def test_a_stand_in_starts_without_the_slow_imports():
    asking = "import sys, retrobench.targets.coco.builders.witness; print('pydantic' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", asking], text=True) == "False\n"


def test_an_earlier_include_may_not_hide_the_one_that_the_build_writes(tmp_path):
    files = {"a.asm": ' include "n.inc"\n org $3000\n lda #N\n rts\n', "n.inc": "N equ 1\n"}
    commands = ["mkdir out; echo 'N equ 2' >out/n.inc", "lwasm -Iout -bo a.bin a.asm"]
    with pytest.raises(BuildFailed, match=r"n\.inc hides the out/n\.inc"):
        binary_of(tmp_path, BUILTIN, files, binary="a.bin", build=commands)
