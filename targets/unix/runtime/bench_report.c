/* The clocks and the report. bench_report.h says what each routine takes and gives. */
#include "bench_report.h"

#define BENCH_BUFFER_LIMIT (64UL << 20)

/* Linux's other name for the same clock, which bench_race.c leaves alone. */
#ifdef __linux__
#define BENCH_CPU_CLOCK (-6)
#else
#define BENCH_CPU_CLOCK CLOCK_PROCESS_CPUTIME_ID
#endif

static bench_buffer bench_parts;

void bench_fail(const char *message)
{
    fflush(stdout);
    fprintf(stderr, "%s\n", message);
    exit(1);
}

void bench_append(bench_buffer *to, const void *from, size_t count)
{
    if (count == 0)
        return;
    if (count > BENCH_BUFFER_LIMIT - to->size)
        bench_fail("The input or the output is over the limit of 64 MiB.");
    if (to->size + count > to->room) {
        to->room = to->size + count + to->size / 2;
        to->data = (unsigned char *)realloc(to->data, to->room);
        if (!to->data)
            bench_fail("There is not enough memory for the input and the output.");
    }
    memcpy(to->data + to->size, from, count);
    to->size += count;
}

void bench_append_file(bench_buffer *to, int file)
{
    static char piece[16384];
    long count;
    while ((count = (long)read(file, piece, sizeof piece)) > 0)
        bench_append(to, piece, (size_t)count);
    if (count < 0)
        bench_fail("Reading the input or the output failed.");
}

static double bench_used_seconds(int who)
{
    struct rusage used;
    if (getrusage(who, &used) != 0)
        bench_fail("getrusage failed, so there is no CPU time.");
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec)
        + (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) / 1e6;
}

double bench_cpu_seconds(void)
{
/* Older systems lack this clock, or keep it in a library of its own. */
#if defined(CLOCK_PROCESS_CPUTIME_ID) && _POSIX_VERSION >= 200809L && !(__GLIBC__ == 2 && __GLIBC_MINOR__ < 17)
    struct timespec now;
    if (clock_gettime(BENCH_CPU_CLOCK, &now) == 0)
        return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
#endif
    return bench_used_seconds(RUSAGE_SELF);
}

double bench_children_seconds(void)
{
    return bench_used_seconds(RUSAGE_CHILDREN);
}

double bench_wall_seconds(void)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    return (double)now.tv_sec + (double)now.tv_usec / 1e6;
}

double bench_await_tick(void)
{
    /* volatile rounds both to double: an x87 or a 68881 would compare a longer value with a stored one. */
    volatile double before = bench_cpu_seconds(), after;
    do
        after = bench_cpu_seconds();
    while (after == before);
    return after - before;
}

void bench_add_turns(bench_turns *sum, pid_t process, int sign)
{
    char text[100] = "/proc/self/schedstat", *rest;
    int file;
    long count;
    if (process)
        sprintf(text, "/proc/%ld/schedstat", (long)process);
    if ((file = open(text, O_RDONLY)) < 0)
        return;
    count = (long)read(file, text, sizeof text - 1);
    close(file);
    text[count < 0 ? 0 : count] = '\0';
    sum->running += sign * strtod(text, &rest) / 1e9;
    sum->queued += sign * strtod(rest, NULL) / 1e9;
}

double bench_pauses(int who)
{
    struct rusage used;
    return getrusage(who, &used) == 0 ? (double)used.ru_nvcsw : 0;
}

double bench_crowded_seconds(void)
{
#ifdef __linux__
    char text[200] = "", *total;
    int file = open("/proc/pressure/cpu", O_RDONLY);
    if (file < 0)
        return -1;
    total = read(file, text, sizeof text - 1) > 0 ? strstr(text, "total=") : NULL;
    close(file);
    if (total) /* in microseconds, as an average over the processors */
        return strtod(total + 6, NULL) / 1e6 * (double)sysconf(_SC_NPROCESSORS_ONLN);
#endif
    return -1;
}

void bench_report_waiting(const bench_turns *turns, double pauses, double crowded)
{
    if (crowded >= 0)
        bench_report_seconds("crowded", bench_crowded_seconds() - crowded);
    bench_report_seconds("running", turns->running);
    bench_report_seconds("queued", turns->queued);
    bench_report_number("pauses", pauses);
}

void bench_report_part(const char *kind, const char *name, const void *from, size_t count)
{
    char size[24];
    sprintf(size, "%lu", (unsigned long)count);
    bench_append(&bench_parts, kind, strlen(kind) + 1);
    bench_append(&bench_parts, name, strlen(name) + 1);
    bench_append(&bench_parts, size, strlen(size) + 1);
    bench_append(&bench_parts, from, count);
}

/* No decimal point is written, since the program's locale might make it a comma. */
void bench_report_number(const char *name, double whole_number)
{
    char text[40];
    sprintf(text, "%.0f", whole_number);
    bench_report_part("number", name, text, strlen(text));
}

void bench_report_seconds(const char *name, double seconds)
{
    char text[40];
    sprintf(text, "%.0fe-9", seconds * 1e9);
    bench_report_part("number", name, text, strlen(text));
}

void bench_report_send(const char *token)
{
    unsigned long low = 1, high = 0; /* Adler-32 */
    size_t at;
    for (at = 0; at < bench_parts.size; at++) {
        if ((low += bench_parts.data[at]) >= 65521UL)
            low -= 65521UL;
        if ((high += low) >= 65521UL)
            high -= 65521UL;
    }
    printf("%s report %lu %lu\n", token, (unsigned long)bench_parts.size, high << 16 | low);
    fwrite(bench_parts.data, 1, bench_parts.size, stdout);
    if (fflush(stdout) != 0)
        bench_fail("The report could not be written to standard output.");
}
