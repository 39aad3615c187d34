#include "profile/sums/tally.h"

#include "profile/sums/stack_totals.h"

/* The vector of amounts is reallocated as it grows, so the rows get their pointers into it at the end. */
struct summing {
    struct tally *tally;
    size_t events;
    VECTOR(struct amount) amounts; /* for each row: self, then total */
};

static uint32_t find_row(struct summing *summing, uint64_t key, size_t cell)
{
    struct tally *tally = summing->tally;
    const uint32_t row = id_map_intern(&tally->by_key, key, tally->rows.count);
    if (row == tally->rows.count)
        vector_push(&tally->rows, (struct tally_row){.key = key, .cell = (uint32_t)cell});
    vector_resize(&summing->amounts, tally->rows.count * 2 * summing->events);
    return row;
}

static void add(struct summing *summing, uint32_t row, bool to_total, uint32_t event,
                const struct amount *amount)
{
    amount_add(&summing->amounts.items[(2 * (size_t)row + to_total) * summing->events + event], amount);
}

static int compare_rows(const void *left_row, const void *right_row, void *context)
{
    const struct tally_row *left = left_row, *right = right_row;
    const size_t events = *(const size_t *)context;
    for (size_t i = 0; i < 2 * events; i++)
        if (left->self[i].weight != right->self[i].weight)
            return ORDER(right->self[i].weight, left->self[i].weight);
    return ORDER(left->key, right->key);
}

static void finish(struct summing *summing)
{
    struct tally *tally = summing->tally;
    tally->amounts = summing->amounts.items;
    for (size_t row = 0; row < tally->rows.count; row++) {
        tally->rows.items[row].self = tally->amounts + 2 * row * summing->events;
        tally->rows.items[row].total = tally->rows.items[row].self + summing->events;
    }
    vector_sort_with(&tally->rows, compare_rows, &summing->events);
    for (uint32_t row = 0; row < tally->rows.count; row++)
        id_map_put(&tally->by_key, tally->rows.items[row].key, row);
}

void tally_cells(struct tally *tally, const struct profile *profile, cell_key *key_of, void *context)
{
    *tally = (struct tally){0};
    struct summing summing = {.tally = tally, .events = profile->events.count};
    for (size_t id = 0; id < profile->cells.count; id++) {
        const struct cell *cell = &profile->cells.items[id];
        const uint64_t key = key_of(profile, cell, context);
        if (key == TALLY_SKIP)
            continue;
        const uint32_t row = find_row(&summing, key, id);
        add(&summing, row, false, cell_context(profile, cell)->event, &cell->amount);
        add(&summing, row, true, cell_context(profile, cell)->event, &cell->amount);
    }
    finish(&summing);
}

/* The rows of one location's positions, as they were for the application that last asked. */
struct located_rows {
    uint32_t application; /* plus one, so that 0 is none */
    uint32_t first; /* in keying.rows: one for each position, innermost first; NO_ID where it is skipped */
    uint32_t count;
};

struct keying {
    const struct profile *profile;
    struct summing *summing;
    frame_key *key_of;
    void *context;
    struct located_rows *by_location;
    id_vector rows;
};

static const uint32_t *rows_at(struct keying *keying, const struct cell *cell, uint32_t location_id)
{
    const struct profile *profile = keying->profile;
    const struct location *location = &profile->locations.items[location_id];
    const uint32_t application = cell_context(profile, cell)->application + 1;
    struct located_rows *known = &keying->by_location[location_id];
    if (known->application == application)
        return &keying->rows.items[known->first];
    *known = (struct located_rows){application, (uint32_t)keying->rows.count, location->position_count};
    for (uint32_t i = location->position_count; i-- > 0;) {
        const uint64_t key =
            keying->key_of(profile, cell, location, &profile->positions.items[location->first_position + i],
                           keying->context);
        vector_push(&keying->rows, key == TALLY_SKIP ? NO_ID
                                                     : find_row(keying->summing, key,
                                                                (size_t)(cell - profile->cells.items)));
    }
    return &keying->rows.items[known->first];
}

static void list_rows(void *context, const struct cell *cell, uint32_t node, id_vector *rows)
{
    struct keying *keying = context;
    const uint32_t location = keying->profile->nodes.items[node].location;
    const uint32_t *found = rows_at(keying, cell, location);
    for (uint32_t i = 0; i < keying->by_location[location].count; i++)
        if (found[i] != NO_ID)
            vector_push(rows, found[i]);
}

void tally_stacks(struct tally *tally, const struct profile *profile, frame_key *key_of, void *context)
{
    *tally = (struct tally){0};
    struct summing summing = {.tally = tally, .events = profile->events.count};
    AUTO_FREE struct located_rows *by_location =
        memory_new(profile->locations.count + 1, sizeof *by_location);
    struct keying keying = {profile, &summing, key_of, context, by_location, {0}};
    amount_vector totals = {0};
    stack_totals_sum(profile, list_rows, &keying, &totals);
    for (size_t i = 0; i < totals.count; i++)
        add(&summing, (uint32_t)(i / summing.events), true, (uint32_t)(i % summing.events), &totals.items[i]);
    vector_each(cell, &profile->cells) {
        const uint32_t row = *rows_at(&keying, cell, profile->nodes.items[cell->node].location);
        if (row != NO_ID)
            add(&summing, row, false, cell_context(profile, cell)->event, &cell->amount);
    }
    vector_free(&totals);
    vector_free(&keying.rows);
    finish(&summing);
}

uint64_t tally_by_function(const struct profile *profile, const struct cell *cell,
                           const struct location *location, const struct position *position, void *context)
{
    (void)profile, (void)cell, (void)location, (void)context;
    return position->function;
}

const struct tally_row *tally_find(const struct tally *tally, uint64_t key)
{
    const uint32_t row = id_map_get(&tally->by_key, key);
    return row == NO_ID ? NULL : &tally->rows.items[row];
}

void tally_free(struct tally *tally)
{
    vector_free(&tally->rows);
    id_map_free(&tally->by_key);
    memory_release(&tally->amounts);
}
