/* Whether a later pass does as much work as the first one. bench_report.h says what each routine takes.
 *
 * The first pass of any program is slow, since its caches are cold, so the timed passes cannot tell.
 * Here one pass is timed in a copy of the process as it was after bench_setup, and one in a copy as it
 * is after the timed passes. Both copies are equally cold. They take turns, and the best times count. */
#include "bench_report.h"
#ifdef __linux__
#include <sys/mman.h>
#endif

#define BENCH_PAGES 16
#define BENCH_PAGE 4096
#define BENCH_MOST_ROUNDS 60
#define BENCH_FINE_TICK 1e-4 /* with a coarser CPU clock, the wall clock is used */
#define BENCH_CPU_STEP 0.4e-6
#define BENCH_WALL_STEP 3e-6
#define BENCH_SAME_WORK 1.2 /* the first pass may take this many times as long as a later one */
#define BENCH_MORE_WORK 2.0 /* and a later one this many times as long as the first, on an older heap */
#define BENCH_MAY_GROW 1.1  /* from here on, a later one is compared with the second too */
#define BENCH_FAULT_COST 3  /* a page fault may take this many times as long as a plain one, */
#define BENCH_LIBRARY_FAULTS 16 /* and this many of them may be a shared library's, */
#define BENCH_LIBRARY_FAULT 10e-6 /* each with this much more in seconds, for looking up a routine */
#define BENCH_FIRST_USE 15e-6 /* with no page faults, a library may take this long to set itself up */
#define BENCH_SMALL_MAPPING (64UL << 20) /* a larger one would take too long to bring in */
#define BENCH_TOO_SHORT 3e-6 /* a pass that the clock cannot judge, so its instructions are counted */
#define BENCH_EXCUSED 1.5    /* a first pass that is this much longer needs more than the allowances */
#define BENCH_MOST_STEPS 20000L /* of a later pass, */
#define BENCH_MOST_BRIEF_STEPS 200000L /* or of one so brief that a cold start would swamp it: */
#define BENCH_BRIEF 30e-6
#define BENCH_FIRST_USE_STEPS 5000L /* A library may take this many to set itself up, */
#define BENCH_FIRST_USE_RATIO 15    /* and this many times a later pass's. */
#define BENCH_SPARE_STEPS 400 /* for a first malloc or the like, */
#define BENCH_SPARE_OWN_STEPS 20 /* and for calling it */

typedef struct {
    double tick, patience; /* of the CPU clock; the seconds after which a copy is taken to have hung */
    int resident;          /* the copy is to bring its pages in first, */
    double plain_fault;    /* and then cannot time a page fault itself */
    long most_steps;       /* if not 0, the copy's instructions are to be counted instead */
    int warm;              /* the copy is to make one pass before the one that it times */
} bench_order;

typedef struct {
    double seconds, step, faults, plain_fault; /* `step` is the least difference that counts */
    bench_steps steps;
} bench_timing;

enum { BENCH_DIFFERENT, BENCH_SAME, BENCH_UNKNOWN };

static int bench_orders[2], bench_timings[2], bench_is_kept;

static double bench_faults(void)
{
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    return (double)used.ru_minflt;
}

static double bench_finest_clock(double tick)
{
    return tick < BENCH_FINE_TICK ? bench_children_seconds() + bench_cpu_seconds() : bench_wall_seconds();
}

/* Takes the page faults of a pass beforehand, on Linux 5.14 or later. Elsewhere they stay in the pass.
 * It leaves out a thread's stack, which follows a guard page: the thread's end would pay to empty it again. */
static void bench_bring_pages_in(void)
{
#ifdef __linux__
    enum { POPULATE_READ = 22, POPULATE_WRITE = 23 }; /* older headers lack their names */
    FILE *maps = fopen("/proc/self/maps", "r");
    unsigned long start, end, guard_end = 0;
    char rights[5];
    while (maps && fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, rights) == 3)
        if (rights[0] == '-')
            guard_end = end;
        else if (rights[3] == 'p' && start != guard_end && end - start <= BENCH_SMALL_MAPPING)
            madvise((void *)start, end - start, rights[1] == 'w' ? POPULATE_WRITE : POPULATE_READ);
#endif
}

