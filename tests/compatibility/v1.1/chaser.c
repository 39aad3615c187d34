/* The program of estimates.prec: it misses on a global and on a heap block. */
#include <stdlib.h>

#define COUNT (1 << 19)

static long table[COUNT];

static __attribute__((noinline)) long probe(volatile long *cells, unsigned long *random, long times)
{
    long sum = 0;
    while (times--) {
        *random = *random * 6364136223846793005U + 1;
        sum += cells[(*random >> 32) % COUNT]++;
    }
    return sum;
}

int main(int argc, char **argv)
{
    long *block = calloc(COUNT, sizeof *block); /* BLOCK */
    unsigned long random = 1;
    long sum = 0;
    for (long round = argc > 1 ? atol(argv[1]) : 1; round > 0; round--)
        sum += probe(table, &random, 1000) + probe(block, &random, 3000);
    free(block);
    return sum < 0;
}
