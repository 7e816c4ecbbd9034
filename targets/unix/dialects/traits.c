/* Prints the ways in which machines differ that no flag can change. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>

int main(void)
{
    static const short one = 1;

    printf("byte order: %s-endian\n", *(const char *)&one ? "little" : "big");
    printf("pointers and size_t: %d bits\n", (int)sizeof(void *) * 8);
    printf("long double: %d bits of precision\n", LDBL_MANT_DIG);
    printf("the first rand(): %d\n", rand());
    return 0;
}
