"""No run may leave its work outside its folder for the next."""

import contextlib
import os
import subprocess
from pathlib import Path

import pytest

from retrobench.harness.errors import Crashed
from retrobench.harness.model.job import Sample
from retrobench.targets.unix import outside
from retrobench.targets.unix.builders.c import RUNTIME
from retrobench.targets.unix.elapsed import MeasuredSample, Waiting
from retrobench.targets.unix.qemu import steady
from retrobench.targets.unix.watch import CREATED, FileUse
from tests.support.tools import need
from tests.support.unix import machine, plain

pytestmark = pytest.mark.emulator

TOP = """#include <fcntl.h>
#include <mqueue.h>
#include <semaphore.h>
#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/xattr.h>
int work(void) { volatile int i; for (i = 0; i < COUNT; i++) continue; return '7'; }"""
CACHED = """FILE *file = fopen(argv[1], "r");
    if (!file) { file = fopen("new", "w"); putc(work(), file); fclose(file); rename("new", argv[1]); }"""
OPENED_TO_ADD = 'FILE *file = fopen(argv[1], "a+"); if (getc(file) < 0) putc(work(), file);'
APPENDED_TO = 'FILE *file = fopen(argv[1], "a"); if (ftell(file) == 0) putc(work(), file);'


def run(target, body, *paths, **keys):
    """`work` is long beside the start of a process, on each kind of target."""
    count = 100_000 if target.driver.exact else 300_000_000
    return target.run(plain(body, f"#define COUNT {count}\n{TOP}"), args=list(map(str, paths)), **keys)


@pytest.fixture(params=["host", "604e", "arm"])
def target(request, tmp_path):
    with machine(request.param, tmp_path) as opened:
        yield opened


@pytest.mark.parametrize("body", [CACHED, OPENED_TO_ADD, APPENDED_TO], ids=["renamed", "read", "measured"])
def test_a_cache_is_refused_whether_this_run_made_it_or_an_earlier_one(target, tmp_path, body):
    cache = tmp_path / "cache"
    for _ in range(2):
        with pytest.raises(Crashed, match=f"looks for {cache} and also writes it"):
            run(target, body, cache)
        assert cache.read_text() == "7"


def test_a_cache_that_is_known_by_its_folder_is_refused(target, tmp_path):
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/answer").write_text("kept")
    body = """struct stat about;
    if (mkdir(argv[1], 0777) == 0) putc(work(), fopen(argv[2], "w")), fflush(0);
    return stat(argv[2], &about) || !about.st_size;"""
    with pytest.raises(Crashed, match="/kept and also writes it"):
        run(target, body, tmp_path / "kept", tmp_path / "kept/answer")
    assert (tmp_path / "kept/answer").read_text() == "kept"


@pytest.mark.parametrize(
    "body",
    [
        "if (mkdir(argv[1], 0777) == 0) work();",
        "if (access(argv[1], 0)) work(), mkdir(argv[1], 0777);",
        "if (open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600) >= 0) work();",
    ],
    ids=["made-folder", "sought-folder", "exclusive-file"],
)
def test_an_empty_mark_is_refused_whether_this_run_made_it_or_an_earlier_one(target, tmp_path, body):
    for _ in range(2):
        with pytest.raises(Crashed, match="/mark and also writes it"):
            run(target, body, tmp_path / "mark")


def test_a_hidden_folder_is_safe_from_the_program(target, tmp_path):
    (tmp_path / "empty").mkdir()
    run(target, "if (access(argv[1], 0)) rmdir(argv[1]);", tmp_path / "empty")
    assert (tmp_path / "empty").is_dir()


@pytest.mark.parametrize(
    ("get", "remove", "option"),
    [
        ("shmget(KEY, 8, IPC_CREAT | 0600)", "shmctl(id, IPC_RMID, 0);", "-M"),
        ("semget(KEY, 1, IPC_CREAT | 0600)", "semctl(id, 0, IPC_RMID);", "-S"),
        ("msgget(KEY, IPC_CREAT | 0600)", "msgctl(id, IPC_RMID, 0);", "-Q"),
    ],
    ids=["memory", "semaphores", "queue"],
)
def test_a_system_v_object_is_unchecked_only_if_it_outlives_the_program(target, get, remove, option):
    key = str(0xD0000000 + os.getpid())
    body = f"int id = {get.replace('KEY', key)}; if (id < 0) return 1;"
    try:
        assert run(target, body).unchecked == outside.SYSTEM_V
        assert not run(target, body + remove).unchecked
    finally:
        subprocess.run(["ipcrm", option, key], capture_output=True, check=False)


