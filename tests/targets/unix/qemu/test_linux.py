"""What the 604e model gives a program in place of a kernel, and what it leaves to QEMU."""

import re

import pytest

from retrobench.harness.errors import Crashed, TimedOut
from retrobench.harness.model.job import Request
from tests.support.unix import benchmark, machine, plain

pytestmark = pytest.mark.emulator

NAMES = "assert dirent errno fcntl fenv math setjmp string sys/mman sys/socket sys/stat sys/time sys/uio"
HEADERS = "".join(f"#include <{name}.h>\n" for name in NAMES.split())
HANDLER = "volatile int got; void note(int number) { got += number; }"
PROGRAMS = {
    "files": """struct stat about; char text[9] = ""; FILE *file;
        mkdir("d", 0700); file = fopen("d/a", "w+"); fputs("0123456789", file); fseek(file, -4, SEEK_END);
        fread(text, 1, 8, file); ftruncate(fileno(file), 5); fclose(file); rename("d/a", "d/b");
        chmod("d/b", 0400); stat("d/b", &about);
        printf("%s %d %o %d ", text, (int)about.st_size, about.st_mode, access("d/a", R_OK));
        printf("%.5s ", (char *)mmap(0, 5, PROT_READ, MAP_PRIVATE, open("d/b", O_RDONLY), 0));
        printf("%d ", rmdir("d") ? errno : 0); remove("d/b"); printf("%d ", rmdir("d"));
        printf("%d %d", fputs("x", tmpfile()) > 0, write(1, 0, 1) < 0 ? errno : 0);""",
    "older calls": """struct stat64 about; char text[8] = "";
        struct iovec parts[] = {{text, 1}, {text + 1, 3}};
        int file = open(argv[0], O_RDONLY); syscall(197, file, &about); readv(file, parts, 2);
        printf("%s %o %lld ", text, about.st_mode, (long long)about.st_size);
        syscall(195, "/dev/null", &about); printf("%o %llx", about.st_mode, (long long)about.st_rdev);""",
    "memory": """unsigned size, sum = 0; char *grown = 0;
        for (size = 1000; size < 9000000; size *= 3) {
            char *zeros = calloc(size, 1);
            grown = realloc(grown, size); grown[size / 3] = size;
            sum = sum * 31 + zeros[size / 2] + (size > 1000 ? grown[size / 9] : 0);
            memset(zeros, 1, size); free(zeros);
        }
        printf("%u %p", sum, malloc(-(size_t)argc >> 0));""",
    "signals": """sigset_t set; signal(SIGUSR1, note); sigemptyset(&set); sigaddset(&set, SIGUSR1);
        sigprocmask(SIG_BLOCK, &set, 0); raise(SIGUSR1); printf("%d ", got);
        sigprocmask(SIG_UNBLOCK, &set, 0); printf("%d ", got); kill(getpid(), SIGUSR1); printf("%d", got);""",
    "floating point": """volatile double x = argc; int n;
        for (n = 0; n < 40; n++, x *= -1.7)
            printf("%a %a %a %a %a %ld\\n", sin(x), exp(x), pow(fabs(x), 0.3), sqrt(x), logf(x),
                   lrint(x / 9));
        feclearexcept(FE_ALL_EXCEPT); x = argc / (x - x); printf("%x ", fetestexcept(FE_ALL_EXCEPT));
        fesetround(FE_UPWARD); x = argc; printf("%a", x / 3);""",
    "code that changes": """unsigned *code = mmap(0, 8, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        int n, k, sum = 0;
        for (n = 0; n < 3; n++) {
            code[0] = 0x38600000 + n; code[1] = 0x4e800020;
            __asm__ volatile("dcbst 0,%0; sync; icbi 0,%0; isync" :: "r"(code) : "memory");
            for (k = 0; k < 20000; k++) sum += ((int (*)(void))code)();
        }
        printf("%d", sum);""",
}


@pytest.mark.parametrize("body", PROGRAMS.values(), ids=PROGRAMS)
def test_a_program_prints_what_it_prints_under_qemu(ppc, short_cuts, body):
    short_cuts(translating="soon")
    program = ppc.build(plain(body, HEADERS + HANDLER), flags=["-D_GNU_SOURCE"])
    sample = ppc.driver.run(program, Request())
    assert sample.cycles, sample.notes
    assert (
        sample.output == ppc.driver.runner.emulated(program, Request(), ppc.driver.emulator()).output != b""
    )


def test_a_folder_is_listed_in_order_of_name(ppc):
    body = """DIR *folder; struct dirent *entry; mkdir("d", 0700); creat("d/b", 0600); mkdir("d/a", 0700);
        for (folder = opendir("d"); (entry = readdir(folder));)
            printf("%s %d,", entry->d_name, entry->d_type);"""
    assert ppc.run(plain(body, HEADERS)).output == b". 4,.. 4,a 4,b 8,"