/* In a copy: times one pass, and then a page fault, and writes the result to bench_timings. */
static void bench_time_one_pass(const bench_order *order)
{
    static volatile char untouched[BENCH_PAGES * BENCH_PAGE];
    unsigned long (*volatile run)(void) = bench_run;
    bench_timing timing = {0, 0, 0, 0, {0, 0}};
    int page, nowhere = open("/dev/null", O_WRONLY);
    double start;

    dup2(nowhere, 1);
    dup2(nowhere, 2);
    signal(SIGALRM, SIG_DFL);
    alarm((unsigned)order->patience);
    if (order->resident)
        bench_bring_pages_in();
    if (order->warm)
        run();
    bench_finest_clock(order->tick);
    timing.faults = bench_faults();
    start = bench_finest_clock(order->tick);
    run();
    timing.seconds = bench_finest_clock(order->tick) - start;
    timing.faults = bench_faults() - timing.faults;
    timing.step = order->tick < BENCH_FINE_TICK ? BENCH_CPU_STEP : BENCH_WALL_STEP;
    timing.step += order->resident ? BENCH_FIRST_USE : 0;

    start = bench_finest_clock(order->tick);
    for (page = 0; page < BENCH_PAGES; page++)
        untouched[page * BENCH_PAGE] = (char)(untouched[page * BENCH_PAGE] + 1);
    timing.plain_fault = (bench_finest_clock(order->tick) - start) / BENCH_PAGES;
    if (order->resident)
        timing.plain_fault = order->plain_fault;
    _exit(write(bench_timings[1], &timing, sizeof timing) < 0);
}

/* Has a copy of this process time one pass. If it cannot, the result has no seconds. */
static void bench_time_a_copy(const bench_order *order)
{
    bench_timing timing = {-1, 0, 0, 0, {0, 0}};
    int status = 1;
    pid_t copy;
    bench_restore_offsets();
    if (order->most_steps) {
        timing.steps = bench_step_a_copy(order->most_steps);
        timing.seconds = timing.steps.all < 0 ? -1 : 0;
    } else if ((copy = fork()) == 0)
        bench_time_one_pass(order);
    else if (copy > 0)
        waitpid(copy, &status, 0);
    if (status != 0 && write(bench_timings[1], &timing, sizeof timing) < 0)
        _exit(1);
}

void bench_keep_first_state(void)
{
    bench_order order;
    pid_t child;
    int status = 1;
    if (!bench_can_be_copied() || pipe(bench_orders) != 0 || pipe(bench_timings) != 0)
        return;
    bench_note_offsets();
    if ((child = fork()) == 0) {
        if ((child = fork()) != 0) /* the keeper is a grandchild, so that the program's own wait misses it */
            _exit(child < 0);
        close(bench_orders[1]);
        while (read(bench_orders[0], &order, sizeof order) > 0)
            bench_time_a_copy(&order);
        _exit(0);
    }
    bench_is_kept = child > 0 && waitpid(child, &status, 0) > 0 && status == 0;
}

/* Takes the best timing so far, and betters it with the next one. Gives 0 if there was none. */
static int bench_take_timing(bench_timing *best)
{
    bench_timing next;
    if (read(bench_timings[0], &next, sizeof next) <= 0 || next.seconds < 0)
        return 0;
    if (next.seconds < best->seconds)
        *best = next;
    return 1;
}

/* Takes two timings, and gives 1 if the first is the longer by more than the ratio and these page faults. */
static int bench_is_longer(const bench_timing *one, const bench_timing *other, double ratio, double faults)
{
    double allowance = faults * BENCH_FAULT_COST * one->plain_fault + one->step;
    allowance += (faults > BENCH_LIBRARY_FAULTS ? BENCH_LIBRARY_FAULTS : faults) * BENCH_LIBRARY_FAULT;
    return one->seconds > other->seconds * ratio + allowance;
}

/* The first use of a page or of a shared library's routine costs page faults, and is no work.
 * Any fault of the later copy may cost more than the first's, since it has a used page to copy.
 * Pages are brought in only to look for lost work: a later pass that frees them seems to do more. */
static int bench_is_same_work(const bench_order *order, const bench_timing *first, const bench_timing *later)
{
    double more_faults = first->faults > later->faults ? first->faults - later->faults : 0;
    if (order->warm)
        return !bench_is_longer(later, first, BENCH_SAME_WORK, later->faults);
    return !bench_is_longer(first, later, BENCH_SAME_WORK, more_faults)
        && (order->resident || !bench_is_longer(later, first, BENCH_MORE_WORK, later->faults));
}

/* Gives 1 if so much of a copy's time may be page faults that lost work would not show beside them. */
static int bench_is_blurred(const bench_timing *timing)
{
    return timing->faults > BENCH_LIBRARY_FAULTS
        && timing->faults * BENCH_FAULT_COST * timing->plain_fault > timing->seconds * (BENCH_SAME_WORK - 1);
}

/* Times both copies by turns, until they agree or the tries run out. Gives 0 if one cannot be timed. */
static int bench_time_both(const bench_order *order, bench_timing *first, bench_timing *later)
{
    double start = bench_wall_seconds();
    int round;

    first->seconds = later->seconds = 1e9;
    for (round = 1; round <= BENCH_MOST_ROUNDS; round++) {
        if (write(bench_orders[1], order, sizeof *order) < 0 || !bench_take_timing(first))
            return 0;
        bench_time_a_copy(order);
        if (!bench_take_timing(later))
            return 0;
        /* Short passes are easily disturbed, and cheap to try again. */
        if (round >= (bench_wall_seconds() - start < 0.05 ? 12 : 2) && bench_is_same_work(order, first, later))
            break;
        if (round >= 3 && bench_wall_seconds() - start > 0.5)
            break;
    }
    return 1;
}