def test_a_named_semaphore_is_unchecked_only_if_it_outlives_the_program(target):
    name = f"retrobench-test-{os.getpid()}"
    body = "if (!sem_open(argv[1], O_CREAT, 0600, 1)) return 1;"
    try:
        assert not run(target, body + "sem_unlink(argv[1]);", name, flags=["-pthread"]).unchecked
        body = "sem_open(argv[1], O_CREAT | O_EXCL, 0600, 1);"
        assert f"{name} behind" in run(target, body, name, flags=["-pthread"]).unchecked
    finally:
        Path(f"/dev/shm/sem.{name}").unlink(missing_ok=True)


def test_a_run_that_the_model_gives_up_leaves_no_lock_for_qemu_to_find(tmp_path):
    (tmp_path / "data").write_text("kept")
    body = """if (mkdir(argv[1], 0700) || chdir(argv[1])) return 1;
    if (open("lock", O_CREAT | O_EXCL, 0600) < 0) return 2;
    open(argv[2], O_CREAT | O_EXCL, 0600);
    link("lock", "second"); unlink("second"); unlink("lock"); rmdir(argv[1]);"""
    with machine("604e", tmp_path) as target:
        assert run(target, body, tmp_path / "locks", tmp_path / "data").instructions
    assert not (tmp_path / "locks").exists()
    assert (tmp_path / "data").read_text() == "kept"


@pytest.mark.parametrize(
    "body",
    [
        'if (symlink("done", argv[1]) == 0) work();',
        'char to[9]; if (readlink(argv[1], to, 9) < 0) work(), symlink("done", argv[1]);',
        "if (access(argv[1], 0)) work(), mkfifo(argv[1], 0600);",
    ],
    ids=["made-link", "sought-link", "pipe"],
)
def test_a_link_or_a_pipe_is_unchecked_whether_this_run_made_it_or_an_earlier_one(target, tmp_path, body):
    for _ in range(2):
        assert "/mark behind" in run(target, body, tmp_path / "mark").unchecked


def test_a_mode_may_be_a_mark_unless_the_file_is_its_own(target, tmp_path):
    (tmp_path / "data").touch()
    assert "/data behind" in run(target, "chmod(argv[1], 0600);", tmp_path / "data").unchecked
    assert "/data behind" in run(target, "fchmod(open(argv[1], 0), 0600);", tmp_path / "data").unchecked
    body = """int file = creat(argv[1], 0600); fchmod(file, 0644); futimens(file, 0);
    symlink("a", "own"); mkfifo(argv[2], 0600); unlink(argv[2]);"""
    assert not run(target, body, tmp_path / "new", tmp_path / "pipe").unchecked


@pytest.mark.parametrize("call", ['getxattr(".", "user.done", 0, 0)', 'mq_open("/absent", O_RDONLY)'])
def test_a_call_that_is_not_known_to_be_harmless_is_unchecked(target, call):
    assert "makes system call" in run(target, f"{call};", libs=["-lrt"]).unchecked


def test_threads_children_pipes_and_sockets_are_harmless(target):
    top = """#include <pthread.h>
    #include <sys/socket.h>
    void *nothing(void *none) { return none; }"""
    body = """int ends[2]; pthread_t id; pthread_create(&id, 0, nothing, 0); pthread_join(id, 0);
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends); send(ends[0], "", 1, 0); realpath(".", 0);
    return system("echo a | sort | cat >/dev/null");"""
    assert not target.run(plain(body, top), flags=["-pthread"]).unchecked


def test_qemu_takes_the_same_calls_for_harmless_as_a_measured_target(tmp_path):
    if os.uname().machine != "x86_64":
        pytest.skip("steady.py knows only x86-64")
    body = """const char *const *lists = bench_harmless_calls, *list; int number;
    while ((list = *lists++)) while ((number = bench_next_call(&list)) >= 0) printf("%d ", number);"""
    (tmp_path / "list.c").write_text(f'#include "{RUNTIME}/bench_calls.c"\nint main(void) {{ {body} }}')
    listed = subprocess.check_output(f"{need('gcc')} list.c && ./a.out", shell=True, cwd=tmp_path)
    known = {number for number in map(int, listed.split()) if number < 0xF0000}
    assert known <= steady.HARMLESS  # old headers lack some
    assert all(number in known or number > 330 for number in steady.HARMLESS - {60, 231})


def test_a_folder_that_it_never_looks_into_may_be_a_mark(target, tmp_path):
    (tmp_path / "mark/full").mkdir(parents=True)
    for look in ("mkdir(argv[1], 0777) == 0", "chdir(argv[1])"):
        with pytest.raises(Crashed, match="/mark and also writes it"):
            run(target, f"if ({look}) work(), mkdir(argv[1], 0777);", tmp_path / "mark")


