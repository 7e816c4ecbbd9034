"""A target that cannot be watched refuses what one that can be would."""

import re
from dataclasses import replace

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import ArgumentTail, Request
from tests.support.labs import write
from tests.support.unix import benchmark, plain

TOP = """#include <time.h>
void work(int count) { volatile int i; for (i = 0; i < count; i++) continue; }"""
CACHED = 'if (access(argv[1], 0)) work(300000000), fopen(argv[1], "w");'
TIMES_ITSELF = "clock(); work(99999); clock();"


@pytest.fixture
def old(host, monkeypatch):
    sample = host.driver._sample

    def unwatched(program, request, facts):
        assert not program.racing
        return sample(replace(program, watch=None), request, facts)

    monkeypatch.setattr(host.driver, "_sample", unwatched)
    monkeypatch.setattr("retrobench.targets.unix.waits.SHORTEST", 1000)  # however busy this machine is
    return host


def test_a_cache_is_refused(old, tmp_path):
    with pytest.raises(Crashed, match="cache and also writes it"):
        old.run(plain(CACHED, TOP), args=[str(tmp_path / "cache")])


def test_work_that_is_sized_by_the_clock_is_refused(old):
    with pytest.raises(Crashed, match="sizes its work by the clock"):
        old.run(plain("while (clock() < 200000) work(9999);", TOP))


@pytest.mark.parametrize("kind", [plain, benchmark])
def test_a_program_that_times_itself_passes(old, kind):
    assert not old.run(kind(TIMES_ITSELF, top=TOP)).unchecked


@pytest.mark.parametrize("kind", [plain, benchmark])
def test_one_that_is_not_for_host_is_judged_by_what_it_names(old, kind):
    def doubt(body):
        return old.run(kind(body, top=TOP + "\n#include <unistd.h>"), targets=["old"]).unchecked

    assert not doubt("work(9);")
    assert "names clock()" in doubt(TIMES_ITSELF)
    assert "names /tmp/kept," in doubt('access("/tmp/kept", 0);')


def test_one_that_fails_here_is_judged_so_too(old):
    source = plain("clock();\n#ifdef __OPTIMIZE__\nreturn 1;\n#endif\n", TOP)
    assert "names clock()" in old.using(flags=["-O0"]).run(source).unchecked


def test_a_cache_whose_folder_is_not_here_is_unchecked(old, tmp_path):
    source = plain(CACHED.replace("300000000", "9"), TOP)
    assert "only/there," in old.run(source, args=[str(tmp_path / "only/there")]).unchecked


@pytest.mark.parametrize(
    ("there", "here", "named"),
    [
        ("while (clock() < 2000) work(9);", "", "a clock"),
        ("while (seconds() < 0.002) work(9);", "", "seconds"),
        ('access("/tmp/kept", 0);', "", "access"),
        ('access("/tmp/kept", 0);', 'access("kept", 0);', '"/tmp/kept"'),
        ('work(9); printf("%d", abs(argc));', "", ""),
        ("time(0);", "clock();", ""),
    ],
)
def test_code_that_is_only_for_the_target_may_only_compute(old, there, here, named):
    top = TOP + "\ndouble seconds(void) { return clock() / 1e6; }"
    source = plain(f"seconds();\n#ifdef __OPTIMIZE__\n{here}\n#else\n{there}\n#endif\n", top)
    doubt = old.using(flags=["-O0"]).run(source).unchecked
    assert f"uses {named} in code" in doubt if named else not doubt


SWITCH = "#ifdef __OPTIMIZE__\n#define THERE 0\n#else\n#define THERE 1\n#endif\n"
KEEP = 'if (THERE && access(name, 0)) fopen(name, "w");'


@pytest.mark.parametrize(
    ("body", "is_doubted"),
    [
        (f'char *name = "FOLDER/kept"; {KEEP}', True),
        (f'char name[999]; sprintf(name, "FOLDER/kept.%d", argc); {KEEP}', True),
        (f'char name[999]; sprintf(name, "%s/kept.%d", "FOLDER", argc); {KEEP}', True),
        (f'char *name = "../kept"; {KEEP}', True),
        ('if (!THERE || access("FOLDER/kept", 0)) fopen("FOLDER/kept", "w");', True),
        ('fopen("FOLDER/log", "a");', False),
        ('fopen("FOLDER/data", "r");', False),
        ('char *name = "FOLDER/scratch"; fopen(name, "w+"); remove(name);', False),
        ('if (argc > 5) printf("%s %s", "FOLDER", "FOLDER/unused");', False),
    ],
)
def test_a_cache_that_only_the_target_switches_on_is_unchecked(old, tmp_path, body, is_doubted):
    folder = write(tmp_path / "tmp", {"data": ""})
    folder.chmod(0o1777)
    doubt = old.using(flags=["-O0"]).run(plain(body.replace("FOLDER", str(folder)), SWITCH)).unchecked
    assert re.search(r"names \S*kept", doubt) if is_doubted else not doubt


def test_an_unread_argument_is_found_here(old):
    def run_without_it(body):
        program = old.using(flags=["-O0"]).build(plain(body), args=["word"])
        old.driver.run(program, Request())
        return old.driver.run_without(program, Request(), ArgumentTail(0, 0))

    assert run_without_it('puts("42");').output == b"42\n"
    assert run_without_it('\n#ifndef __OPTIMIZE__\nprintf("%c", *argv[1]);\n#endif\n') is None
    with pytest.raises(Crashed):
        run_without_it("puts(argv[1]);")
