/* Samples by the address of the data that they touched, and by where that data was found: --by data. */
#include "base/text.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

#include <inttypes.h>
#include <math.h>

struct latency {
    double cycles, samples;
};

static const struct data_access *access_of(const struct profile *profile, const struct cell *cell)
{
    return &profile->accesses.items[cell_context(profile, cell)->access];
}

/* An address means something only within its process. */
static uint64_t by_address(const struct profile *profile, const struct cell *cell, void *keys)
{
    const struct data_access *access = access_of(profile, cell);
    const struct profile_thread *thread = &profile->threads.items[cell_context(profile, cell)->thread];
    const uint64_t key[] = {access->address, access->level,
                            access->address ? id_pair(thread->run, thread->pid) : 0};
    return interner_add(keys, key, sizeof key);
}

static struct value get_latency(const struct spot *spot)
{
    return spot->row->line ? value_of_count(spot->row->line) : value_of_text(NULL);
}

static void build(struct table *table)
{
    static const char *const levels[LEVEL_COUNT] = {
        NULL, "L1", "fill buffer", "L2", "L3", "other cache", "RAM", "remote cache", "remote RAM", "I/O"};
    const struct profile *profile = table->profile;
    CLEANUP(interner_free) struct interner keys = {0};
    tally_cells(&table->tallies[0], profile, by_address, &keys);
    AUTO_FREE struct latency *latencies = memory_new(keys.entries.count + 1, sizeof *latencies);
    bool has_latency = false, has_level = false;
    vector_each(cell, &profile->cells) {
        const struct data_access *access = access_of(profile, cell);
        struct latency *sum = &latencies[by_address(profile, cell, &keys)];
        sum->cycles += (double)access->latency_cycles * (double)cell->amount.samples;
        sum->samples += (double)cell->amount.samples;
        has_latency |= access->latency_cycles != 0;
        has_level |= access->level != LEVEL_UNKNOWN;
    }
    vector_each(counted, &table->tallies[0].rows) {
        const struct cell *cell = &profile->cells.items[counted->cell];
        const struct data_access *access = access_of(profile, cell);
        struct row *row = table_add_row(&table->rows, counted->self, NULL);
        row->name =
            access->address ? table_keep(table, text_format("0x%" PRIx64, access->address)) : UNKNOWN_NAME;
        row->pid = access->address ? profile->threads.items[cell_context(profile, cell)->thread].pid : NO_ID;
        row->section = levels[access->level];
        row->line = (uint32_t)round(latencies[counted->key].cycles / latencies[counted->key].samples);
    }
    table_arrange(table);
    columns_add_amounts(table, TOTAL_NONE);
    COLUMN_ADD(table, "pid", "pid", .width = 9, FIELD(column_id, pid));
    COLUMN_ADD(table, has_level ? "found in" : NULL, "level", .width = 14, FIELD(column_text, section));
    COLUMN_ADD(table, has_latency ? "latency" : NULL, "latency_cycles", .width = 9, .get = get_latency);
    COLUMN_ADD(table, "data", "name", FIELD(column_text, name));
}

const struct view data_view = {"--by data", build, KEEP_DATA | KEEP_THREADS, NAME_IMAGES, false};
