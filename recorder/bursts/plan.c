#include "recorder/bursts/plan.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/host/host.h"

#define MOST_CACHE_FOLDERS 8

/* Reports sort by the first, and a recording has only this many, so that its tables fit a screen. */
#define RECORDED_BY_DEFAULT 4
static const char *const default_events[] = {
    "L1-dcache-misses",      "cache-misses",           "L1-dcache-loads", "L1-dcache-stores",
    "L1-dcache-load-misses", "L1-dcache-store-misses", "LLC-load-misses", "LLC-store-misses",
};

static const enum cost_counter costs_of_counters[REPLAY_COUNTERS] = {
    [REPLAY_READS] = COST_READS,
    [REPLAY_WRITES] = COST_WRITES,
    [REPLAY_L1_READ_MISSES] = COST_D1_READ_MISSES,
    [REPLAY_L1_WRITE_MISSES] = COST_D1_WRITE_MISSES,
    [REPLAY_LL_READ_MISSES] = COST_LL_READ_MISSES,
    [REPLAY_LL_WRITE_MISSES] = COST_LL_WRITE_MISSES,
};

static uint32_t counters_of(const struct simulated_event *event)
{
    uint32_t counters = 0;
    for (size_t counter = 0; counter < REPLAY_COUNTERS; counter++)
        counters |= (event->counters >> costs_of_counters[counter] & 1) << counter;
    return counters;
}

static uint64_t read_cache_fact(unsigned index, const char *name)
{
    AUTO_FREE char *text =
        host_read_text(&this_host, "/sys/devices/system/cpu/cpu0/cache/index%u/%s", index, name);
    return text ? strtoull(text, NULL, 10) : 0;
}

/* The model needs a power of two of sets, so any others are traded for more ways, as valgrind does. */
static struct cache_geometry read_cache(unsigned index)
{
    const uint64_t sets = read_cache_fact(index, "number_of_sets"),
                   line_size = read_cache_fact(index, "coherency_line_size");
    const uint64_t lines = sets * read_cache_fact(index, "ways_of_associativity");
    if (!lines || !line_size || line_size & (line_size - 1))
        return (struct cache_geometry){0};
    const uint64_t model_sets = UINT64_C(1) << (63 - __builtin_clzll(sets)),
                   ways = (lines + model_sets / 2) / model_sets;
    return (struct cache_geometry){model_sets * ways * line_size, ways, line_size};
}

/* The kernel lists the caches from the first level to the last. Where it does not, common sizes stand in. */
static struct caches read_caches(void)
{
    struct caches caches = {.level = {[CACHE_D1] = {32 * KIB, 8, 64}, [CACHE_LL] = {8 * MIB, 16, 64}}};
    for (unsigned index = 0; index < MOST_CACHE_FOLDERS; index++) {
        AUTO_FREE char *type =
            host_read_text(&this_host, "/sys/devices/system/cpu/cpu0/cache/index%u/type", index);
        const struct cache_geometry cache = read_cache(index);
        if (type && strcmp(type, "Instruction") != 0 && cache.size)
            caches.level[read_cache_fact(index, "level") == 1 ? CACHE_D1 : CACHE_LL] = cache;
    }
    return caches;
}

struct error *burst_plan_make(struct burst_plan *plan, enum event_use use, const event_specs *specs,
                              const struct caches *caches)
{
    struct simulated_selection *selection = &plan->selection;
    TRY(simulated_select(specs, selection));
    const size_t default_count = use == USE_SAMPLING ? RECORDED_BY_DEFAULT : COUNT_OF(default_events);
    if (!specs->count)
        for (selection->count = 0; selection->count < default_count; selection->count++)
            selection->events[selection->count] = simulated_event_find(default_events[selection->count]);
    for (size_t index = 0; index < selection->count; index++) {
        plan->counters[index] = counters_of(selection->events[index]);
        if (!plan->counters[index])
            return error_new(
                "--simulate=fast estimates data reads, writes and their misses, and not %s. For that, use "
                "--simulate",
                selection->events[index]->name);
    }
    plan->caches = read_caches();
    for (size_t level = 0; level < CACHE_LEVELS; level++)
        if (caches->level[level].size)
            plan->caches.level[level] = caches->level[level];
    return NULL;
}

static struct replay_cache model_of(struct cache_geometry cache)
{
    return (struct replay_cache){(uint32_t)(cache.size / cache.ways / cache.line_size), (uint32_t)cache.ways,
                                 (uint32_t)cache.line_size};
}

struct replay_setup burst_plan_setup(const struct burst_plan *plan, bool wants_calls)
{
    return (struct replay_setup){REPLAY_PROTOCOL, wants_calls, model_of(plan->caches.level[CACHE_D1]),
                                 model_of(plan->caches.level[CACHE_LL])};
}

char *burst_plan_text(const struct burst_plan *plan)
{
    AUTO_FREE char *first = caches_level_text(&plan->caches, CACHE_D1);
    AUTO_FREE char *last = caches_level_text(&plan->caches, CACHE_LL);
    return text_format("replayed bursts; %s; %s", first, last);
}
