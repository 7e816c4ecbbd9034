/* main(), the input and the output of a benchmark. bench.h says what each routine takes and gives.
 * Run as: program TOKEN REPEATS SECONDS [compare] <input */
#include "bench_report.h"

typedef char bench_needs_these_sizes[sizeof(short) == 2 && sizeof(int) == 4 && sizeof(float) == 4 ? 1 : -1];

static bench_buffer bench_in, bench_out;
static size_t bench_in_used;

/* Takes `count` values of `width` bytes, and turns each between big-endian and this machine's order. */
static void bench_reorder(void *values, size_t width, size_t count)
{
    static const short one = 1;
    unsigned char *value = (unsigned char *)values, kept;
    size_t at;
    if (*(const unsigned char *)&one == 0)
        return;
    for (; count > 0; count--, value += width)
        for (at = 0; at < width / 2; at++) {
            kept = value[at];
            value[at] = value[width - 1 - at];
            value[width - 1 - at] = kept;
        }
}

static void bench_take(void *to, size_t width, size_t count)
{
    if (count == 0)
        return;
    if (count > bench_input_left() / width)
        bench_fail("The program read past the end of its input.");
    memcpy(to, bench_in.data + bench_in_used, width * count);
    bench_in_used += width * count;
    bench_reorder(to, width, count);
}

static void bench_give(const void *from, size_t width, size_t count)
{
    size_t start = bench_out.size;
    if (count == 0)
        return;
    /* A count whose size would wrap round asks for the most there is, and is refused. */
    bench_append(&bench_out, from, count > (size_t)-1 / width ? (size_t)-1 : width * count);
    bench_reorder(bench_out.data + start, width, count);
}

size_t bench_input_left(void) { return bench_in.size - bench_in_used; }
void bench_read_bytes(void *to, size_t count) { bench_take(to, 1, count); }
void bench_read_i16(short *to, size_t count) { bench_take(to, 2, count); }
void bench_read_i32(int *to, size_t count) { bench_take(to, 4, count); }
void bench_read_i64(bench_i64 *to, size_t count) { bench_take(to, 8, count); }
void bench_read_f32(float *to, size_t count) { bench_take(to, 4, count); }

int bench_read_int(void)
{
    int value;
    bench_read_i32(&value, 1);
    return value;
}

void bench_write_bytes(const void *from, size_t count) { bench_give(from, 1, count); }
void bench_write_i16(const short *from, size_t count) { bench_give(from, 2, count); }
void bench_write_i32(const int *from, size_t count) { bench_give(from, 4, count); }
void bench_write_i64(const bench_i64 *from, size_t count) { bench_give(from, 8, count); }
void bench_write_f32(const float *from, size_t count) { bench_give(from, 4, count); }

void bench_artifact(const char *name, const void *from, size_t count)
{
    bench_report_part("artifact", name, from, count);
}

void *bench_alloc(size_t bytes)
{
    void *memory = calloc(bytes ? bytes : 1, 1);
    if (!memory)
        bench_fail("bench_alloc: there is not enough memory.");
    return memory;
}

/* Takes the number of passes, makes them, and gives their ops.
 * Under QEMU the timed part is all that this routine calls, until control is back in main. Both calls
 * go through volatile pointers, so no optimiser can merge the routines, or the passes. */
static bench_i64 bench_passes(unsigned long repeats)
{
    unsigned long (*volatile run)(void) = bench_run;
    bench_i64 ops = 0;
    for (; repeats > 0; repeats--)
        ops += run();
    return ops;
}

/* Gives the CPU time of this process and its children, all of which must have ended. */
static double bench_all_seconds(void)
{
    pid_t child;
    while ((child = waitpid(-1, NULL, WNOHANG)) > 0)
        continue;
    if (child == 0)
        bench_fail("A child process was left running, so its time cannot be counted. "
                   "Start it in bench_run, and wait for it there.");
    return bench_children_seconds() + bench_cpu_seconds();
}

/* The system keeps no times of children that nobody is to wait for. */
static void bench_require_waiting(void)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        bench_fail(BENCH_IGNORES_CHILDREN);
}

int main(int argc, char **argv)
{
    bench_i64 (*volatile passes)(unsigned long) = bench_passes;
    bench_i64 ops;
    unsigned long repeats;
    int inherited;
    bench_turns turns = {0, 0};
    double tick, cpu, wall, pauses, crowded;

    if (argc < 4)
        bench_fail("This program is a retrobench benchmark. Run it with: lab run");
    repeats = strtoul(argv[2], NULL, 10);
    alarm((unsigned)strtoul(argv[3], NULL, 10)); /* it ends even if the link to the lab is gone */
    bench_append_file(&bench_in, 0);
    inherited = argc > 4 ? bench_count_shared_files() : 0;
    bench_setup();
    BENCH_IF_MEASURED(if (argc > 6) bench_report_spread(argv));
    if (argc > 4 && bench_count_shared_files() == inherited)
        bench_keep_first_state();

    BENCH_IF_MEASURED(bench_count_faults(0));
    crowded = bench_crowded_seconds();
    pauses = bench_pauses(RUSAGE_SELF);
    bench_add_turns(&turns, 0, -1);
    tick = bench_await_tick();
    wall = bench_wall_seconds();
    cpu = bench_all_seconds();
    ops = passes(repeats);
    cpu = bench_all_seconds() - cpu;
    wall = bench_wall_seconds() - wall;
    bench_add_turns(&turns, 0, 1);
    pauses = bench_pauses(RUSAGE_SELF) - pauses;
    BENCH_IF_MEASURED(bench_count_faults(1));

    bench_require_waiting();
    if (argc > 4) {
        bench_compare_passes(tick, wall, repeats);
        passes(1); /* other samples stop one sooner, so an answer that comes and goes is seen */
    }
    (void)access("retrobench/finishing", F_OK); /* a mark in the log of the files used: see watch.py */
    bench_finish();
    bench_report_waiting(&turns, pauses, crowded);
    bench_report_number("ops", (double)ops);
    bench_report_seconds("seconds", cpu);
    bench_report_seconds("wall_seconds", wall);
    bench_report_seconds("tick", tick);
    bench_report_part("output", "", bench_out.data, bench_out.size);
    bench_report_send(argv[1]);
    return 0;
}
