"""No run may leave its work outside its folder for the next."""

import pytest

from retrobench.harness.errors import Crashed
from tests.support.unix import machine, plain

pytestmark = pytest.mark.emulator

CACHED = plain(
    """FILE *file = fopen(argv[1], "r");
    if (!file) { file = fopen("new", "w"); putc('7', file); fclose(file); rename("new", argv[1]); }"""
)


@pytest.fixture(params=["host", "604e", "arm"])
def target(request, tmp_path):
    with machine(request.param, tmp_path) as opened:
        yield opened


def test_a_cache_is_refused_whether_this_run_made_it_or_an_earlier_one(target, tmp_path):
    cache = tmp_path / "cache"
    for _ in range(2):
        with pytest.raises(Crashed, match=f"looks for {cache} and also writes it"):
            target.run(CACHED, args=[str(cache)])
        assert cache.read_text() == "7"


def test_a_file_that_is_updated_in_place_is_refused(target, tmp_path):
    (tmp_path / "table").write_text("1")
    with pytest.raises(Crashed, match="also writes it"):
        target.run(plain("putc('2', fopen(argv[1], \"r+\"));"), args=[str(tmp_path / "table")])


def test_data_logs_and_temporary_files_are_allowed(target, tmp_path):
    data, log, scratch = (tmp_path / name for name in ("data", "log", "scratch"))
    data.write_text("5")
    body = """FILE *data = fopen(argv[1], "r+"), *log = fopen(argv[2], "w");
    if (!data) return 1;
    if (access(argv[3], 0)) fclose(fopen(argv[3], "w")), remove(argv[3]);
    putc(0, tmpfile()); putchar(putc(getc(data), log));"""
    sample = target.run(plain(body), args=[str(data), str(log), str(scratch)])
    assert (sample.output, sample.unnamed_files, log.read_text()) == (b"5", [], "5")


def test_a_cache_that_is_found_by_listing_its_folder_is_refused(host, tmp_path):
    (tmp_path / "kept").mkdir()
    body = 'system("cd $KEPT; for each in *; do test -f \\"$each\\" && exit; done; echo >answer");'
    with pytest.raises(Crashed, match="kept/answer and also writes it"):
        host.run(plain(body), env={"KEPT": str(tmp_path / "kept")})


def test_a_cache_that_a_child_keeps_above_the_folder_is_refused(host):
    with pytest.raises(Crashed, match="/cache and also writes it"):
        host.run(plain('system("cd ..; test -f cache || echo >cache");'))
