/* Makes a variant of any C file that defines mnist_score. See "Your own network" in docs/mnist.md. */
#include "mnist.h"

/* From 784 pixels, row by row, to the ten output sums. */
void mnist_score(const unsigned char *pixels, Score *scores);

void network_prepare(void)
{
}

void network_score(const Image *image, Score *scores)
{
    mnist_score(image->pixel, scores);
}
