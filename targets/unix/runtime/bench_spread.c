/* How far passes differ from one another. See targets/unix/spread.py.
 * Run as: program TOKEN REPEATS SECONDS spread TOGETHER WAITS <input
 * It reports a light pass, the mean, and the one after REPEATS, by time and perhaps by instructions. */
#include "bench_report.h"
#ifdef __linux__
#include <sys/ptrace.h>
#endif

#define BENCH_MOST_HASHED (256UL << 20) /* bytes of one mapping */
#define BENCH_FEWEST_STRETCHES 4
#define BENCH_MOST_PASS_STEPS 200000L
#define BENCH_MOST_COPIES 16
#define BENCH_EVEN 1.17 /* a little stricter than the lab */

typedef struct {
    unsigned long count, together; /* the stretches to time, from the third pass on; the passes in each */
    int waits;                     /* whether their waiting counts */
} bench_series;

static unsigned long (*volatile bench_pass)(void) = bench_run;

/* Gives a hash of all that a pass can leave for the next in this process, or 0 if the system does not list it.
 * It writes nothing but its own stack, and the places in open files. */
static unsigned long bench_hash_state(void)
{
    char maps[32768], *line, *rights;
    const unsigned long *word, *end;
    unsigned long hash = 1;
    long size = 0, count = 0;
    int file = open("/proc/self/maps", O_RDONLY);
    if (file < 0)
        return 0;
    while (size < (long)sizeof maps && (count = (long)read(file, maps + size, sizeof maps - size)) > 0)
        size += count;
    close(file);
    if (count != 0 || size == 0)
        return 0;
    maps[size - 1] = '\0';
    bench_note_offsets();
    for (line = maps; line; line = strchr(rights, '\n')) {
        word = (const unsigned long *)strtoul(line, &rights, 16);
        end = (const unsigned long *)strtoul(rights + 1, &rights, 16);
        if (rights[2] != 'w' || ((const char *)word <= maps && maps < (const char *)end))
            continue;
        if ((unsigned long)(end - word) > BENCH_MOST_HASHED / sizeof *word)
            return 0;
        for (; word < end; word++) {
            hash = (hash ^ *word) * 2654435761UL;
            hash ^= hash >> 15;
        }
    }
    return hash;
}

/* Makes two passes. Gives 1 if the second leaves all as the first did, since every later one must then repeat it. */
static int bench_passes_repeat(void)
{
    unsigned long hash;
    bench_pass();
    hash = bench_hash_state();
    bench_pass();
    return hash != 0 && hash == bench_hash_state();
}

/* Reads the CPU clock, or else the wall clock less any queueing that the system tells of. */
static double bench_own_clock(int by_wall, int waits)
{
    bench_turns turns = {0, 0};
    if (waits)
        bench_add_turns(&turns, 0, 1);
    return by_wall || waits ? bench_wall_seconds() - turns.queued : bench_children_seconds() + bench_cpu_seconds();
}

static int bench_by_length(const void *one, const void *other)
{
    return (*(const double *)one > *(const double *)other) - (*(const double *)one < *(const double *)other);
}

/* Times each stretch, and then gives their mean by the CPU clock, which is better for that even if it is coarse. */
static void bench_time_stretches(const bench_series *series, double *times)
{
    double tick = bench_await_tick(), reading = 1, start, now, all;
    int by_wall = tick > 1e-4, waits = series->waits;
    unsigned long at, pass;

    for (at = 0; at < series->count; at++)
        times[at] = 1; /* their page faults come first */
    for (at = 0; at < 10; at++) {
        start = bench_own_clock(by_wall, waits);
        if ((now = bench_own_clock(by_wall, waits)) - start < reading)
            reading = now - start;
    }
    all = bench_own_clock(0, waits);
    for (start = bench_own_clock(by_wall, waits), at = 0; at < series->count; at++, start = now) {
        for (pass = 0; pass < series->together; pass++)
            bench_pass();
        now = bench_own_clock(by_wall, waits);
        times[at] = now - start - reading;
    }
    times[at] = (bench_own_clock(0, waits) - all - tick) / at - reading;
}

