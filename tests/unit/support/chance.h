/* Seeded random numbers of the distributions that noise has. */
#pragma once

/* A cmocka setup function, so that each test draws the same numbers however it is run. */
int chance_reseed(void **state);

/* Above 0, and at most 1. */
double chance_uniform(void);
double chance_normal(void);
unsigned chance_poisson(double mean);
