import struct

import pytest

from retrobench.harness.errors import BuildFailed, UsageError
from retrobench.harness.model.settings import Toolchain
from retrobench.targets.unix.builders.compilers import QUESTION, identify
from tests.support.tools import need
from tests.support.unix import benchmark

OLD_GCC = ["-D__GNUC__=2", "-D__GNUC_MINOR__=95", '-D__VERSION__="2.95.3 20010315 (release)"']


def asked(host, macros, family=None):
    """The compiler that has these macros and no others."""
    host.driver.workspace.put("ask", {"question.c": QUESTION})
    answer = host.driver.workspace.run(["gcc", "-undef", "-w", *macros, "-E", "question.c"], "ask", 60)
    return identify(answer.stdout.decode(), Toolchain(name="it", family=family))


@pytest.mark.parametrize(
    ("macros", "version", "fusing_off"),
    [
        (["-D__xlC__=0x0500", "-D__IBMC__=502"], "XL C 5.0.2", ["-qfloat=nomaf", "-qstrict"]),
        (["-D__xlC__=0x0c01"], "XL C 12.1", ["-qfloat=nomaf", "-qstrict"]),
        ([*OLD_GCC, "-D_POWER"], "GCC 2.95.3 20010315 (release)", ["-mno-fused-madd"]),
        (OLD_GCC, "GCC 2.95.3 20010315 (release)", []),
    ],
)
def test_old_compilers_are_known_by_their_macros(host, macros, version, fusing_off):
    compiler = asked(host, macros)
    assert (compiler.version, compiler.fusing_flags(False)) == (version, fusing_off)
    assert compiler.fusing_flags(None) == []


def test_an_unknown_compiler_needs_a_family_only_for_fusing(host):
    assert asked(host, []).fusing_flags(None) == []
    with pytest.raises(BuildFailed, match="family"):
        asked(host, []).fusing_flags(True)
    assert asked(host, [], "xlc").fusing_flags(True) == ["-qfloat=maf"]
    with pytest.raises(UsageError, match="Did you mean xlc"):
        asked(host, [], "xcl")


@pytest.mark.parametrize(("name", "version"), [("powerpc-linux-gnu-gcc", "GCC "), ("clang", "clang ")])
@pytest.mark.slow
def test_fusing_really_changes_the_arithmetic(ppc, name, version):
    source = benchmark(
        "sum = a * a + b;", top="float a = 4097, b = -16785408, sum;", finish="bench_write_f32(&sum, 1);"
    )
    target = ppc.using(
        cc=need(name),
        flags=["--target=powerpc-linux-gnu", "-B/usr/powerpc-linux-gnu/lib"] * (name == "clang")
        + ["-O2", "-static"],
    )
    assert target.run(source, fusing=True).output == struct.pack(">f", 1)
    assert target.run(source, fusing=False).output == struct.pack(">f", 0)
    assert target.build(source, fusing=False).compiler_version.startswith(version)
