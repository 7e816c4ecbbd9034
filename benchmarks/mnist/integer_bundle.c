/* Sorting an image's pixels into bundles. integer_packed.h says why. */
#include "integer_packed.h"

#ifdef PACKED

enum { VALUES = 256 };
enum { AHEAD = 88 }; /* bytes: the end of this line of pixels, and two of the 604e's cache lines */

/* A tally has two fields, so that one addition counts both. From bit 16 up is a quarter of the row's
   largest lifted weight, rounded up; below is its lift, which is no larger than that weight. So rows whose
   tallies add up to less than FULL have sums below 65,536, and lifts that stay within their field. */
#define FULL 0x40000000
#define LIFT(tally) ((tally) & 0xFFFF)

static Pixel *pixels;  /* and after them, one that ends every chain: there is never room for it */
static Pixel **chains; /* by brightness; all are empty between images */

/* A chain is named by its offset in bytes, which saves a shift for each pixel. */
#define CHAIN(offset) (*(Pixel **)((char *)heads + (offset)))

/* Not ==, which compilers take to be rare and move out of line. */
#define IS_END(pixel) ((pixel) >= end)

static void pack_row(Pixel *pixel, int place)
{
    int unit, lowest = 0, highest = 0;

    for (unit = 0; unit < HIDDEN; unit++) {
        int weight = model.w1[unit][place];
        lowest = weight < lowest ? weight : lowest;
        highest = weight > highest ? weight : highest;
    }
    for (unit = 0; unit < HIDDEN; unit++)
        pixel->pair[unit / 2] |= (unsigned int)(model.w1[unit][place] - lowest) << (unit % 2 * 16);
    pixel->tally = (((highest - lowest + 3) / 4) << 16) - lowest;
}

void prepare_bundling(void)
{
    Image order; /* a word's pixels are taken from its low end, whichever of the four lies there */
    int i;

    pixels = bench_alloc((PIXELS + 1) * sizeof *pixels);
    chains = bench_alloc(VALUES * sizeof *chains);
    for (i = 0; i < 4; i++)
        order.pixel[i] = (unsigned char)i;
    for (i = 0; i < PIXELS; i++)
        pack_row(&pixels[i], i / 4 * 4 + ((order.word[0] >> (i % 4 * 8)) & 255));
    pixels[PIXELS].tally = FULL;
    for (i = 0; i < VALUES; i++)
        chains[i] = &pixels[PIXELS];
}

#define CHAIN_PIXEL(k, byte)                                              \
    if ((offset = ((four >> (8 * byte)) & 255) * sizeof(Pixel *)) != 0) { \
        next = CHAIN(offset);                                             \
        CHAIN(offset) = &line[4 * (k) + byte];                            \
        line[4 * (k) + byte].next = next;                                 \
        if (IS_END(next))                                                 \
            *++used = offset;                                             \
    }
#define CHAIN_WORD(k)                                                           \
    if ((four = word[k]) != 0) {                                                \
        CHAIN_PIXEL(k, 0) CHAIN_PIXEL(k, 1) CHAIN_PIXEL(k, 2) CHAIN_PIXEL(k, 3) \
    }
#define CHAIN_LINE(k)                                               \
    if (word[k] | word[k + 6]) { /* the margins are mostly blank */ \
        CHAIN_WORD(k) CHAIN_WORD(k + 6)                             \
    }                                                               \
    CHAIN_WORD(k + 1) CHAIN_WORD(k + 2) CHAIN_WORD(k + 3) CHAIN_WORD(k + 4) CHAIN_WORD(k + 5)

/* Ask for a cache line before it is needed. It does no harm to ask for one past the image's end. */
#if defined(__GNUC__) && (defined(_ARCH_PPC) || defined(__PPC__))
#define PREFETCH(base, offset) __asm__ __volatile__("dcbt %0,%1" : : "b"(base), "r"(offset))
#else
#define PREFETCH(base, offset) (void)0
#endif

/* Chain the inked pixels by brightness. The chains are listed after `used`; returns the last of them. */
static unsigned int *chain_pixels(const unsigned int *word, unsigned int *used)
{
    Pixel **heads = chains, *line = pixels, *end = pixels + PIXELS, *next;
    unsigned int four, offset;

    do {
        PREFETCH(word, AHEAD);
        CHAIN_LINE(0)
        PREFETCH(word, AHEAD + SIDE);
        CHAIN_LINE(SIDE / 4)
        word += 2 * SIDE / 4;
    } while ((line += 2 * SIDE) != end);
    return used;
}

/* Add the next pixel to the bundle, if it fits. `fill` is the bundle's tally less FULL. */
#define TAKE (fill + next->tally < 0 ? (fill += next->tally, last = next, next = next->next, 1) : 0)

/* Move the bundle from `first` to `last` onto a list. */
#define CLOSE(list, its_lift) \
    (first->value = value, last->next = (list), (list) = first, lift += value * (its_lift))

unsigned int bundle_pixels(const Image *image, Pixel **bundles)
{
    unsigned int offsets[VALUES], *used = offsets, lift = 0;
    unsigned int *last_used = chain_pixels(image->word, offsets);
    Pixel **heads = chains, *end = pixels + PIXELS, *singles = 0;

    while (used != last_used) {
        unsigned int offset = *++used, value = offset / sizeof(Pixel *);
        Pixel *first = CHAIN(offset), *last = first, *next = first->next;
        CHAIN(offset) = end;
        PREFETCH(first, 0); /* the start of its weights, which chaining did not touch */
        if (IS_END(next)) { /* most are alone */
            CLOSE(singles, LIFT(first->tally));
            continue;
        }
        for (;;) {
            int fill = first->tally - FULL;
            if (!TAKE) CLOSE(singles, LIFT(fill));
            else if (!TAKE) CLOSE(bundles[2], LIFT(fill));
            else if (!TAKE) CLOSE(bundles[3], LIFT(fill));
            else if (!TAKE) CLOSE(bundles[4], LIFT(fill));
            else if (!TAKE) CLOSE(bundles[5], LIFT(fill));
            else CLOSE(bundles[6], LIFT(fill));
            if (next == end)
                break;
            first = last = next;
            next = first->next;
        }
    }
    bundles[1] = singles;
    return lift;
}

#endif
