/* What the variants share. reference.py defines FLOAT_MODEL, or else SUMS_FIT_32_BITS as 0 or 1. */
#ifndef MNIST_H
#define MNIST_H

#include "bench.h"

enum { SIDE = 28, PIXELS = SIDE * SIDE, HIDDEN = 32, DIGITS = 10 };

#ifdef FLOAT_MODEL
typedef float Weight, Bias, Score;
#else
typedef short Weight;
typedef int Bias;
typedef bench_i64 Score;
#endif

typedef struct {
    Weight w1[HIDDEN][PIXELS];
    Bias b1[HIDDEN];
    Weight w2[DIGITS][HIDDEN];
    Score b2[DIGITS];
    int shift; /* integers only: brings any hidden value within 0 to 32767, unless WIDE_HIDDEN is defined */
} Model;

typedef union {
    unsigned char pixel[PIXELS];
    unsigned int word[PIXELS / 4];
} Image;

extern Model model;

/* Each variant defines these two. The first may rearrange the weights; it never sees an image. */
void network_prepare(void);
void network_score(const Image *image, Score *scores);

/* integer-tuned takes its short cuts only where reference.py has proved them safe for these weights. */
#if defined(TUNED) && SUMS_FIT_32_BITS
#define NARROW_SUMS
#endif

/* integer.c's second layer, with 64-bit sums. Hidden values that add up to NARROW_HIDDEN_TOTAL or less
   do not need it: times any int16 weights, they stay below 2^31. */
void wide_second_layer(const int *hidden, Score *scores);
#ifdef WIDE_HIDDEN /* a weights file's own shift may let a value pass 32767, which SSE2 cannot take */
#define NARROW_HIDDEN_TOTAL 32767
#else
#define NARROW_HIDDEN_TOTAL 65535
#endif

/* Send back montage.gif: the first images, each beside its prediction. */
void montage(const Image *images, const unsigned char *labels, const unsigned char *predictions, int count);

#endif
