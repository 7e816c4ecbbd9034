/* What bench_watch.c and the files that serve it share. They do their work only on Linux. */
#ifndef BENCH_WATCH_H
#define BENCH_WATCH_H

#ifdef __linux__
#include <sys/syscall.h>
#endif

#if defined(__linux__) && defined(SYS_seccomp)
#define BENCH_CAN_WATCH
#include <poll.h>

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
    int architecture; /* the launcher's; another numbers its calls in another way */
    FILE *log;
    const char *log_name, *hidden;
} bench_watcher;

/* A list of system calls, from their SYS_ names with semicolons between. A processor may lack any of them. */
#define BENCH_CALLS(names) BENCH_TEXT(names)
#define BENCH_TEXT(numbers) #numbers
/* Takes such a list, and moves it on. Gives the number of its next call, or -1 at the end. */
int bench_next_call(const char **list);

extern const char *const bench_harmless_calls[]; /* lists, and then NULL */
/* Takes any other call and its process's memory. Logs it, and answers it if its file is hidden. */
void bench_note_file(const bench_watcher *watcher, const bench_held_call *call, int memory, bench_answer *answer);

/* What looking at a program shows, in seconds. The first two both measure how long it has waited. */
typedef struct {
    double proven; /* between two looks that found it all asleep, all but its running and queueing */
    double seen;   /* the time before each such look, which falls short if its sleeps are brief */
    double awake, asked; /* the time before the other looks; and that, times the processors that it could use */
    double last_look, last_asleep, turns; /* set last_asleep to 0 if time may have gone elsewhere since */
    unsigned long family; /* stands for its threads and children at the last look */
    int family_changed; /* since it was last found asleep */
} bench_looks;
/* Looks at this process's descendants, and adds to those sums. */
void bench_look(bench_looks *looks, struct pollfd *held_calls);
/* Sends SIGSTOP to each of their threads that is running. One that sleeps would have its call cut short. */
void bench_stop_the_running(void);

/* The system calls that tell the time, set an alarm or sleep: lists, and then NULL. */
extern const char *const bench_clock_calls[];
/* Takes one of those calls and its process's memory, and answers it from a clock that races. */
void bench_answer_racing(const bench_held_call *call, int memory, bench_answer *answer);

/* For ptrace. The options follow forks, threads and execs, and have them all die with the tracer. */
enum { BENCH_SET_OPTIONS = 0x4200, BENCH_FOLLOW_ALL = 0x10001E, BENCH_EXEC_EVENT = 4 };
/* Takes a stopped process, and gives the address of its argc. */
long *bench_start_of_stack(pid_t process);

#endif
#endif