/* Takes both copies' instructions. Where the libraries do more in the first pass, as when a buffer is grown,
 * so may the code that calls them. With `warm_libraries`, the first pass had no page faults of theirs. */
static int bench_is_same_count(const bench_steps *first, const bench_steps *later, int warm_libraries)
{
    double ratio = first->all - first->own > later->all - later->own ? BENCH_MORE_WORK : BENCH_SAME_WORK;
    if (first->own > later->own * ratio + BENCH_SPARE_OWN_STEPS)
        return 0;
    if (warm_libraries && first->all > later->all * BENCH_SAME_WORK + BENCH_SPARE_STEPS)
        return 0;
    return later->all <= first->all * BENCH_MORE_WORK + BENCH_SPARE_STEPS;
}

/* Judges by instructions, and reports them. If there are too many to count, it gives `otherwise`. */
static int bench_judge_by_count(bench_order *order, long most_steps, int warm_libraries, int otherwise)
{
    bench_timing first, later;
    first.seconds = later.seconds = 1e9;
    order->most_steps = most_steps;
    bench_time_a_copy(order);
    if (!bench_take_timing(&later) || later.steps.all >= order->most_steps)
        return otherwise;
    order->most_steps = BENCH_FIRST_USE_STEPS + BENCH_FIRST_USE_RATIO * later.steps.all;
    if (write(bench_orders[1], order, sizeof *order) < 0 || !bench_take_timing(&first))
        return otherwise;
    if (bench_is_same_count(&first.steps, &later.steps, warm_libraries))
        return first.steps.all < order->most_steps ? BENCH_SAME : otherwise;
    bench_report_number("first_instructions", (double)first.steps.all);
    bench_report_number("later_instructions", (double)later.steps.all);
    return BENCH_DIFFERENT;
}

/* A later pass may outlast the first by clearing up after another. The second does that too, so if a later one
 * outlasts the second, the passes go on slowing, and their speed depends on how many there are. */
static int bench_is_slowing(bench_order order, const bench_timing *first, const bench_timing *cold_later)
{
    bench_timing second, later;
    double fault_seconds = (first->faults - cold_later->faults) * BENCH_FAULT_COST * first->plain_fault;
    if (cold_later->seconds + (fault_seconds > 0 ? fault_seconds : 0) <= first->seconds * BENCH_MAY_GROW)
        return 0;
    order.warm = 1;
    return bench_time_both(&order, &second, &later) && !bench_is_same_work(&order, &second, &later);
}

/* Takes the warm passes' length, and gives the verdict. */
static int bench_judge(bench_order *order, double pass_seconds)
{
    bench_timing first, later;
    double step;
    int looks_longer, excused;

    if (!bench_time_both(order, &first, &later))
        return BENCH_UNKNOWN;
    if (pass_seconds >= BENCH_TOO_SHORT && bench_is_same_work(order, &first, &later)
        && bench_is_slowing(*order, &first, &later))
        bench_report_number("slowing", 1);
    step = first.step;
    looks_longer = bench_is_longer(&first, &later, BENCH_SAME_WORK, 0);
    /* Page faults may hide lost work, by excusing the first pass or by swamping both: time both without them. */
    if (bench_is_same_work(order, &first, &later) && (looks_longer || bench_is_blurred(&later))) {
        order->resident = 1;
        order->plain_fault = first.plain_fault;
        if (!bench_time_both(order, &first, &later))
            return BENCH_UNKNOWN;
    }
    bench_report_seconds("first_pass", first.seconds);
    bench_report_seconds("later_pass", later.seconds);
    if (!bench_is_same_work(order, &first, &later))
        return BENCH_DIFFERENT;
    excused = looks_longer && first.seconds > later.seconds * BENCH_EXCUSED + step;
    if (!excused && pass_seconds >= BENCH_TOO_SHORT)
        return BENCH_SAME;
    return bench_judge_by_count(order, pass_seconds < BENCH_BRIEF ? BENCH_MOST_BRIEF_STEPS : BENCH_MOST_STEPS,
                                !order->resident && first.faults <= later.faults,
                                excused ? BENCH_UNKNOWN : BENCH_SAME);
}

void bench_compare_passes(double tick, double wall, unsigned long repeats)
{
    bench_order order = {0, 0, 0, 0, 0, 0};
    int verdict;
    if (!bench_is_kept || !bench_can_be_copied())
        return;
    order.tick = tick;
    order.patience = 2 + 4 * wall;
    bench_note_offsets();
    verdict = bench_judge(&order, wall / repeats);
    bench_restore_offsets();
    if (verdict != BENCH_UNKNOWN)
        bench_report_number("same_work", verdict);
}
