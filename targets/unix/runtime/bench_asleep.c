/* How long a watched program has slept, with none of its threads or children running or queueing.
 * Unlike a wall time, that does not grow on a busy machine. See targets/unix/elapsed.py. */
#include "bench_report.h"
#include "bench_watch.h"

#ifdef BENCH_CAN_WATCH
#include <dirent.h>

/* Takes a thread, and gives 1 if it sleeps or has ended. Waiting for a disk is left out: only a first run may. */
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
    return name_end && (name_end[2] == 'S' || name_end[2] == 'Z');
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

double bench_slept_since_last_look(void)
{
    static double last_look, last_running = -1;
    double now = bench_wall_seconds(), slept;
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
    slept = all && turns.running == last_running ? now - last_look : 0;
    last_running = all ? turns.running : -1;
    last_look = now;
    return slept;
}

#endif