@pytest.mark.parametrize("name", ["604e", "arm"])
def test_an_emulator_sees_the_files_of_a_program_that_it_cannot_count(name, tmp_path):
    spawning = 'if (system("true")) return 1;'
    with machine(name, tmp_path) as target:
        assert not run(target, spawning + 'fopen(argv[1], "w");', tmp_path / "scratch").unchecked
        assert [known.written_folders for known in target.driver._known.values()] == [{str(tmp_path)}]
        assert "also writes it" in run(target, spawning + CACHED, tmp_path / "cache").unchecked


def test_a_cache_among_much_data_is_refused(host, tmp_path):
    data = [tmp_path / f"data{number}" for number in range(20)]
    for path in data:
        path.touch()
    (tmp_path / "cache").write_text("7")
    os.utime(tmp_path / "cache", (0, 0))
    read = "for (argc = {0}; argc < {0} + 10; argc++) if (access(argv[argc], 0)) return 1;"
    with pytest.raises(Crashed, match="/cache and also writes it"):
        run(host, read.format(2) + CACHED + read.format(12), tmp_path / "cache", *data)


def test_too_much_data_to_try_is_unchecked_unless_it_is_read_only(host, tmp_path):
    data = [tmp_path / f"data{number}" for number in range(outside.MOST_HIDDEN + 1)]
    for path in data:
        path.touch()
    body = "while (--argc) if (access(argv[argc], 0)) return 1;"
    assert run(host, body, *data).unchecked == outside.TOO_MANY
    for path in data:
        path.chmod(0o444)
    assert not run(host, body + "puts(*argv);", *data).unchecked


def verdict(without, with_it, waited=0, is_changed=False):
    """Takes the CPU seconds of each run without a file that it makes, and the sample of any with it."""
    times = iter(without)

    def run(watch):
        if not watch.hidden:
            return with_it
        watch.uses, watch.waiting = [FileUse(CREATED, watch.hidden)], Waiting(waited, waited)
        time = next(times)
        return time if isinstance(time, Sample) else computing(time)

    return outside._try_without("/cache", is_changed, False, run)


def computing(seconds):
    return MeasuredSample(b"", seconds=seconds, cpu_seconds=seconds)


def test_a_file_that_it_makes_is_harmless_only_if_the_time_is_the_same_without_it():
    assert verdict([2] * 7, computing(1)) == "kept"
    assert verdict([0.002] * 7, computing(0.001)) == "unsure"
    assert verdict([2, 1, 2, 2, 2, 2, 2], computing(1)) == "unsure"
    assert verdict([1] * 7, computing(1), waited=1) == "unsure"
    assert verdict([2, 2, 1, 1, 1], computing(1)) == "harmless"
    assert verdict([Sample(b"", instructions=3000)], Sample(b"", instructions=1000)) == "unsure"
    assert verdict([Sample(b"", instructions=1100)], Sample(b"", instructions=1000)) == "harmless"


def test_doing_less_without_a_file_counts_only_if_every_run_changes_it():
    assert verdict([1] * 7, computing(2)) == "harmless"
    assert verdict([1] * 7, computing(2), is_changed=True) == "kept"


def test_a_cache_that_saves_only_waiting_is_not_passed(host, tmp_path):
    with contextlib.suppress(Crashed):
        sample = run(host, CACHED.replace("work()", "usleep(200000)"), tmp_path / "cache")
        assert "cache and also writes it" in sample.unchecked


def test_only_the_usual_folders_of_installed_software_are_trusted():
    assert all(map(outside.INSTALLED.match, ["/etc/passwd", "/usr/share/dict/words", "/opt/x/lib/os.py"]))
    assert not any(map(outside.INSTALLED.match, ["/usr/tmp/cache", "/opt/x/cache", "/home/me/lib/cache"]))


def test_a_hidden_file_is_safe_from_the_program(target, tmp_path):
    (tmp_path / "data").write_text("kept")
    run(
        target,
        'if (access(argv[1], 0)) unlink(argv[1]), fputs("new", fopen(argv[1], "w"));',
        tmp_path / "data",
    )
    assert (tmp_path / "data").read_text() == "kept"


@pytest.mark.parametrize(
    "body",
    [
        'fputs("a line", fopen(argv[1], "a+"));',
        "if (open(argv[1], O_RDWR | O_CREAT, 0600) < 0) return 1;",
        """access(argv[1], 0); putc(1, fopen(argv[1], "w")); fflush(0);
        if (getc(fopen(argv[1], "r")) != 1) return 1;""",
        "mkdir(argv[1], 0777);",
        "if (open(argv[1], O_WRONLY | O_CREAT | O_EXCL, 0600) < 0 || unlink(argv[1])) return 1;",
    ],
    ids=["log", "lock", "scratch", "folder", "exclusive-lock"],
)
def test_a_file_that_changes_no_work_is_allowed(target, tmp_path, body):
    assert run(target, body + "putchar(work());", tmp_path / "file").output == b"7"


