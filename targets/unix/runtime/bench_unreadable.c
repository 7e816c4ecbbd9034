/* Finding out whether a program reads an argument. Its pointer is moved to the very end of the stack, where only
 * the argument's first bytes fit, so reading any further is a fault. The first fault ends the run. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <errno.h>
#include <sys/ptrace.h>

enum { SPARE_AT_TOP = 24 }; /* bytes that hold only zeros and a copy of the program's name */
enum { MARK_CALLS = 1, AT_A_CALL = SIGTRAP | 0x80, DESCRIBE_CALL = 0x420E, RETURNING = 2 };

/* Takes a process. Gives the end of its stack, or 0 if more memory follows straight on. */
static unsigned long end_of_stack(pid_t process)
{
    char line[400];
    unsigned long start, end, top = 0;
    FILE *maps;
    sprintf(line, "/proc/%ld/maps", (long)process);
    if ((maps = fopen(line, "r")) == NULL)
        return 0;
    while (fgets(line, sizeof line, maps))
        if (sscanf(line, "%lx-%lx", &start, &end) == 2)
            top = strstr(line, "[stack]") ? end : start == top ? 0 : top;
    fclose(maps);
    return top;
}

/* Takes a process that has stopped at its first instruction, a place in its argv, and the bytes to leave.
 * Gives 0 if it fails, as for a program whose pointers are narrower than the launcher's. */
static int move_argument(pid_t process, long place, size_t kept)
{
    char name[40], head[SPARE_AT_TOP];
    unsigned long stack = (unsigned long)bench_start_of_stack(process), top = end_of_stack(process);
    unsigned long slot = stack + (unsigned long)(place + 1) * sizeof(long), moved = top - kept, count, text;
    int memory, is_done;
    sprintf(name, "/proc/%ld/mem", (long)process);
    memory = open(name, O_RDWR);
    is_done = top && pread(memory, &count, sizeof count, (off_t)stack) > 0 && count <= 0xFFFFFFUL
        && pread(memory, &text, sizeof text, (off_t)slot) > 0 && pread(memory, head, kept, (off_t)text) >= 0
        && pwrite(memory, head, kept, (off_t)moved) >= 0 && pwrite(memory, &moved, sizeof moved, (off_t)slot) > 0;
    close(memory);
    return is_done;
}

/* Takes a process that has stopped at a system call. Gives 1 if the call met a bad address, or may have. */
static int call_faulted(pid_t process)
{
    struct {
        unsigned char stage, unused[7];
        bench_i64 place, stack, result;
    } call;
    if (syscall(SYS_ptrace, (long)DESCRIBE_CALL, (long)process, (long)sizeof call, &call) < 0)
        return 1;
    return call.stage == RETURNING && call.result == -EFAULT;
}

/* Follows a child and its descendants, since a program may overlook a worker's death or a failed call.
 * Gives 0 if the child ends well and none of them meets a bad address. */
static int follow_to_a_fault(pid_t child, long place, size_t kept)
{
    int status, failed = 1, is_moved = 0;
    long number;
    pid_t process;
    while ((process = waitpid(-1, &status, __WALL)) > 0) {
        if (!WIFSTOPPED(status)) {
            failed = process == child ? status != 0 : failed;
            continue;
        }
        number = WSTOPSIG(status);
        if (number == SIGSTOP) /* as each starts */
            syscall(SYS_ptrace, (long)BENCH_SET_OPTIONS, (long)process, 0L, (long)BENCH_FOLLOW_ALL | MARK_CALLS);
        if (status >> 16 == BENCH_EXEC_EVENT && !is_moved && (is_moved = move_argument(process, place, kept)) == 0)
            return 1;
        if (number == SIGSEGV || number == SIGBUS || (number == AT_A_CALL && call_faulted(process)))
            return 1;
        if (number == SIGSTOP || number == SIGTRAP || number == AT_A_CALL)
            number = 0;
        ptrace(PTRACE_SYSCALL, process, NULL, (void *)number);
    }
    return failed || !is_moved;
}

pid_t bench_fork_with_unreadable(const char *tail)
{
    char *after;
    long place = strtol(tail, &after, 10), kept = strtol(after, NULL, 10);
    pid_t tracer = fork(), child;
    if (tracer != 0)
        return tracer;
    if ((child = fork()) != 0)
        _exit(follow_to_a_fault(child, place, (size_t)(kept < SPARE_AT_TOP ? kept : SPARE_AT_TOP)));
    if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0 || raise(SIGSTOP) != 0)
        _exit(1);
    return 0;
}

#else

pid_t bench_fork_with_unreadable(const char *tail)
{
    (void)tail;
    bench_fail("An argument cannot be made unreadable here.");
    return -1;
}

#endif
