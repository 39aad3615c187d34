#include "profile/model/amount.h"

#include "base/memory.h"

static struct spread *own_spread(struct amount *amount, struct spread_pool *pool)
{
    if (amount->spread && amount->spread->owner == amount)
        return amount->spread;
    struct spread *spread = memory_new(1, sizeof *spread);
    if (amount->spread)
        *spread = *amount->spread;
    spread->owner = amount;
    spread->pool = pool;
    spread->earlier = __atomic_exchange_n(&pool->latest, spread, __ATOMIC_RELAXED);
    return amount->spread = spread;
}

void amount_add_spread(struct amount *sum, const struct amount *part)
{
    struct spread *spread = own_spread(sum, part->spread->pool);
    for (size_t group = 0; group < BURST_GROUPS; group++)
        spread->groups[group] += part->spread->groups[group];
    spread->withheld += part->spread->withheld;
    spread->weight += part->spread->weight;
}

void amount_add_estimate(struct amount *sum, struct spread_pool *pool, uint32_t group, uint64_t weight,
                         bool is_withheld)
{
    struct spread *spread = own_spread(sum, pool);
    if (is_withheld) {
        spread->withheld += (double)weight;
        return;
    }
    spread->groups[group] += (double)weight;
    spread->weight += weight;
    sum->samples += weight;
    sum->weight += weight;
}

void amount_withhold(struct amount *amount)
{
    if (!amount->spread || !amount->weight)
        return;
    const struct spread *before = amount->spread;
    const uint64_t weight = amount->weight;
    *amount = (struct amount){0};
    own_spread(amount, before->pool)->withheld = before->withheld + (double)weight;
}

bool amount_has_number(const struct amount *amount)
{
    return !amount->spread || !estimate_lacks_weight((double)amount->weight, amount->spread->withheld);
}

void spread_pool_free(struct spread_pool *pool)
{
    while (pool->latest) {
        struct spread *spread = pool->latest;
        pool->latest = spread->earlier;
        free(spread);
    }
}
