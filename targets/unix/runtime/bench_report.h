/* What the runtime and the launcher share: the clocks, and the report that goes back to the lab.
 * Include this first: strict ANSI mode hides the Unix calls, on AIX above all, unless they are asked for. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#undef _ANSI_C_SOURCE /* gcc -ansi defines it on AIX; without it, the headers are in their usual state */
#ifndef _ALL_SOURCE
#define _ALL_SOURCE 1
#endif
#ifndef _GNU_SOURCE
#define _GNU_SOURCE 1
#endif
#ifndef __EXTENSIONS__
#define __EXTENSIONS__ 1
#endif

#include <sys/types.h>
#include <sys/time.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

#define BENCH_IGNORES_CHILDREN \
    "The program ignores SIGCHLD, so its children's time cannot be counted. Have it wait for them."

typedef struct {
    unsigned char *data;
    size_t size, room;
} bench_buffer;

/* Takes a buffer and bytes to add to its end. Stops the program past 64 MiB. */
void bench_append(bench_buffer *to, const void *from, size_t count);
/* Takes a buffer and a file descriptor, and adds all that can be read from it. */
void bench_append_file(bench_buffer *to, int file);

/* Each gives seconds since some fixed moment. */
double bench_cpu_seconds(void);
double bench_children_seconds(void);
double bench_wall_seconds(void);
/* Waits for the CPU clock's next step, so that timing starts on one. Gives the step, in seconds. */
double bench_await_tick(void);

/* How a process's first thread has spent its time. Only Linux tells; elsewhere both stay at 0. */
typedef struct {
    double running, queued; /* on a processor, and waiting for one */
} bench_turns;
/* Takes a sum, a process (0 for this one), and 1 to add its seconds so far or -1 to take them away. */
void bench_add_turns(bench_turns *sum, pid_t process, int sign);
/* Takes RUSAGE_SELF or RUSAGE_CHILDREN, and gives how often they have stopped to wait, or ended. */
double bench_pauses(int who);
/* Gives the seconds so far in which any program at all has queued, summed over the processors, or -1. */
double bench_crowded_seconds(void);
/* Takes the turns and pauses of the timed part, and the crowded seconds before it.
 * From them the lab tells waiting from a busy machine. */
void bench_report_waiting(const bench_turns *turns, double pauses, double crowded);

/* Takes one part of the report, and keeps it until the report is sent. */
void bench_report_part(const char *kind, const char *name, const void *from, size_t count);
void bench_report_number(const char *name, double whole_number);
void bench_report_seconds(const char *name, double seconds);
/* Takes the lab's token, and writes it, the parts and their checksum to standard output. */
void bench_report_send(const char *token);

/* bench_afresh.c, for the runtime. Call the first before the timed passes and the second after them,
 * with the CPU clock's step, their wall time and their number. It reports whether the work stayed the same,
 * if it can tell. */
void bench_keep_first_state(void);
void bench_compare_passes(double tick, double wall, unsigned long repeats);

/* bench_sharing.c. Gives 0 if the process has threads, which a copy lacks, or memory that it shares. */
int bench_can_be_copied(void);
/* Gives the number of open files that a copy could change or use up. */
int bench_count_shared_files(void);
/* Copies share their places in open files. The second routine goes back to those that the first noted. */
void bench_note_offsets(void);
void bench_restore_offsets(void);

/* bench_steps.c. Gives the instructions of one pass, up to `most`, or -1 if it cannot count them. */
typedef struct {
    long all, own; /* `own` leaves out the libraries' */
} bench_steps;
bench_steps bench_step_a_copy(long most);

/* What only a measured target runs: see for_a_measured_benchmark.c. */
#ifndef BENCH_IF_MEASURED
#define BENCH_IF_MEASURED(statement)
#endif
/* bench_faults.c. Takes 0 before the timed part and 1 after it, when it reports. */
void bench_count_faults(int has_ended);
/* bench_spread.c. Takes the program's arguments, after bench_setup. It sends the report and ends the program. */
void bench_report_spread(char **argv);

/* bench_watch.c, for the launcher. Takes a log to write and a file to hide, or NULL to have
 * the clock race instead. It forks: the child gets -1 and is watched, and the parent gets the child's wait
 * status. Without Linux it only gives -1. */
int bench_watch(const char *log_name, const char *hidden);
/* bench_race.c. Like fork, for a child that is to exec a program and see that clock. Call it with SIGCHLD
 * blocked. Takes two numbers: the seconds that the child runs at a time, and how many times as long it is held. */
pid_t bench_fork_for_racing(const char *holding);
/* bench_unreadable.c. Like fork, for a child that is to exec a program. Takes two numbers: a place in its argv, and
 * how many bytes of that argument it may read. The child fails if it reads more, or if that cannot be told. */
pid_t bench_fork_with_unreadable(const char *tail);

/* bench_folder.c, for the launcher. Takes the folder as it was shipped and the one that programs run in,
 * and makes the second like the first. If `telling`, it reports the files that were new, changed or gone. */
void bench_restore(const char *shipped, const char *work, int telling);
/* Takes one file's names in those two folders. Gives 1 if a program has written it since the last restoring. */
int bench_was_written(const char *shipped, const char *work);
/* Takes a folder and a name, and gives their path, from malloc. */
char *bench_join(const char *folder, const char *name);

#endif
