#include "tests/unit/support/chance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static unsigned short seed[3];

double chance_uniform(void)
{
    return 1 - erand48(seed);
}

double chance_normal(void)
{
    return sqrt(-2 * log(chance_uniform())) * cos(2 * M_PI * chance_uniform());
}

unsigned chance_poisson(double mean)
{
    unsigned count = 0;
    double waited = -log(chance_uniform());
    while (waited < mean) {
        waited -= log(chance_uniform());
        count++;
    }
    return count;
}

int chance_reseed(void **state)
{
    (void)state;
    memcpy(seed, (unsigned short[]){1, 2, 3}, sizeof seed);
    return 0;
}
