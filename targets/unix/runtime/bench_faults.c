/* The timed part's page faults, and the system time that bounds their cost. */
#include "bench_report.h"

void bench_count_faults(int has_ended)
{
    static double faults, seconds;
    struct rusage used;
    getrusage(RUSAGE_SELF, &used);
    faults = (double)used.ru_minflt + (double)used.ru_majflt - faults;
    seconds = (double)used.ru_stime.tv_sec + (double)used.ru_stime.tv_usec / 1e6 - seconds;
    if (has_ended) {
        bench_report_number("faults", faults);
        bench_report_seconds("system_seconds", seconds);
    }
}
