#include "recorder/events/costs.h"

#include "base/quantity.h"
#include "format/simulated_name.h"

#include <strings.h>

#define BIT(counter) (1U << (counter))

const struct simulated_event simulated_events[SIMULATED_EVENT_COUNT] = {
    {"instructions", "instructions executed", BIT(COST_INSTRUCTIONS)},
    {"L1-icache-misses", "first-level instruction cache misses", BIT(COST_I1_MISSES)},
    {"L1-dcache-loads", "data reads", BIT(COST_READS)},
    {"L1-dcache-stores", "data writes", BIT(COST_WRITES)},
    {"L1-dcache-load-misses", "first-level data cache read misses", BIT(COST_D1_READ_MISSES)},
    {"L1-dcache-store-misses", "first-level data cache write misses", BIT(COST_D1_WRITE_MISSES)},
    {"LLC-load-misses", "last-level cache data read misses", BIT(COST_LL_READ_MISSES)},
    {"LLC-store-misses", "last-level cache data write misses", BIT(COST_LL_WRITE_MISSES)},
    {"branches", "conditional and indirect branches", BIT(COST_CONDITIONALS) | BIT(COST_INDIRECTS)},
    {"branch-misses", "mispredicted branches", BIT(COST_CONDITIONAL_MISSES) | BIT(COST_INDIRECT_MISSES)},
    {"L1-dcache-misses", "first-level data cache misses",
     BIT(COST_D1_READ_MISSES) | BIT(COST_D1_WRITE_MISSES)},
    {"cache-misses", "last-level cache misses",
     BIT(COST_LL_INSTRUCTION_MISSES) | BIT(COST_LL_READ_MISSES) | BIT(COST_LL_WRITE_MISSES)},
};

const struct simulated_event *simulated_event_find(const char *name)
{
    for (size_t index = 0; index < SIMULATED_EVENT_COUNT; index++)
        if (strcasecmp(simulated_name_stored(name), simulated_events[index].name) == 0)
            return &simulated_events[index];
    return NULL;
}

uint64_t simulated_event_count(const struct simulated_event *event, const struct costs *costs)
{
    uint64_t count = 0;
    for (unsigned counter = 0; counter < COST_COUNTERS; counter++)
        if (event->counters & BIT(counter))
            count += costs->of[counter];
    return count;
}

void costs_add(struct costs *sum, const struct costs *more)
{
    for (size_t counter = 0; counter < COST_COUNTERS; counter++)
        sum->of[counter] += more->of[counter];
}

static void print_heading(FILE *out, const char *subject, const char *tried, const char *missed)
{
    fprintf(out, "%-20s %17s %15s %10s\n", subject, tried, missed, "rate");
}

static void print_row(FILE *out, const char *label, uint64_t tried, uint64_t missed)
{
    fprintf(out, "%-20s %17s %15s ", label, quantity_grouped(tried).text, quantity_grouped(missed).text);
    if (tried)
        fprintf(out, "%9.2f%%\n", 100 * (double)missed / (double)tried);
    else
        fprintf(out, "%10s\n", "-");
}

void costs_print(FILE *out, const struct costs *costs)
{
    const uint64_t *of = costs->of;
    const uint64_t d1_misses = of[COST_D1_READ_MISSES] + of[COST_D1_WRITE_MISSES];

    print_heading(out, "simulated cache", "references", "misses");
    print_row(out, "I1 (instructions)", of[COST_INSTRUCTIONS], of[COST_I1_MISSES]);
    print_row(out, "D1", of[COST_READS] + of[COST_WRITES], d1_misses);
    print_row(out, "  reads", of[COST_READS], of[COST_D1_READ_MISSES]);
    print_row(out, "  writes", of[COST_WRITES], of[COST_D1_WRITE_MISSES]);
    print_row(out, "LL", of[COST_I1_MISSES] + d1_misses,
              of[COST_LL_INSTRUCTION_MISSES] + of[COST_LL_READ_MISSES] + of[COST_LL_WRITE_MISSES]);
    print_row(out, "  instructions", of[COST_I1_MISSES], of[COST_LL_INSTRUCTION_MISSES]);
    print_row(out, "  reads", of[COST_D1_READ_MISSES], of[COST_LL_READ_MISSES]);
    print_row(out, "  writes", of[COST_D1_WRITE_MISSES], of[COST_LL_WRITE_MISSES]);
    fputc('\n', out);
    print_heading(out, "simulated branches", "executed", "mispredicted");
    print_row(out, "all", of[COST_CONDITIONALS] + of[COST_INDIRECTS],
              of[COST_CONDITIONAL_MISSES] + of[COST_INDIRECT_MISSES]);
    print_row(out, "  conditional", of[COST_CONDITIONALS], of[COST_CONDITIONAL_MISSES]);
    print_row(out, "  indirect", of[COST_INDIRECTS], of[COST_INDIRECT_MISSES]);
}