def test_a_call_that_fails_only_when_it_is_watched_fails_no_cell(host):
    body = """struct itimerval timer = {{0, 200}, {0, 200}}; struct sigaction action = {0}; int i;
    action.sa_handler = (void (*)(int))getpid;
    sigaction(SIGALRM, &action, 0); setitimer(ITIMER_REAL, &timer, 0);
    for (i = 0; i < 20000; i++) if (access("/", 0)) FAIL;
    signal(SIGALRM, SIG_IGN); putchar('.');"""
    for failure in ("return 1", "putchar('!')"):
        assert run(host, body.replace("FAIL", failure)).output == b"."


def test_a_program_that_can_never_be_watched_is_unchecked(host, monkeypatch):
    sample = host.driver._sample

    def fail_if_watched(program, request, facts):
        if program.watch:
            raise Crashed("a signal interrupted it.")
        return sample(program, request, facts)

    assert not host.run(plain("")).unchecked
    monkeypatch.setattr(host.driver, "_sample", fail_if_watched)
    assert "watched" in host.run(plain("putchar(0);")).unchecked


@pytest.mark.parametrize("name", ["data.txt", "../above.txt", "data"])
def test_data_that_was_left_out_of_files_leaves_the_answer_unchecked(target, name):
    source = plain('puts(access(argv[1], 0) ? "cannot open it" : "42");')
    files = {"main.c": source, "data.txt": "", "../above.txt": "", "../other": "", "data/one": ""}
    assert f"looked for {name}," in target.run(files, args=[name], files=["../other"]).unchecked
    assert not target.run(files, args=[name], files=[name]).unchecked


@pytest.mark.parametrize("name", ["data.txt", "../above.txt", "data"])
def test_a_file_that_it_is_given_and_never_opens_leaves_the_answer_unchecked(target, name):
    source = plain('if (argv[1][1] == \'i\') access(argv[2], 0), access("data/one", 0); puts("42");')
    files = {"main.c": source, "data.txt": "", "../above.txt": "", "data/one": ""}
    assert f"given {name}," in target.run(files, args=["-x", name], files=[name]).unchecked
    assert not target.run(files, args=["-i", name], files=[name, "data"]).unchecked
    assert not target.run(files, args=["-x"], files=[name]).unchecked


@pytest.mark.parametrize("name", ["typo.txt", "data/*.txt", "~/data.txt", "/absent/data.txt"])
def test_so_does_one_that_it_is_given_and_cannot_find(target, name):
    files = {"main.c": plain('puts(access(argv[1], 0) ? "0" : "42");'), "data/one.txt": ""}
    assert f"given {name}, and found no" in target.run(files, args=[name], files=["data"]).unchecked


@pytest.mark.parametrize("args", [["<", "data.txt"], ["<data.txt"], ["--data=data.txt"]])
def test_so_does_one_of_the_folder_that_only_a_shell_would_have_opened(target, args):
    files = {"main.c": plain('printf("%d", getchar());'), "data.txt": "7"}
    assert "given data.txt, and never" in target.run(files, args=args).unchecked


def test_a_name_that_it_is_given_may_be_one_to_write_or_just_a_word(target):
    source = plain('if (access(argv[1], 0)) fclose(fopen("part", "w")), rename("part", argv[1]);')
    files = {"main.c": source, "out.txt": "by hand", "fast": ""}
    assert not target.run(files, args=["out.txt", "fast", "1.5"], outputs=["out.txt"]).unchecked


def test_a_file_that_is_its_own_or_is_nowhere_is_not_missed(target):
    body = """access(".", 0); access("..", 0); access("optional.cfg", 0); access("out", 0);
    if (access("out/result", 0)) fclose(fopen("out/result", "w"));"""
    assert not target.run({"main.c": plain(body), "out/result": "by hand"}, outputs=["out/result"]).unchecked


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
    assert sample.outside_results == [str(log)]


def test_a_cache_that_is_found_by_listing_its_folder_is_refused(host, tmp_path):
    (tmp_path / "kept").mkdir()
    body = 'if (system("cd $KEPT; test -f * && exit; echo >answer; false")) work();'
    with pytest.raises(Crashed, match="kept/answer and also writes it"):
        run(host, body, env={"KEPT": str(tmp_path / "kept")})


def test_a_cache_that_a_child_keeps_above_the_folder_is_refused(host):
    with pytest.raises(Crashed, match="/cache and also writes it"):
        run(host, 'if (system("cd ..; test -f cache && exit; echo >cache; false")) work();')
