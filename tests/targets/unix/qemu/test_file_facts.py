"""An emulated program is told the same about its files on any disk."""

import pytest

from retrobench.harness.model.job import Request
from tests.support.unix import machine, plain

LISTING = """DIR *folder = opendir("data"); struct dirent *entry; struct stat found;
    while ((entry = readdir(folder))) {
        fstatat(dirfd(folder), entry->d_name, &found, 0);
        printf("%s %d %d %ld\\n", entry->d_name, found.st_ino == entry->d_ino, (int)found.st_blksize,
               (long)found.st_ino);
    }"""


@pytest.mark.emulator
@pytest.mark.parametrize("name", ["604e", "arm"])
def test_a_folder_is_listed_in_order_with_made_up_inodes(name, tmp_path):
    top = "#include <dirent.h>\n#include <sys/stat.h>"
    files = {"main.c": plain(LISTING, top)} | {f"data/{letter}": "" for letter in "fedcba"}
    with machine(name, tmp_path) as target:
        program = target.build(files, files=["data"], flags=["-D_FILE_OFFSET_BITS=64"])
        first, second = (target.driver.run(program, Request()) for _ in range(2))
    rows = [line.split() for line in first.output.decode().splitlines()]
    assert [row[:3] for row in rows] == [[entry, "1", "4096"] for entry in [".", "..", *"abcdef"]]
    inodes = {int(row[3]) for row in rows}
    assert len(inodes) == len(rows) and max(inodes) < 500
    assert (first.output, first.instructions) == (second.output, second.instructions)
