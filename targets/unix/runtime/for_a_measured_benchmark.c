/* On a measured target, a benchmark links these parts too. Under an emulator they would go unused,
 * and each change to them would move the program in memory, and so alter its modelled cycles. */
#define BENCH_IF_MEASURED(statement) statement
#include "bench_report.h"

#include "for_a_benchmark.c"
#include "bench_faults.c"
#include "bench_spread.c"
