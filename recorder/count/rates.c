#include "recorder/count/rates.h"

#include "base/quantity.h"
#include "base/text.h"

/* Events go by their generic names. A NULL base stands for task-clock or cpu-clock. */
static const struct ratio {
    const char *event, *base;
    double factor;
    const char *unit;
} ratios[] = {
    {"cycles", NULL, 1, "GHz"},
    {"instructions", "cycles", 1, "per cycle"},
    {"stalled-cycles-frontend", "cycles", 100, "% of cycles"},
    {"stalled-cycles-backend", "cycles", 100, "% of cycles"},
    {"branch-misses", "branches", 100, "% of branches"},
    {"cache-misses", "cache-references", 100, "% of cache references"},
    {"L1-dcache-load-misses", "L1-dcache-loads", 100, "% of L1 data reads"},
    {"L1-dcache-store-misses", "L1-dcache-stores", 100, "% of L1 data writes"},
    {"L1-icache-load-misses", "L1-icache-loads", 100, "% of L1 instruction reads"},
    {"LLC-load-misses", "LLC-loads", 100, "% of last level reads"},
    {"LLC-store-misses", "LLC-stores", 100, "% of last level writes"},
    {"dTLB-load-misses", "dTLB-loads", 100, "% of data TLB reads"},
    {"iTLB-load-misses", "iTLB-loads", 100, "% of instruction TLB reads"},
};

static const struct ratio per_instruction = {NULL, "instructions", 1000, "per 1000 instructions"};
static const struct ratio per_second = {NULL, NULL, (double)NS_PER_S, "per CPU second"};

static bool is_base(const struct event *candidate, const struct event *event, const char *base)
{
    if (!base)
        return candidate->kind == KIND_CLOCK;
    return candidate->generic && strcmp(candidate->generic, base) == 0 && candidate->user == event->user &&
           candidate->kernel == event->kernel;
}

/* The two counts of a ratio, over the core types that have both events. 0 for a base that is unknown. */
static void pair_counts(const counted_events *events, const struct count_table *table, size_t index,
                        size_t base, double *count, double *base_count)
{
    const struct event *event = &events->items[index].event, *base_event = &events->items[base].event;
    *count = (double)table->of[index].count;
    *base_count = table->of[base].known ? (double)table->of[base].count : 0;
    if (!event->lacks_core_types && !base_event->lacks_core_types)
        return;
    if (table->breakdown == BREAKDOWN_REGION) {
        *base_count = 0;
    } else if (base_event->kind == KIND_CLOCK) {
        *base_count *= table->of[index].share;
    } else {
        *count -= (double)table->of[index].unpaired;
        *base_count -= (double)table->of[base].unpaired;
    }
}

static bool apply(const struct ratio *ratio, const counted_events *events, const struct count_table *table,
                  size_t index, struct rate *rate)
{
    for (size_t i = 0; i < events->count; i++) {
        double count, base_count;
        pair_counts(events, table, index, i, &count, &base_count);
        if (base_count <= 0 || !is_base(&events->items[i].event, &events->items[index].event, ratio->base))
            continue;
        *rate = (struct rate){ratio->factor * count / base_count, ratio->unit};
        return true;
    }
    return false;
}

struct rate rate_of(const counted_events *events, const struct count_table *table, size_t index,
                    uint64_t wall_ns)
{
    const struct event *event = &events->items[index].event;
    struct rate rate = {0};
    if (!table->of[index].known || event->kind == KIND_DEVICE)
        return rate;
    if (event->kind == KIND_CLOCK)
        return wall_ns ? (struct rate){(double)table->of[index].count / (double)wall_ns, "CPUs"} : rate;
    const char *generic = event->generic ? event->generic : "";
    for (size_t i = 0; i < COUNT_OF(ratios); i++)
        if (strcmp(ratios[i].event, generic) == 0 && apply(&ratios[i], events, table, index, &rate))
            return rate;
    const bool is_basic = text_ends_with(generic, "cycles") || strcmp(generic, "instructions") == 0;
    if (event->kind != KIND_HARDWARE || is_basic || !apply(&per_instruction, events, table, index, &rate))
        apply(&per_second, events, table, index, &rate);
    return rate;
}