def test_the_clock_follows_the_modelled_cycles(ppc):
    sample = ppc.run(
        plain(
            'volatile int i; while (clock() < 2000) for (i = 0; i < 99; i++); printf("%ld", (long)clock());',
            "#include <time.h>",
        )
    )
    assert 2000 <= int(sample.output) <= sample.seconds * 1e6 < 2200


def test_an_alarm_with_a_handler_goes_off_in_modelled_time(ppc):
    def seconds(alarm):
        return ppc.run(plain(f"signal(SIGALRM, note); ualarm({alarm}, 0); while (!got);", HANDLER)).seconds

    assert seconds(3000) - seconds(1000) == pytest.approx(0.002, rel=0.01)  # the start-up cancels out


def test_a_hang_in_translated_code_is_stopped(ppc):
    with pytest.raises(TimedOut):
        ppc.run(benchmark("for (;;);"), timeout=1)


def test_peak_memory_is_what_was_used_at_once(ppc):
    use = "{ char *volatile at = malloc(50 << 20); memset(at, 1, 3 << 20); puts(at + (3 << 20)); free(at); }"
    assert 3 << 20 < ppc.run(plain(use * 3, HEADERS)).peak_memory_bytes < 3.5 * 2**20


def test_a_program_that_locks_its_memory_is_modelled(ppc):
    body = 'static char page[64]; printf("%d", mlock(page, sizeof page) | munlock(page, sizeof page));'
    sample = ppc.run(plain(body, "#include <sys/mman.h>"))
    assert (sample.output, bool(sample.cycles)) == (b"0", True)


def test_what_the_model_lacks_is_counted_by_qemu(ppc):
    sample = ppc.run(plain('int ends[2]; printf("%d", socketpair(AF_UNIX, SOCK_STREAM, 0, ends));', HEADERS))
    assert (sample.output, sample.cycles, sample.seconds) == (b"0", None, None)
    assert sample.instructions > 1000 and sample.emulator.startswith("qemu-ppc ")
    assert "no modelled cycles, because the program makes system call" in " ".join(sample.notes)


def test_a_program_that_is_left_to_qemu_starts_afresh_and_its_files_are_fetched(ppc):
    body = """FILE *file = fopen("log", "a"); fputs("once", file); fclose(file);
        if (fork() == 0) _exit(0); rename("log", "out");"""
    sample = ppc.driver.run(ppc.build(plain(body)), Request(outputs=["out"]))
    assert (sample.files, sample.cycles) == ({"out": b"once"}, None)


def test_qemu_args_set_the_environment_and_the_stack(tmp_path):
    source = plain('volatile char deep[40 << 20]; deep[0] = 1; printf("%s", getenv("WORD"));')
    with machine("604e", tmp_path, qemu_args=["-E", "WORD=hello", "-s", "64M"]) as target:
        sample = target.run(source)
    assert sample.output == b"hello" and sample.cycles


CRASHES = {
    "a bad load": ("return *pointer + 1;", r"SIGSEGV in fail at main.c:(\d+), called from main at main.c:"),
    "a store to a constant": ('*(volatile char *)"text" = 1;', r"SIGSEGV in fail at main.c:(\d+)"),
    "in the C library": (
        "return strlen((char *)pointer) + 1;",
        r"SIGSEGV in strlen, called from fail at main.c:(\d+)",
    ),
    "an assertion": ("assert(pointer);", r"SIGABRT in .*, called from fail at main.c:(\d+)"),
    "a trap": ("__builtin_trap();", r"SIGTRAP in fail at main.c:(\d+)"),
    "a bad call": ("return ((int (*)(void))pointer)() + 1;", r"at 0x0, .* called from fail at main.c:(\d+)"),
}


@pytest.mark.parametrize(("statement", "words"), CRASHES.values(), ids=CRASHES)
def test_a_crash_says_where_and_keeps_the_program(ppc, statement, words):
    top = (
        f"{HEADERS}int *volatile pointer; __attribute__((noipa)) int fail(void) {{\n{statement}\nreturn 0; }}"
    )
    source = plain("fail();", top)
    program = ppc.build(source)
    with pytest.raises(Crashed) as caught:
        ppc.driver.run(program, Request())
    assert source.splitlines()[int(re.search(words, str(caught.value))[1]) - 1] == statement
    assert caught.value.files["program"] == program.binary


def test_a_stack_that_overflows_is_a_crash(ppc):
    top = "int deep(char *at) { char big[999999]; big[0] = *at; return deep(big) + big[1]; }"
    with pytest.raises(Crashed, match="SIGSEGV in deep"):
        ppc.run(plain("deep(calloc(1, 200 << 20));", top))


def test_a_crash_in_translated_code_says_where(ppc, short_cuts):
    short_cuts(translating="soon")
    with pytest.raises(Crashed, match=r"SIGSEGV in main at main\.c:7"):
        ppc.run(plain("volatile char *at = sbrk(1 << 20);\nfor (;;) *at++ = 1;"))
