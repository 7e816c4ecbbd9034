"""Files that a program writes come back from every kind of target."""

import pytest

from retrobench.harness.errors import Crashed
from tests.support.unix import benchmark, plain

pytestmark = pytest.mark.emulator

SAVE = 'void save(char *name) { FILE *to = fopen(name, "wb"); fwrite("\\0\\377", 1, 2, to); fclose(to); }'
NAMES = ["-a $b; c*.ppm", "out/picture"]


@pytest.mark.parametrize("kind", [plain, benchmark])
def test_named_files_come_back_and_others_are_listed(either, kind):
    source = kind("".join(f'save("{name}");' for name in [*NAMES, "aside"]), top=SAVE)
    sample = either.run({"main.c": source, "out/old": ""}, outputs=NAMES, repeats=2)
    assert sample.files == dict.fromkeys(NAMES, b"\0\xff")
    assert sample.unnamed_files == ["aside"]


def test_so_is_data_that_it_writes_over(either):
    files = {"main.c": plain('save("data/one");', top=SAVE), "data/one": "1", "data/two": "2"}
    assert either.run(files, files=["data"]).unnamed_files == ["data/one"]


def test_an_old_copy_among_the_data_is_not_an_output(either):
    files = {"main.c": plain('save("image.pgm");', SAVE), "image.ppm": "from a run by hand"}
    with pytest.raises(Crashed, match=r"did not write image\.ppm\. It wrote image\.pgm"):
        either.run(files, files=["."], outputs=["image.ppm"])


def test_nor_is_any_part_of_one(either):
    body = 'FILE *to = fopen("data/out", "r+"); fputs("12", to ? to : fopen("data/out", "w"));'
    files = {"main.c": plain(body), "data/out": "12345"}
    assert either.run(files, files=["data"], outputs=["data/out"]).files == {"data/out": b"12"}
    in_place = either.run(files, files=["data", "data/out"], outputs=["data/out"])
    assert in_place.files == {"data/out": b"12345"}


def test_data_that_is_rewritten_may_be_an_output(either):
    files = {"main.c": plain('save("table");', SAVE), "table": "12"}
    assert either.run(files, files=["table"], outputs=["table"], repeats=2).files == {"table": b"\0\xff"}


def test_a_program_may_give_a_file_the_time_of_its_data(either):
    body = """struct stat was; struct utimbuf times; stat("table", &was);
    printf("%c", getc(fopen("table", "r")));
    times.actime = times.modtime = was.st_mtime; save("out"); save("table");
    utime("out", &times); utime("table", &times);"""
    files = {"main.c": plain(body, f"#include <sys/stat.h>\n#include <utime.h>\n{SAVE}"), "table": "12"}
    sample = either.run(files, files=["table"], outputs=["out"], repeats=3)
    assert (sample.files, sample.output, list(sample.other_outputs)) == ({"out": b"\0\xff"}, b"1", [])


def test_every_repeat_must_write_the_same(host):
    with pytest.raises(Crashed, match="pid came out differently") as failure:
        host.run(plain('fprintf(fopen("pid", "w"), "%d", getpid());'), outputs=["pid"], repeats=2)
    assert list(failure.value.files) == ["first-pid", "later-pid"]
