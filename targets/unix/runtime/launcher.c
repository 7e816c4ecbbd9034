/* The whole launcher, as one unit. bench_launch.c says how it is run. */
#undef _FILE_OFFSET_BITS
#define _FILE_OFFSET_BITS 64 /* to list a large file system's folders, and to seek to an address in /proc/PID/mem */
#include "bench_report.h"

#include "bench_launch.c"
#include "bench_folder.c"
#include "bench_watch.c"
#include "bench_calls.c"
#include "bench_files.c"
#include "bench_asleep.c"
#include "bench_race.c"
#include "bench_unreadable.c"
#include "bench_report.c"
