/* How long a watched program has waited, with none of its threads or children running or queueing.
 * Unlike a wall time, that does not grow on a busy machine. See targets/unix/elapsed.py. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <dirent.h>

/* Takes a thread, and gives 1 if it sleeps, waits for a disk or has ended. */
static int sleeps(long task)
{
    char text[100], *name_end = NULL;
    FILE *file;
    sprintf(text, "/proc/%ld/stat", task);
    if ((file = fopen(text, "r")) == NULL)
        return 0;
    if (fgets(text, sizeof text, file))
        name_end = strrchr(text, ')');
    fclose(file);
    return name_end && strchr("SDZ", name_end[2]);
}

/* Takes a process, and adds its threads' turns to a sum. Gives 1 if they all sleep. */
static int all_threads_sleep(long process, bench_turns *turns)
{
    char name[40];
    struct dirent *entry;
    DIR *tasks;
    long task;
    int all;
    sprintf(name, "/proc/%ld/task", process);
    all = (tasks = opendir(name)) != NULL;
    while (all && (entry = readdir(tasks)) != NULL)
        if ((task = atol(entry->d_name)) > 0 && (all = sleeps(task)) != 0)
            bench_add_turns(turns, (pid_t)task, 1);
    if (tasks)
        closedir(tasks);
    return all;
}

/* Gives the seconds for which this session's other processes have run or queued, or -1 unless they all sleep. */
static double turns_if_asleep(void)
{
    bench_turns turns = {0, 0};
    struct dirent *entry;
    DIR *processes = opendir("/proc");
    pid_t process, session = getsid(0), self = getpid();
    int all = processes != NULL;
    while (all && (entry = readdir(processes)) != NULL)
        if ((process = atoi(entry->d_name)) > 0 && process != self && getsid(process) == session)
            all = all_threads_sleep(process, &turns);
    if (processes)
        closedir(processes);
    return all ? turns.running + turns.queued : -1;
}

void bench_look(bench_waits *waits, struct pollfd *held_calls)
{
    volatile double turns = turns_if_asleep(), again = turns < 0 ? -1 : turns_if_asleep(); /* rounded alike */
    double now = bench_wall_seconds(), busy = turns - waits->turns;
    /* Two that take turns may each be caught asleep, so it looks twice. A held call is no wait of its own. */
    if (turns >= 0 && again == turns && poll(held_calls, 1, 0) == 0) {
        waits->seen += now - waits->last_look;
        if (waits->last_asleep > 0 && busy >= 0 && busy < now - waits->last_asleep)
            waits->proven += now - waits->last_asleep - busy;
        waits->last_asleep = now;
        waits->turns = turns;
    }
    waits->last_look = now;
}

#endif
