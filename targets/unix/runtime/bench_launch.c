/* Starts every program on a measured target. It times one that has its own main, and reports its output.
 * Run as: launch TOKEN REPEATS SECONDS LOG HIDDEN SHIPPED WORK HOME [OUTPUT...] -- PROGRAM [ARGUMENT...] <input
 * The program runs in HOME, inside WORK, which is a copy of SHIPPED. With REPEATS 0, it runs once and
 * writes straight to standard output: it links the runtime, and times itself.
 * LOG and HIDDEN are for bench_watch.c, and may be empty. A LOG of "racing" asks for bench_race.c's clock,
 * and HIDDEN is then for bench_fork_for_racing. With one of "unreadable", it is for bench_fork_with_unreadable. */
#include "bench_report.h"

#ifdef __linux__
#include <sys/prctl.h>
#endif

#ifdef __APPLE__
#define RSS_UNIT 1.0
#else
#define RSS_UNIT 1024.0
#endif

enum { TOKEN = 1, REPEATS, SECONDS, LOG, HIDDEN, SHIPPED, WORK, HOME, OUTPUTS };

static volatile pid_t child;
static volatile int left_running;
static const char *racing; /* HIDDEN, if the clock is to race */
static const char *unreadable; /* HIDDEN, if part of an argument is to be */
static char *home, *shipped_home;
static bench_turns turns; /* the program's, with all of this process's time as queued */
static int lifeline[2]; /* a pipe that every descendant of the program holds open */

/* Takes a signal and dies of it, so that the shell can give the lab its name. */
static void die_of(int number)
{
    signal(number, SIG_DFL);
    kill(getpid(), number);
}

/* Takes the alarm, and ends the program, which may be ignoring gentler signals. */
static void time_out(int number)
{
    if (child > 0)
        kill(child, SIGKILL);
    die_of(number);
}

/* Takes the signal that the program has ended, and notes whether any of its children outlives it. */
static void look_for_orphans(int number)
{
    char nothing;
    if (number == SIGCHLD && read(lifeline[0], &nothing, 1) < 0)
        left_running = 1;
}

/* Only Linux can hand the program's orphans to this process, so that their time is counted. */
static void watch_orphans(void)
{
    struct sigaction action;
#ifdef PR_SET_CHILD_SUBREAPER
    if (prctl(PR_SET_CHILD_SUBREAPER, 1UL, 0UL, 0UL, 0UL) == 0)
        return;
#endif
    memset(&action, 0, sizeof action);
    action.sa_handler = look_for_orphans;
    action.sa_flags = SA_RESTART | SA_NOCLDSTOP;
    sigaction(SIGCHLD, &action, NULL);
}

/* Waits for the program's end, and gives 1 if it ignored SIGCHLD: then nobody kept its children's times. */
static int ignored_its_children(void)
{
    int ignored = 0;
#ifdef __linux__
    char line[200];
    siginfo_t ending;
    FILE *status;
    sprintf(line, "/proc/%ld/status", (long)child);
    if (waitid(P_PID, (id_t)child, &ending, WEXITED | WNOWAIT) != 0 || (status = fopen(line, "r")) == NULL)
        return 0;
    bench_add_turns(&turns, child, 1); /* which is gone once it has been waited for */
    while (fgets(line, sizeof line, status))
        if (strncmp(line, "SigIgn:", 7) == 0) /* the last 8 digits are the first 32 signals */
            ignored = (int)(strtoul(line + strlen(line) - 9, NULL, 16) >> (SIGCHLD - 1) & 1);
    fclose(status);
#endif
    return ignored;
}

static pid_t fork_as_asked(void)
{
    if (unreadable)
        return bench_fork_with_unreadable(unreadable);
    return racing ? bench_fork_for_racing(racing) : fork();
}

/* Takes a command, runs it once on the whole input, and gives its wait status.
 * Its standard output replaces `output`, if there is one. */
