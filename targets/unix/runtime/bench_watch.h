/* What bench_watch.c, bench_files.c, bench_asleep.c and bench_race.c share. They do their work only on Linux. */
#ifndef BENCH_WATCH_H
#define BENCH_WATCH_H

#ifdef __linux__
#include <sys/syscall.h>
#endif

#if defined(__linux__) && defined(SYS_seccomp)
#define BENCH_CAN_WATCH

/* The kernel's own headers may be old or absent, so its structures are given here. */
typedef struct {
    bench_i64 id;
    unsigned task, flags;
    int number, architecture;
    bench_i64 place, arguments[6];
} bench_held_call;

typedef struct {
    bench_i64 id, result;
    int error, goes_on;
} bench_answer;

typedef struct {
    int listener; /* the file that held calls are read from */
    FILE *log;
    const char *log_name, *hidden;
} bench_watcher;

/* Takes 0, 1, 2 and so on. Gives each system call that names a file, and then -1. */
int bench_file_call(int place);
/* Takes one of those calls and its process's memory. Logs it, and answers it if its file is hidden. */
void bench_note_file(const bench_watcher *watcher, const bench_held_call *call, int memory, bench_answer *answer);

/* Looks at every other process of this session. Gives the seconds since the last look if all have slept through
 * them, or else 0. */
double bench_slept_since_last_look(void);

/* The system calls that tell the time, set an alarm or sleep. The list ends with -1. */
extern const int bench_clock_calls[];
/* Takes one of those calls and its process's memory, and answers it from a clock that races. */
void bench_answer_racing(const bench_held_call *call, int memory, bench_answer *answer);

#endif
#endif
