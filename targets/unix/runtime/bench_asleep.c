/* How long a watched program has waited, with none of its threads or children running or queueing, and how many
 * processors it has asked for. Unlike a wall time, neither grows on a busy machine. See targets/unix/waits.py. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <dirent.h>

#define SHORTEST_SLICE 100000L /* nanoseconds */

typedef struct {
    int awake; /* threads */
    int stopping; /* whether to stop each that is running */
    bench_turns turns;
    unsigned long family; /* the sum of their ids, which changes when one comes or goes */
} census;

/* Takes a thread, and gives 1 if it sleeps, waits for a disk or has ended. May stop it if it is running. */
static int sleeps(long task, int stopping)
{
    char text[100], *name_end = NULL;
    FILE *file;
    sprintf(text, "/proc/%ld/stat", task);
    if ((file = fopen(text, "r")) == NULL)
        return 0;
    if (fgets(text, sizeof text, file))
        name_end = strrchr(text, ')');
    fclose(file);
    if (stopping && name_end && name_end[2] == 'R')
        syscall(SYS_tkill, task, SIGSTOP);
    return name_end && strchr("SDZ", name_end[2]);
}

/* Takes a process, and adds its threads and all their descendants to a count. This process itself is left out. */
static void count_family(long process, census *count)
{
    char name[80];
    struct dirent *entry;
    DIR *tasks;
    FILE *children;
    long task, child;
    sprintf(name, "/proc/%ld/task", process);
    if ((tasks = opendir(name)) == NULL) {
        count->awake++; /* it has just been waited for */
        return;
    }
    while ((entry = readdir(tasks)) != NULL) {
        if ((task = atol(entry->d_name)) <= 0)
            continue;
        count->family += (unsigned long)task;
        if (task != (long)getpid())
            count->awake += !sleeps(task, count->stopping);
        if (task != (long)getpid() && count->awake == 0)
            bench_add_turns(&count->turns, (pid_t)task, 1);
        sprintf(name, "/proc/%ld/task/%ld/children", process, task);
        if ((children = fopen(name, "r")) == NULL)
            continue;
        while (fscanf(children, "%ld", &child) == 1)
            count_family(child, count);
        fclose(children);
    }
    closedir(tasks);
}

void bench_stop_the_running(void)
{
    census all = {1, 1, {0, 0}, 0};
    count_family((long)getpid(), &all);
}

static int processors(void)
{
    unsigned char allowed[128] = {0};
    int count = 0, bit;
    syscall(SYS_sched_getaffinity, 0, sizeof allowed, allowed);
    for (bit = 0; bit < 8 * (int)sizeof allowed; bit++)
        count += allowed[bit / 8] >> bit % 8 & 1;
    return count;
}

/* With a usual time slice, this process would often get to look only once the program had paused, and so miss its
 * brief overlaps. Since Linux 6.12 a shorter one gets it a processor at once. */
static void ask_for_short_slices(void)
{
#ifdef SYS_sched_setattr
    static struct {
        unsigned size, policy;
        bench_i64 flags;
        int nice, priority;
        bench_i64 slice, deadline, period;
    } wish;
    if (wish.size)
        return;
    wish.size = sizeof wish;
    wish.nice = getpriority(PRIO_PROCESS, 0);
    wish.slice = SHORTEST_SLICE;
    syscall(SYS_sched_setattr, 0, &wish, 0);
#endif
}

/* Takes the time, and the seconds that the family has run and queued for since it was last found asleep. Those leave
 * out a member that a signal ended, so after any change no more counts than the time since the last look. */
static double idle_since_last_asleep(const bench_looks *looks, double now, double busy)
{
    double idle = now - looks->last_asleep - busy, unseen = now - looks->last_look;
    if (looks->last_asleep == 0 || busy < 0 || idle < 0)
        return 0;
    return looks->family_changed && idle > unseen ? unseen : idle;
}

void bench_look(bench_looks *looks, struct pollfd *held_calls)
{
    census first = {0, 0, {0, 0}, 0}, again = {0, 0, {0, 0}, 0};
    double now, turns;
    int most = processors();
    ask_for_short_slices();
    count_family((long)getpid(), &first);
    if (first.awake == 0) /* two that take turns may each be caught asleep */
        count_family((long)getpid(), &again);
    now = bench_wall_seconds();
    turns = again.turns.running + again.turns.queued;
    looks->family_changed |= first.family != looks->family;
    looks->family = first.family;
    if (first.awake > 0) {
        looks->awake += now - looks->last_look;
        looks->asked += (now - looks->last_look) * (first.awake < most ? first.awake : most);
    } else if (again.awake == 0 && again.turns.running == first.turns.running
               && poll(held_calls, 1, 0) == 0) { /* a held call is no wait of the program's own */
        looks->seen += now - looks->last_look;
        looks->proven += idle_since_last_asleep(looks, now, turns - looks->turns);
        looks->family_changed = 0;
        looks->last_asleep = now;
        looks->turns = turns;
    }
    looks->last_look = now;
}

#endif
