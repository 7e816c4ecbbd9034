"""`lab exec`."""

import subprocess

import pytest

from tests.support import sshd
from tests.support.labs import write
from tests.support.tools import LAB, need
from tests.support.unix import benchmark, plain

COPY = plain(
    """FILE *from = fopen(argv[1], "r"), *more = fopen("data/more", "r"), *to = fopen(argv[2], "w");
    int c;
    fprintf(to, "%c%c", getc(from), getc(more));
    while ((c = getchar()) != EOF) putchar(c);
    fputs(argv[3], stderr);
    return 7;"""
)
TARGETS = [
    pytest.param("host", marks=pytest.mark.slow),
    pytest.param("qemu-604e", marks=pytest.mark.emulator),
    pytest.param("far", marks=pytest.mark.ssh),
]


@pytest.fixture(params=TARGETS)
def lab_exec(request, tmp_path):
    def run(*words, input=b""):
        argv = [LAB, "exec", "-t", request.param, *words]
        return subprocess.run(argv, cwd=tmp_path, input=input, capture_output=True, timeout=120)

    if request.param != "far":
        yield run
        return
    with sshd.serve(tmp_path / "server") as server:
        write(tmp_path, {"lab.toml": server.table("far", toolchains=["gcc"])})
        yield run


def test_input_output_files_and_status(lab_exec, tmp_path):
    write(tmp_path, {"copy.c": COPY, "a b": "1", "data/more": "2"})
    done = lab_exec(
        "--put", "data", "--get", "$new", "copy.c", "a b", "$new", "--help; *", input=b"\0\xff\r\n"
    )
    assert (done.returncode, done.stdout, done.stderr) == (7, b"\0\xff\r\n", b"--help; *")
    assert (tmp_path / "$new").read_text() == "12"


def test_bad_ends(lab_exec, tmp_path):
    write(tmp_path, {"it.c": plain("if (argc == 2) abort(); while (argc == 3) pause();"), "b.c": benchmark()})
    assert lab_exec("it.c", "abort").returncode == 134
    assert b"stopped after 0.5 s" in lab_exec("--timeout", "0.5", "it.c", "for", "ever").stderr
    assert b"did not write out" in lab_exec("--get", "out", "it.c").stderr
    assert b"lab run" in lab_exec("b.c").stderr


@pytest.mark.emulator
def test_it_serves_as_cmakes_emulator(tmp_path):
    lists = "cmake_minimum_required(VERSION 3.10)\nproject(it C)\nenable_testing()\n"
    lists += "add_executable(it it.c)\nadd_test(NAME big_endian COMMAND it)\n"
    write(tmp_path, {"CMakeLists.txt": lists, "it.c": plain("int one = 1; return *(char *)&one;")})
    settings = {
        "SYSTEM_NAME": "Linux",
        "C_COMPILER": need("powerpc-linux-gnu-gcc"),
        "C_FLAGS": "-static",
        "CROSSCOMPILING_EMULATOR": f"{LAB};exec;-t;qemu-604e",
    }
    configure = [need("cmake"), ".", *(f"-DCMAKE_{name}={value}" for name, value in settings.items())]
    for argv in (configure, ["make"], ["ctest", "--no-tests=error"]):
        done = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
