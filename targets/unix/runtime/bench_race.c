/* A clock that races, to find out whether a program sizes its work by it. See targets/unix/fixed_work.py.
 * The cycle counter and most time-outs cannot be made to, so the program is also held still most of the time. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <errno.h>
#include <sys/ptrace.h>

#define PACE 8 /* as in fixed_work.py */
#define EPOCH 1000000000L
#define SHORTEST_WAIT 0.01 /* A shorter one is kept, or one that is used again and again would dwindle. */
enum { IGNORED_FACT = 1, VDSO_FACT = 33 };

/* Each processor lacks some of these. No call has such a number. */
#ifndef SYS_clock_gettime
#define SYS_clock_gettime 0x7FF1
#endif
#ifndef SYS_clock_gettime64
#define SYS_clock_gettime64 0x7FF2
#endif
#ifndef SYS_gettimeofday
#define SYS_gettimeofday 0x7FF3
#endif
#ifndef SYS_time
#define SYS_time 0x7FF4
#endif
#ifndef SYS_alarm
#define SYS_alarm 0x7FF5
#endif
#ifndef SYS_poll
#define SYS_poll 0x7FF6
#endif

const char *const bench_clock_calls[] = {
    BENCH_CALLS(SYS_clock_gettime; SYS_clock_gettime64; SYS_gettimeofday; SYS_time; SYS_times; SYS_getrusage),
    BENCH_CALLS(SYS_alarm; SYS_setitimer; SYS_timer_settime),
    BENCH_CALLS(SYS_nanosleep; SYS_clock_nanosleep; SYS_pselect6; SYS_ppoll; SYS_poll), NULL};

static volatile pid_t sleeper;
static volatile int bell;

static void ring(int number)
{
    (void)number;
    kill(sleeper, bell);
}

/* Takes a process and its timer's signal and seconds, and has this process ring it early. */
static void ring_early(unsigned task, int number, double seconds)
{
    struct itimerval timer;
    memset(&timer, 0, sizeof timer);
    timer.it_value.tv_sec = (long)(seconds / PACE);
    timer.it_value.tv_usec = (long)((seconds / PACE - (double)timer.it_value.tv_sec) * 1e6);
    sleeper = (pid_t)task;
    bell = number;
    signal(SIGALRM, ring);
    setitimer(ITIMER_REAL, &timer, NULL);
}

/* Takes the place of a timespec in a process's memory, and shortens it. */
static void shorten(int memory, bench_i64 place)
{
    long words[2];
    double seconds;
    if (pread(memory, words, sizeof words, (off_t)place) < 0)
        return;
    seconds = (double)words[0] + (double)words[1] / 1e9;
    words[0] = (long)(seconds / PACE);
    words[1] = (long)((seconds / PACE - (double)words[0]) * 1e9);
    if (seconds >= SHORTEST_WAIT && pwrite(memory, words, sizeof words, (off_t)place) < 0)
        return;
}

void bench_answer_racing(const bench_held_call *call, int memory, bench_answer *answer)
{
    static const int bells[] = {SIGALRM, SIGVTALRM, SIGPROF}; /* by timer */
    static double start;
    double now;
    long words[18] = {0}; /* the kernel's structures are made of these; rusage is the longest */
    bench_i64 wide[2], place = call->arguments[1];
    size_t size = 2 * sizeof(long);

    if (start == 0)
        start = bench_wall_seconds();
    now = (bench_wall_seconds() - start) * PACE;
    wide[0] = words[0] = (long)now;
    wide[1] = words[1] = (long)((now - (double)words[0]) * 1e9);
    switch (call->number) {
    case SYS_alarm:
        ring_early(call->task, SIGALRM, (double)call->arguments[0]);
        return;
    case SYS_setitimer:
        if ((unsigned)call->arguments[0] <= ITIMER_PROF && pread(memory, words, 2 * size, (off_t)place) > 0)
            ring_early(call->task, bells[(unsigned)call->arguments[0]], (double)words[2] + (double)words[3] / 1e6);
        return;
    case SYS_poll: /* its wait is in a register, so it can be cut short only if no file is waited for */
        if (call->arguments[1] == 0 && (int)call->arguments[2] >= SHORTEST_WAIT * 1e3) {
            poll(NULL, 0, (int)call->arguments[2] / PACE);
            answer->goes_on = 0;
        }
        return;
    case SYS_pselect6:
        shorten(memory, call->arguments[4]);
        return;
    case SYS_nanosleep:
        shorten(memory, call->arguments[0]);
        return;
    case SYS_timer_settime: /* its first wait, and the interval before that in memory */
        shorten(memory, call->arguments[2] + (bench_i64)size);
        /* fall through */
    case SYS_clock_nanosleep:
    case SYS_ppoll:
        shorten(memory, call->arguments[2]);
        return;
    case SYS_clock_gettime:
    case SYS_clock_gettime64:
        if ((int)call->arguments[0] < 0) /* the runtime's own clock */
            return;
        break;
    case SYS_getrusage:
        if ((int)call->arguments[0] == RUSAGE_CHILDREN) /* the runtime's too */
            return;
        words[1] /= 1000;
        size = sizeof words;
        break;
    case SYS_times:
        answer->result = words[0] = (long)(now * (double)sysconf(_SC_CLK_TCK));
        words[1] = 0;
        place = call->arguments[0];
        size = 4 * sizeof(long);
        break;
    case SYS_time: /* from the true date, which may be the seed of its random numbers */
        answer->result = words[0] = (long)(start + now);
        place = call->arguments[0];
        size = sizeof(long);
        break;
    case SYS_gettimeofday:
        words[0] += EPOCH;
        words[1] /= 1000;
        place = call->arguments[0];
    }
    if (call->number == SYS_clock_gettime64)
        answer->goes_on = pwrite(memory, wide, sizeof wide, (off_t)place) < 0;
    else
        answer->goes_on = place != 0 && pwrite(memory, words, size, (off_t)place) < 0;
}