/* Has a copy of the process fill in the times. Gives 0 if it finds instead that the passes repeat. */
static int bench_time_in_a_copy(const bench_series *series, double *times)
{
    size_t size = (series->count + 1) * sizeof *times, got = 0;
    long more;
    int ends[2], status = 1;
    pid_t copy = -1;
    bench_restore_offsets();
    if (pipe(ends) == 0 && (copy = fork()) == 0) {
        if (bench_passes_repeat())
            _exit(0);
        bench_time_stretches(series, times);
        _exit(write(ends[1], times, size) < 0);
    }
    close(ends[1]);
    while (copy > 0 && (more = (long)read(ends[0], (char *)times + got, size - got)) > 0)
        got += (size_t)more;
    close(ends[0]);
    if (copy < 0 || waitpid(copy, &status, 0) < 0 || status != 0 || got % size != 0)
        bench_fail("A copy of the program failed.");
    return got != 0;
}

/* Every copy does the same work in each stretch, so the best time of each sheds the noise and keeps any spread.
 * Gives 0 if the passes repeat. */
static int bench_time_passes(const bench_series *series)
{
    unsigned long count = series->count, at;
    double *times = (double *)bench_alloc(2 * (count + 1) * sizeof *times), *best = times + count + 1;
    double mean = 1, light = 0, last = 0;
    int round;
    for (round = 0; round < BENCH_MOST_COPIES && (mean > light * BENCH_EVEN || last > light * BENCH_EVEN); round++) {
        if (!bench_time_in_a_copy(series, times))
            return 0;
        for (mean = 0, at = 0; at <= count; at++) {
            times[at] = best[at] = round > 0 && best[at] < times[at] ? best[at] : times[at];
            mean += at < count ? best[at] / count : 0;
        }
        mean = best[count] < mean ? best[count] : mean;
        last = series->together == 1 ? best[count - 1] : mean;
        qsort(times, count, sizeof *times, bench_by_length);
        light = times[count / 10];
    }
    bench_report_seconds("mean_seconds", mean);
    bench_report_seconds("compared_seconds", last);
    bench_report_seconds("light_seconds", light);
    return 1;
}

/* Counts the instructions of each of so many passes, by single-stepping a copy. Only Linux can. */
static void bench_step_passes(unsigned long passes)
{
#ifdef __linux__
    unsigned long marks = 0;
    double steps = 0, marking = 0, first = 0, fewest = 1e9, all = 0;
    int status = 1;
    pid_t copy = fork();
    if (copy == 0) {
        if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) != 0)
            _exit(1);
        /* A signal marks the end of each pass. Between the first two there is none, to show what marking takes. */
        for (copy = getpid(); kill(copy, SIGURG) == 0 && marks <= passes; marks++)
            if (marks > 0)
                bench_pass();
        _exit(0);
    }
    while (copy > 0 && waitpid(copy, &status, 0) > 0 && WIFSTOPPED(status)) {
        steps++;
        if (WSTOPSIG(status) == SIGURG) {
            if (++marks == 2)
                marking = steps;
            if (marks == 3)
                first = steps - marking;
            if (marks >= 3) {
                all += steps - marking;
                fewest = steps - marking < fewest ? steps - marking : fewest;
            }
            steps = 0;
        } else if (WSTOPSIG(status) != SIGTRAP)
            steps = BENCH_MOST_PASS_STEPS;
        if (steps >= BENCH_MOST_PASS_STEPS || ptrace(PTRACE_SINGLESTEP, copy, NULL, NULL) != 0)
            kill(copy, SIGKILL);
    }
    if (status != 0 || marks != passes + 2)
        return;
    bench_report_number("mean_steps", all / passes);
    bench_report_number("compared_steps", first);
    bench_report_number("light_steps", fewest);
#else
    (void)passes;
#endif
}

void bench_report_spread(char **argv)
{
    unsigned long repeats = strtoul(argv[2], NULL, 10), together = strtoul(argv[5], NULL, 10);
    int report = dup(1), nowhere = open("/dev/null", O_WRONLY);
    bench_series series;
    series.together = together;
    series.waits = argv[6][0] == '1';
    /* The pass after REPEATS is the last to be timed, or else the first to be stepped. */
    series.count = (repeats - 1) / together;
    if (series.count < BENCH_FEWEST_STRETCHES)
        series.count = BENCH_FEWEST_STRETCHES;
    dup2(nowhere, 1);
    dup2(nowhere, 2);
    bench_note_offsets();
    if (!bench_time_passes(&series))
        bench_report_number("repeating", 1);
    else if (together > 1) {
        for (bench_restore_offsets(); repeats > 0; repeats--)
            bench_pass();
        bench_step_passes(together + together / 4 + 2);
    }
    fflush(stdout);
    dup2(report, 1);
    bench_report_send(argv[1]);
    _exit(0);
}
