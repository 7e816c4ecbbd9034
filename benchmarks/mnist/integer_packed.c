/* Weighing bundles of pixels, and the second layer. integer_packed.h gives the method. */
#include "integer_packed.h"
#include "unroll.h"

#ifdef PACKED

static unsigned int even_bias[PAIRS]; /* with the odd unit's above it, like a pair of weights */
static short w2[HIDDEN][DIGITS];
static Score b2[DIGITS]; /* less MIDDLE */

#define MIDDLE 0x80000000u

void network_prepare(void)
{
    int i, digit;

    prepare_bundling();
    for (i = 0; i < PAIRS; i++)
        even_bias[i] = model.b1[2 * i] + ((unsigned int)model.b1[2 * i + 1] << 16);
    for (digit = 0; digit < DIGITS; digit++) {
        b2[digit] = model.b2[digit] - MIDDLE;
        for (i = 0; i < HIDDEN; i++)
            w2[i][digit] = model.w2[digit][i];
    }
}

/* Left alone, GCC gathers loads far ahead of their use and runs out of registers. This adds no code. */
#if defined(__GNUC__) && !defined(__clang__)
#define FENCE __asm__ __volatile__("" : : : "memory")
#else
#define FENCE (void)0
#endif

/* A bundle of n pixels is a, b, c and so on. */
#define FOLLOW_1
#define FOLLOW_2 FOLLOW_1 b = a->next;
#define FOLLOW_3 FOLLOW_2 c = b->next;
#define FOLLOW_4 FOLLOW_3 d = c->next;
#define FOLLOW_5 FOLLOW_4 e = d->next;
#define FOLLOW_6 FOLLOW_5 f = e->next;
#define ADD_1(k) a->pair[k]
#define ADD_2(k) ADD_1(k) + b->pair[k]
#define ADD_3(k) ADD_2(k) + c->pair[k]
#define ADD_4(k) ADD_3(k) + d->pair[k]
#define ADD_5(k) ADD_4(k) + e->pair[k]
#define ADD_6(k) ADD_5(k) + f->pair[k]

/* The even unit's sum takes the whole pair. FINISH removes the odd unit's part of it. */
#define START(k) unsigned int even##k = even_bias[FIRST + k], odd##k = model.b1[2 * (FIRST + k) + 1];
#define WEIGH(n, k) pair = ADD_##n(FIRST + k), even##k += pair * value, odd##k += (pair >> 16) * value;
#define FINISH(k) sums[2 * (FIRST + k)] = even##k - (odd##k << 16), sums[2 * (FIRST + k) + 1] = odd##k;

#define WEIGH_BUNDLES(n, last)                    \
    for (a = bundles[n]; a; a = last->next) {     \
        value = a->value;                         \
        FOLLOW_##n                                \
        WEIGH(n, 0) WEIGH(n, 1) if (n > 2) FENCE; \
        WEIGH(n, 2) WEIGH(n, 3) if (n > 2) FENCE; \
        WEIGH(n, 4) WEIGH(n, 5) if (n > 2) FENCE; \
        WEIGH(n, 6) WEIGH(n, 7)                   \
    }

/* Half the units at a time, so that their sums stay in registers. */
#define DEFINE_WEIGHING(name, first_pair)                           \
    static void name(Pixel *const *bundles, unsigned int *sums)     \
    {                                                               \
        enum { FIRST = first_pair };                                \
        const Pixel *a, *b, *c, *d, *e, *f;                         \
        unsigned int pair, value;                                   \
        EACH_OF_8(START)                                            \
        WEIGH_BUNDLES(1, a) WEIGH_BUNDLES(2, b) WEIGH_BUNDLES(3, c) \
        WEIGH_BUNDLES(4, d) WEIGH_BUNDLES(5, e) WEIGH_BUNDLES(6, f) \
        EACH_OF_8(FINISH)                                           \
        FENCE;                                                      \
    }

DEFINE_WEIGHING(weigh_low_units, 0)
DEFINE_WEIGHING(weigh_high_units, PAIRS / 2)

/* Sums start at MIDDLE, so that they never go negative and widen without a sign. */
#define DECLARE(k) unsigned int sum##k = MIDDLE;
#define SCORE(k) sum##k += row[k] * (unsigned int)hidden;
#define WIDEN(k) scores[k] = b2[k] + sum##k;
#define SCORE_UNIT(unit)                             \
    if ((hidden = (int)(sums[unit] - lift)) > 0) {   \
        const short *row = rows[unit];               \
        hidden >>= shift;                            \
        total += hidden;                             \
        SCORE(0) SCORE(1) SCORE(2) SCORE(3) SCORE(4) \
        SCORE(5) SCORE(6) SCORE(7) SCORE(8) SCORE(9) \
    }

/* With 32-bit sums, and skipping idle units. Returns whether 32 bits were enough. */
static int narrow_second_layer(const unsigned int *sums, unsigned int lift, Score *scores)
{
    short(*rows)[DIGITS];
    int hidden, total = 0, shift = model.shift;
    EACH_OF_10(DECLARE)

    for (rows = w2; rows < w2 + HIDDEN; rows += 8, sums += 8) {
        EACH_OF_8(SCORE_UNIT)
    }
    EACH_OF_10(WIDEN)
    return total <= NARROW_HIDDEN_TOTAL;
}

void network_score(const Image *image, Score *scores)
{
    Pixel *bundles[LARGEST_BUNDLE + 1] = {0};
    unsigned int sums[HIDDEN], lift = bundle_pixels(image, bundles);
    int hidden[HIDDEN], unit;

    weigh_low_units(bundles, sums);
    weigh_high_units(bundles, sums);
    if (narrow_second_layer(sums, lift, scores))
        return;
    for (unit = 0; unit < HIDDEN; unit++) {
        int sum = (int)(sums[unit] - lift);
        hidden[unit] = sum > 0 ? sum >> model.shift : 0;
    }
    wide_second_layer(hidden, scores);
}

#endif