static int run_once(char **command, bench_buffer *output)
{
    int ends[2], status = 0;
    sigset_t ending, before;
    lseek(0, 0, SEEK_SET);
    sigemptyset(&ending);
    sigaddset(&ending, SIGCHLD);
    sigprocmask(SIG_BLOCK, &ending, &before); /* until this process has let go of the lifeline */
    if (pipe(ends) != 0 || pipe(lifeline) != 0 || (child = fork_as_asked()) < 0)
        bench_fail("The machine would not start another process.");
    close(lifeline[child == 0 ? 0 : 1]);
    if (child != 0)
        fcntl(lifeline[0], F_SETFL, O_NONBLOCK);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (child == 0) {
        if (output)
            dup2(ends[1], 1);
        close(ends[0]);
        close(ends[1]);
        if (chdir(home) == 0)
            execv(command[0], command);
        perror("The program cannot start; was it built for this machine? exec");
        _exit(126);
    }
    close(ends[1]);
    if (output) {
        output->size = 0;
        bench_append_file(output, ends[0]);
    }
    close(ends[0]);
    if (ignored_its_children())
        bench_fail(BENCH_IGNORES_CHILDREN);
    if (waitpid(child, &status, 0) < 0)
        bench_fail("The program's exit status was lost.");
    child = 0;
    while (status == 0 && output && wait(NULL) > 0)
        continue;
    close(lifeline[0]);
    return status;
}

/* Takes the lab's token, and the wait status and output of a run that failed. Passes on the output and
 * ends the same way. It also prints an exit status, since a shell takes one over 128 for a signal. */
static void fail_alike(const char *token, int status, const bench_buffer *output)
{
    if (output->size > 0)
        fwrite(output->data, 1, output->size, stdout);
    if (WIFEXITED(status))
        printf("%s ended %d \n", token, WEXITSTATUS(status));
    fflush(stdout);
    if (WIFSIGNALED(status))
        die_of(WTERMSIG(status));
    exit(WEXITSTATUS(status));
}

/* Takes the first repeat's output and a later one's. If they differ, as they may in a line that gives a
 * time, it reports the stretch that does. The part's name says how much of each end is the same. */
static void report_difference(const bench_buffer *first, const bench_buffer *later)
{
    size_t shorter = first->size < later->size ? first->size : later->size, head = 0, tail = 0;
    char name[48];
    while (head < shorter && first->data[head] == later->data[head])
        head++;
    if (head == first->size && head == later->size)
        return;
    while (head + tail < shorter && first->data[first->size - 1 - tail] == later->data[later->size - 1 - tail])
        tail++;
    sprintf(name, "%lu %lu", (unsigned long)head, (unsigned long)tail);
    bench_report_part("other output", name, later->data + head, later->size - head - tail);
}

/* Takes an output file and, after the first repeat, its first content. Gives 0 if it is missing or differs. */
static int take_file(const char *name, bench_buffer *first, int is_first)
{
    static bench_buffer later;
    char *shipped = bench_join(shipped_home, name), *path = bench_join(home, name);
    int file = bench_was_written(shipped, path) ? open(path, O_RDONLY) : -1;
    free(shipped);
    free(path);
    if (file < 0) {
        bench_report_part("missing", name, "", 0);
        return 0;
    }
    later.size = 0;
    bench_append_file(is_first ? first : &later, file);
    close(file);
    if (is_first)
        bench_report_part("file", name, first->data, first->size);
    else if (later.size != first->size || (later.size && memcmp(later.data, first->data, later.size) != 0)) {
        bench_report_part("other file", name, later.data, later.size);
        return 0;
    }
    return 1;
}

static void report_peak_memory(void)
{
    struct rusage used;
    if (getrusage(RUSAGE_CHILDREN, &used) == 0 && used.ru_maxrss > 0)
        bench_report_number("peak_memory", (double)used.ru_maxrss * RSS_UNIT);
}

/* Gives the blocks that the children so far have read from a disk or written to one. */
static double blocks_moved(void)
{
    struct rusage used;
    return getrusage(RUSAGE_CHILDREN, &used) == 0 ? (double)used.ru_inblock + (double)used.ru_oublock : 0;
}

