/* Follows a chain of pointers, so that each load has to wait for the one before it. */
#include "bench.h"

/* One to a cache line, on the 604e (32 bytes) and on most newer processors (64). */
typedef union Link {
    union Link *next;
    char line[64];
} Link;

static Link *links, *volatile last;
static int loads; /* a multiple of 8 */

static Link *chase(Link *link, int count)
{
    for (; count > 0; count -= 8)
        link = link->next->next->next->next->next->next->next->next;
    return link;
}

void bench_setup(void)
{
    unsigned int count = bench_read_int(), period = 1, at, next;

    loads = bench_read_int();
    links = bench_alloc(count * sizeof *links);
    while (period < count)
        period *= 2;
    for (at = 0; at < count; at++) { /* as `following` in reference.py */
        next = at;
        do
            next = (next * 1664525u + 1013904223u) & (period - 1);
        while (next >= count);
        links[at].next = &links[next];
    }
    last = chase(links, count); /* one lap, which leaves the caches as every later lap will */
}

unsigned long bench_run(void)
{
    last = chase(links, loads);
    return loads;
}

void bench_finish(void)
{
    int place = (int)(last - links);

    bench_write_i32(&place, 1);
}
