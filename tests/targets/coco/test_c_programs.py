"""CMOC's programs have their heap and their stack, and their variables have their names."""

import subprocess

import pytest

from retrobench import connect
from retrobench.harness.errors import BuildFailed
from tests.support.labs import make_lab, rows_of, write
from tests.support.tools import lab, need

pytestmark = pytest.mark.slow


def output_of(folder, files, *peek):
    need("cmoc")
    write(folder, files)
    with connect("coco-sim", "cmoc") as coco:
        return coco.build(*(folder / name for name in files), peek=list(peek)).run().output


def test_sbrk_has_the_memory_between_the_program_and_basics_stack(tmp_path):
    main = "char *p = (char *) sbrk(16000); if (p != (char *) -1) { memset(p, 7, 16000); t = p[15999]; }"
    source = f"#include <cmoc.h>\nchar t;\nint main() {{ {main} return 0; }}\n"
    assert output_of(tmp_path, {"a.c": source}, "t:1") == b"\7"


def test_a_ready_built_one_with_no_map_has_its_heap_and_its_status(tmp_path):
    need("cmoc")
    main = "*(char *) 0x600 = 7; if (sbrk(SIZE) == (void *) -1) return 1; return 0;"
    write(tmp_path, {"a.c": f"#include <cmoc.h>\nint main() {{ {main} }}\n"})
    for size, fits in [(16000, True), (30000, False)]:
        subprocess.run(["cmoc", f"-DSIZE={size}", "a.c"], cwd=tmp_path, check=True)
        with connect("coco-sim") as coco:
            unchecked = coco.build(tmp_path / "a.bin", peek=["600:1"]).run().unchecked
        assert not unchecked if fits else "`return 1`" in unchecked


@pytest.mark.parametrize("size", [3000, 7900, 8191, 16000])
def test_a_local_array_may_be_larger_than_the_contracts_stack(tmp_path, size):
    main = f"char a[{size}]; for (int i = 0; i < {size}; i++) a[i] = 7; t = a[0] + a[{size - 1}];"
    assert output_of(tmp_path, {"a.c": f"char t;\nint main() {{ {main} return 0; }}\n"}, "t:1") == b"\16"


def test_a_static_has_its_plain_name_unless_another_has_it_too(tmp_path):
    files = {
        "a.c": "static char one, acc; char both; void f();\n"
        "int main() { static char face, both; one = 1; face = 2; both = 3; acc = 4; f(); return 0; }\n",
        "b.c": "static char acc; extern char both; void f() { acc = 5; both = 6; }\n",
    }
    places = ["one:1", "face:1", "main.both:1", "acc#1:1", "acc#2:1", "both:1"]
    assert output_of(tmp_path, files, *places) == bytes([1, 2, 3, 4, 5, 6])
    with pytest.raises(BuildFailed, match=r"more than one acc\. .*acc#1, acc#2"):
        output_of(tmp_path, files, "acc:1")


def test_nor_does_a_label_of_the_assembly_take_the_place_of_a_c_name(tmp_path):
    files = {
        "a.c": "char t; int main() { t = 1; return 0; }\n",
        "b.asm": " section code\nt fcb 5\n endsection\n",
    }
    assert output_of(tmp_path, files, "_t:1") == b"\1"
    with pytest.raises(BuildFailed, match="more than one t"):
        output_of(tmp_path, files, "t:1")
    files["a.c"] += "void bench_run() { t = 2; }\n"
    files["b.asm"] = " section code\nbench_run rts\n endsection\n"
    with pytest.raises(BuildFailed, match="more than one bench_run"):
        output_of(tmp_path, files, "t:1")


@pytest.mark.parametrize("recipe", ['sources = ["main.c"]', 'make = [], binary = "a.bin"'])
def test_the_reference_takes_a_spare_toolchain_that_the_run_names(tmp_path, recipe):
    need("cmoc")
    files = {
        "bench.toml": f'agree_with = "coco-sim"\nvariants.v = {{ {recipe} }}',
        "main.c": '#include <cmoc.h>\nint main() { int n = 6; printf("%d", n * 7); return 0; }\n',
        "Makefile": "a.bin:\n\tcmoc -o a.bin main.c\n",
    }
    lab("run", "-t", "coco-sim", "-t", "coco3-sim", "-c", "cmoc", cwd=make_lab(tmp_path, files))
    assert sorted(str(row["answer"]) for row in rows_of(tmp_path)) == ["bit-exact", "reference"]


def test_c_and_assembly_have_one_reference(tmp_path):
    need("cmoc")
    files = {
        "bench.toml": """agree_with = "coco-sim"
            variants.c = { sources = ["main.c"], peek = ["total:1"] }
            variants.asm = { sources = ["a.asm"], peek = ["total:1"] }""",
        "main.c": "char total;\nint main() { total = 45; return 0; }\n",
        "a.asm": " org $3000\nstart lda #55\n sta total\n rts\ntotal fcb 0\n end start\n",
    }
    lab("run", "-t", "coco-sim", "-c", "builtin", "-c", "cmoc", cwd=make_lab(tmp_path, files))
    found = {row["variant"]: row["answer"] or row["status"] for row in rows_of(tmp_path)}
    assert found == {"c": "mismatch", "asm": "reference"}
