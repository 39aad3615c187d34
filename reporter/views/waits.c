/* Elapsed time by what the threads were doing, and by what they waited for: --by state and --by wait. */
#include "base/text.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

#include <inttypes.h>

static uint64_t by_state(const struct profile *profile, const struct cell *cell, void *context)
{
    (void)context;
    return profile->events.items[cell_context(profile, cell)->event].record.measure == MEASURE_WALL_TIME
               ? profile_wait(profile, cell).state
               : TALLY_SKIP;
}

static void build_states(struct table *table)
{
    tally_cells(&table->tallies[0], table->profile, by_state, NULL);
    vector_each(counted, &table->tallies[0].rows)
        table_add_row(&table->rows, counted->self, NULL)->name = thread_state_names[counted->key];
    table_arrange(table);
    columns_add_amounts(table, TOTAL_NONE);
    COLUMN_ADD(table, "state", "name", FIELD(column_text, name));
}

static uint64_t by_wait(const struct profile *profile, const struct cell *cell, void *context)
{
    (void)context;
    struct wait_record wait = profile_wait(profile, cell);
    wait.flags = 0;
    wait.gap = wait.gap == GAP_UNSAMPLED ? GAP_NONE : wait.gap;
    return wait.state == STATE_RUNNING ? TALLY_SKIP : wait_offset(&wait);
}

static void build_waits(struct table *table)
{
    const struct profile *profile = table->profile;
    bool has_holders = false;
    tally_cells(&table->tallies[0], profile, by_wait, NULL);
    vector_each(counted, &table->tallies[0].rows) {
        const struct wait_record wait = profile_wait(profile, &profile->cells.items[counted->cell]);
        struct row *row = table_add_row(&table->rows, counted->self, NULL);
        row->name = *wait.object ? wait.object : wait_frame_name(&wait);
        row->section = thread_state_names[wait.state];
        row->tid = wait.holder_tid ? wait.holder_tid : NO_ID;
        if (wait.holder_tid) {
            row->symbol = wait.holder_name;
            row->label =
                table_keep(table, text_format("%s (tid %" PRIu32 ")", wait.holder_name, wait.holder_tid));
            has_holders = true;
        }
    }
    table_arrange(table);
    columns_add_amounts(table, TOTAL_NONE);
    COLUMN_ADD(table, "state", "state", .width = 12, FIELD(column_text, section));
    COLUMN_ADD(table, "waited for", "name", .width = 25, FIELD(column_text, name));
    COLUMN_ADD(table, has_holders ? "held by" : NULL, FIELD(column_text, label));
    COLUMN_ADD(table, .key = "holder_tid", FIELD(column_id, tid));
    COLUMN_ADD(table, .key = "holder", FIELD(column_text, symbol));
}

const struct view state_view = {"--by state", build_states, KEEP_WAITS, NAME_IMAGES, false};
const struct view wait_view = {"--by wait", build_waits, KEEP_WAITS, NAME_IMAGES, false};
