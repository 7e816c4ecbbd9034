/* All that a benchmark links, as one unit, since each call of a compiler costs more than these files do. */
#include "bench_report.h"

#include "bench_main.c"
#include "bench_afresh.c"
#include "bench_sharing.c"
#include "bench_steps.c"
#include "bench_report.c"