/* It is the 28th figure of the process's stat file. */
long *bench_start_of_stack(pid_t process)
{
    char text[1000] = "", *rest;
    FILE *file;
    int field;
    sprintf(text, "/proc/%ld/stat", (long)process);
    if ((file = fopen(text, "r")) == NULL)
        return NULL;
    rest = fgets(text, sizeof text, file) ? strrchr(text, ')') : NULL;
    fclose(file);
    for (field = 2; rest && field < 28; field++)
        rest = strchr(rest + 1, ' ');
    return rest ? (long *)strtoul(rest, NULL, 10) : NULL;
}

/* The C library reads the clock with no system call, unless the vDSO is struck off the facts on its stack. */
static void hide_vdso(pid_t process)
{
    long *word = bench_start_of_stack(process), fact;
    int lists;
    errno = 0;
    for (lists = 0; lists < 2 && errno == 0; word++) /* past the arguments and the environment */
        lists += ptrace(PTRACE_PEEKDATA, process, word, NULL) == 0;
    for (; errno == 0 && (fact = ptrace(PTRACE_PEEKDATA, process, word, NULL)) != 0; word += 2)
        if (fact == VDSO_FACT)
            ptrace(PTRACE_POKEDATA, process, word, (void *)IGNORED_FACT);
}

/* Takes seconds, and a signal that ends the wait early, or 0. Unlike other ways to sleep, this does not race. */
static void rest(double seconds, int number)
{
    struct timespec pause;
    sigset_t signals;
    sigemptyset(&signals);
    if (number)
        sigaddset(&signals, number);
    pause.tv_sec = (long)seconds;
    pause.tv_nsec = (long)((seconds - (double)pause.tv_sec) * 1e9);
    sigtimedwait(&signals, NULL, &pause);
}

/* Like wait, but each time that the program has run for `slice` seconds, first holds it still for `held` times as
 * long. A thread that is stopped stays so until it has been waited for. */
static pid_t wait_in_slices(int *status, double slice, double held)
{
    static double start;
    double ran, end;
    pid_t process;
    while ((process = waitpid(-1, status, WNOHANG | __WALL)) == 0) {
        start = start ? start : bench_wall_seconds();
        if ((ran = bench_wall_seconds() - start) < slice) {
            rest(slice - ran, SIGCHLD);
            continue;
        }
        for (end = start + ran * (1 + held); bench_wall_seconds() < end; rest(slice, 0))
            bench_stop_the_running();
        start = 0;
    }
    return process;
}

/* Follows a child and its descendants through every exec, as of a wrapper script. Gives 1 if the child failed. */
static int follow(pid_t child, const char *holding)
{
    int status, failed = 1;
    long number;
    pid_t process;
    char *after;
    double slice = strtod(holding, &after), held = strtod(after, NULL);
    /* Held before it has asked to be traced, the child would stay stopped. So its own stop comes first. */
    process = waitpid(child, &status, __WALL);
    for (; process > 0; process = wait_in_slices(&status, slice > 0 ? slice : 1, held)) {
        if (!WIFSTOPPED(status)) {
            failed = process == child ? status != 0 : failed;
            continue;
        }
        number = WSTOPSIG(status);
        if (number == SIGSTOP) /* as each starts, or is held */
            syscall(SYS_ptrace, (long)BENCH_SET_OPTIONS, (long)process, 0L, (long)BENCH_FOLLOW_ALL);
        if (status >> 16 == BENCH_EXEC_EVENT)
            hide_vdso(process);
        ptrace(PTRACE_CONT, process, NULL, (void *)(number == SIGSTOP || number == SIGTRAP ? 0 : number));
    }
    return failed;
}

pid_t bench_fork_for_racing(const char *holding)
{
    pid_t tracer = fork(), child;
    if (tracer != 0)
        return tracer;
    if ((child = fork()) != 0)
        _exit(follow(child, holding));
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0)
        _exit(1);
    return 0;
}

#else

pid_t bench_fork_for_racing(const char *holding)
{
    (void)holding;
    bench_fail("This system's clock cannot be made to race.");
    return -1;
}

#endif
