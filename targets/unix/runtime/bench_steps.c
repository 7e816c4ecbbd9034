/* Counting a short pass's instructions, on Linux, by single-stepping a copy of the process. */
#include "bench_report.h"

#ifdef __linux__
#include <sys/ptrace.h>

#define BENCH_MOST_CODE (1UL << 28)

/* Takes a stopped process's /proc/PID/syscall, which ends with the address of its next instruction.
 * The benchmark's own code lies before the runtime's, and libraries after it, whether shared or not. */
static int bench_is_in_own_code(int state)
{
    char text[200], *address;
    long count = (long)pread(state, text, sizeof text - 1, 0);
    text[count < 0 ? 0 : count] = '\0';
    address = strrchr(text, ' ');
    return address && (unsigned long)bench_report_send - strtoul(address, NULL, 16) < BENCH_MOST_CODE;
}
#endif

bench_steps bench_step_a_copy(long most)
{
    bench_steps steps = {-1, 0};
#ifdef __linux__
    unsigned long (*volatile run)(void) = bench_run;
    int status = 1, state;
    char name[40];
    pid_t copy = fork();
    if (copy == 0) {
        int nowhere = open("/dev/null", O_WRONLY);
        dup2(nowhere, 1);
        dup2(nowhere, 2);
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || kill(getpid(), SIGTRAP) != 0)
            _exit(1);
        run();
        _exit(0);
    }
    sprintf(name, "/proc/%ld/syscall", (long)copy);
    state = open(name, O_RDONLY);
    while (copy > 0 && waitpid(copy, &status, 0) > 0 && WIFSTOPPED(status)) {
        steps.own += bench_is_in_own_code(state);
        if (WSTOPSIG(status) != SIGTRAP || ++steps.all >= most || ptrace(PTRACE_SINGLESTEP, copy, NULL, NULL) != 0)
            kill(copy, SIGKILL);
    }
    close(state);
    if (status != 0 && steps.all < most)
        steps.all = -1;
#else
    (void)most;
#endif
    return steps;
}