/* Gives the processor seconds that other programs have had since some fixed time, or -1 if the system cannot tell. */
static double foreign_seconds(void)
{
#ifdef __linux__
    double idle, all = bench_wall_seconds() * (double)sysconf(_SC_NPROCESSORS_ONLN);
    FILE *uptime = fopen("/proc/uptime", "r");
    int is_known = uptime && fscanf(uptime, "%*f %lf", &idle) == 1;
    if (uptime)
        fclose(uptime);
    if (is_known)
        return all - idle - bench_cpu_seconds() - bench_children_seconds();
#endif
    return -1;
}

int main(int argc, char **argv)
{
    static bench_buffer first, later;
    bench_buffer *files, *output;
    unsigned long repeats, done = 0;
    bench_turns own = {0, 0};
    double tick, cpu, pauses, blocks, crowded, foreign, wall = 0, start;
    int status, outputs = 0, at, alike = 1;

    while (OUTPUTS + outputs < argc && strcmp(argv[OUTPUTS + outputs], "--") != 0)
        outputs++;
    files = (bench_buffer *)calloc((size_t)outputs + 1, sizeof *files);
    if (OUTPUTS + outputs + 1 >= argc || !files)
        bench_fail("This is retrobench's launcher. Run it with: lab run");
    repeats = strtoul(argv[REPEATS], NULL, 10);
    home = bench_join(argv[WORK], argv[HOME]);
    shipped_home = bench_join(argv[SHIPPED], argv[HOME]);
    bench_restore(argv[SHIPPED], argv[WORK], 0);
    racing = strcmp(argv[LOG], "racing") == 0 ? argv[HIDDEN] : NULL;
    unreadable = strcmp(argv[LOG], "unreadable") == 0 ? argv[HIDDEN] : NULL;
    status = argv[LOG][0] && !unreadable ? bench_watch(racing ? NULL : argv[LOG], argv[HIDDEN]) : -1;
    if (status != -1 && WIFSIGNALED(status))
        die_of(WTERMSIG(status));
    if (status != -1)
        return WEXITSTATUS(status);
    watch_orphans();
    signal(SIGALRM, time_out);
    alarm((unsigned)strtoul(argv[SECONDS], NULL, 10));

    crowded = bench_crowded_seconds();
    foreign = foreign_seconds();
    tick = bench_await_tick();
    cpu = bench_children_seconds(); /* not 0 if a shell ran other commands before it became this one */
    pauses = bench_pauses(RUSAGE_CHILDREN);
    blocks = blocks_moved();
    do {
        output = done == 0 ? &first : &later;
        bench_add_turns(&own, 0, -1);
        start = bench_wall_seconds();
        status = run_once(argv + OUTPUTS + outputs + 1, repeats ? output : NULL);
        wall += bench_wall_seconds() - start;
        bench_add_turns(&own, 0, 1);
        if (status != 0)
            fail_alike(argv[TOKEN], status, output);
        if (left_running && repeats)
            bench_fail("A child process outlived the program, so its time cannot be counted. Wait for it.");
        if (done == 0)
            report_peak_memory(); /* later ones would start as large as this process has grown */
        else
            report_difference(&first, &later);
        for (at = 0; at < outputs; at++)
            alike &= take_file(argv[OUTPUTS + at], &files[at], done == 0);
        bench_restore(argv[SHIPPED], argv[WORK], 1);
    } while (++done < repeats && alike);

    pauses = bench_pauses(RUSAGE_CHILDREN) - pauses;
    turns.queued += own.running + own.queued;
    bench_report_waiting(&turns, pauses, crowded);
    if (foreign >= 0)
        bench_report_seconds("foreign", foreign_seconds() - foreign);
    bench_report_number("ends", (double)done);
    bench_report_number("blocks", blocks_moved() - blocks);
#ifdef _SC_NPROCESSORS_ONLN
    bench_report_number("processors", (double)sysconf(_SC_NPROCESSORS_ONLN));
#endif
    bench_report_seconds("seconds", bench_children_seconds() - cpu);
    bench_report_seconds("wall_seconds", wall);
    bench_report_seconds("tick", tick > 1e-6 ? tick : 1e-6); /* getrusage counts microseconds at best */
    bench_report_part("output", "", first.data, first.size);
    bench_report_send(argv[TOKEN]);
    return 0;
}
