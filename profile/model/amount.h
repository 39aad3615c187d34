/* A sum of samples. For estimates it also knows how its weight is spread over the bursts, so that any sum
 * that a view makes has an interval. */
#pragma once

#include "format/estimate.h"

/* For an exact or modelled event, samples and weight are both the count. Elapsed time is measured and not
 * sampled, and its samples are the milliseconds that its weight amounts to. */
struct amount {
    uint64_t samples, weight;
    double weight_squares; /* the sum over single samples, for their effective number */
    uint64_t unpaired;     /* the part of the weight that is from CPUs which lack one of the run's events */
    struct spread *spread; /* NULL unless it is of a modelled event */
};

/* Owns every spread of a profile, so that amounts can be copied and dropped like plain numbers. All zero is
 * empty. Several threads may add to different amounts at once. */
struct spread_pool {
    struct spread *latest;
};

struct spread {
    double groups[BURST_GROUPS]; /* the weight from each group of bursts */
    double withheld;             /* the weight of the samples that are in no sum: see struct sample */
    uint64_t weight;             /* of the amount that it describes */
    /* The only amount that may change it. Any other that shares it, such as a copy, first makes its own. */
    const struct amount *owner;
    struct spread_pool *pool;
    struct spread *earlier;
};

void amount_add_spread(struct amount *sum, const struct amount *part);

static inline void amount_add(struct amount *sum, const struct amount *part)
{
    if (part->spread)
        amount_add_spread(sum, part);
    sum->samples += part->samples;
    sum->weight += part->weight;
    sum->weight_squares += part->weight_squares;
    sum->unpaired += part->unpaired;
}

/* Adds one sample of a modelled event. */
void amount_add_estimate(struct amount *sum, struct spread_pool *pool, uint32_t group, uint64_t weight,
                         bool is_withheld);

/* Moves all of an estimate's weight out of the sums, as if its samples had been withheld. */
void amount_withhold(struct amount *amount);

/* NULL for an amount that is not modelled or is empty, and for a copy whose original has grown since. */
static inline const struct spread *amount_spread(const struct amount *amount)
{
    return amount->spread && amount->spread->weight == amount->weight ? amount->spread : NULL;
}

/* False for an estimate of which so much was withheld that the rest would mislead. */
bool amount_has_number(const struct amount *amount);

/* 0 of nothing is 0. */
static inline double amount_percent(const struct amount *part, const struct amount *whole)
{
    return whole->weight ? 100.0 * (double)part->weight / (double)whole->weight : 0;
}

void spread_pool_free(struct spread_pool *pool);
