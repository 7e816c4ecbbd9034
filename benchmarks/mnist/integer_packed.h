/* integer-tuned for any 32-bit machine.
 *
 * Each pixel has a row of 32 weights. Blank pixels are skipped, and pixels of one brightness are bundled
 * to share their multiplications, since v*a + v*b = v*(a + b). A bundle's rows are added two weights to a
 * word. For that, each row is lifted until none of its weights is negative, and a bundle takes only as
 * many rows as cannot overflow 16 bits. A lift is the same for every unit, so it comes off at the end.
 *
 * Sums are unsigned and may wrap on the way: reference.py has proved that the results fit an int.
 */
#ifndef INTEGER_PACKED_H
#define INTEGER_PACKED_H

#include "mnist.h"

#if defined(NARROW_SUMS) && !defined(__SSE2__)
#define PACKED
#endif

enum { PAIRS = HIDDEN / 2, LARGEST_BUNDLE = 6 };

typedef struct Pixel {
    unsigned int pair[PAIRS]; /* an even unit's lifted weight, with the next unit's above it */
    int tally;          /* how much of a bundle it fills */
    struct Pixel *next; /* in its chain or list */
    unsigned int value; /* its brightness, if it is the first of a bundle */
} Pixel;

void prepare_bundling(void);

/* Put every inked pixel on a list: bundles[n] has the bundles of n pixels, one after another.
   Returns the lift that weighing them will add to each sum. */
unsigned int bundle_pixels(const Image *image, Pixel **bundles);

#endif
