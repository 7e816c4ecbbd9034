/* The C89 runtime that a benchmark links. It supplies main(), the input, the clock and the output. */
#ifndef BENCH_H
#define BENCH_H

#include <stddef.h>

/* int is 32 bits and short 16 on every supported target; there is no stdint.h on the oldest. */
#ifdef __GNUC__
__extension__ /* so that -ansi -pedantic lets it pass */
#endif
typedef long long bench_i64;

#ifdef __cplusplus
extern "C" {
#endif

/* The benchmark defines these three. */
void bench_setup(void);        /* Read the input. Not timed. */
unsigned long bench_run(void); /* The timed part: returns its ops. Called again and again, so each
                                  pass must start afresh and leave the same answer. */
void bench_finish(void);       /* Write the output. Not timed. */

/* Input and output are big-endian on every machine. Reading past the end stops the program. */
size_t bench_input_left(void);
void bench_read_bytes(void *to, size_t count);
void bench_read_i16(short *to, size_t count);
void bench_read_i32(int *to, size_t count);
void bench_read_i64(bench_i64 *to, size_t count);
void bench_read_f32(float *to, size_t count);
int bench_read_int(void); /* one 32-bit value */

void bench_write_bytes(const void *from, size_t count);
void bench_write_i16(const short *from, size_t count);
void bench_write_i32(const int *from, size_t count);
void bench_write_i64(const bench_i64 *from, size_t count);
void bench_write_f32(const float *from, size_t count);

/* Send back a file, such as a picture. It is kept with the results and is no part of the output. */
void bench_artifact(const char *name, const void *from, size_t count);

void *bench_alloc(size_t bytes);      /* zeroed; stops the program if there is no memory */
void bench_fail(const char *message); /* stops the program, and the cell is recorded as crashed */

#ifdef __cplusplus
}
#endif

#endif
