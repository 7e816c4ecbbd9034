"""The tables of flags, against the compilers that are here."""

import subprocess

import pytest

from retrobench.targets.unix.builders.compilers import Compiler
from retrobench.targets.unix.dialects import dialect_of
from tests.support.tools import need


def dialect(name, powerpc=False, native=False):
    return dialect_of(Compiler(name, "", powerpc), native)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cc", "name", "powerpc"),
    [("gcc", "gcc", False), ("powerpc-linux-gnu-gcc", "gcc", True), ("clang", "clang", False)],
)
def test_the_compiler_takes_every_choice(cc, name, powerpc):
    for choice in dialect(name, powerpc, native=not powerpc).choices:
        flags = " ".join([*choice.flags, *choice.guards]).split()
        argv = [need(cc), "-O2", *flags, "-S", "-xc", "-o-", "-"]
        done = subprocess.run(argv, input="int x;", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["gcc", "old-gcc", "clang", "xlc"])
def test_no_choice_is_listed_twice_and_the_usual_ones_round_alike(name):
    found = dialect(name, powerpc=True, native=True)
    assert len(set(found.choices)) == len(found.choices)
    assert all(each in found.choices and not each.rounds_differently for each in found.usual)


def test_a_compiler_on_another_machine_is_never_told_to_suit_its_own():
    assert not any("-march=native" in choice.flags for choice in dialect("gcc").choices)


def test_an_unknown_compiler_has_no_flags():
    assert dialect("other") is None
