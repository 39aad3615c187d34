#include "profile/sums/tally.h"

/* While a tally is summed its amounts move, so rows get their pointers last. */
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

void tally_stacks(struct tally *tally, const struct profile *profile, frame_key *key_of, void *context)
{
    *tally = (struct tally){0};
    struct summing summing = {.tally = tally, .events = profile->events.count};
    CLEANUP(id_vector_free)
    id_vector last_cells = {0}; /* for each row, one more than the last cell in its total */
    for (uint32_t id = 0; id < profile->cells.count; id++) {
        const struct cell *cell = &profile->cells.items[id];
        const uint32_t event = cell_context(profile, cell)->event;
        for (uint32_t node = cell->node; node != NO_ID; node = profile->nodes.items[node].parent) {
            const struct location *location = &profile->locations.items[profile->nodes.items[node].location];
            for (uint32_t i = location->position_count; i-- > 0;) {
                const uint64_t key = key_of(profile, cell, location,
                                            &profile->positions.items[location->first_position + i], context);
                if (key == TALLY_SKIP)
                    continue;
                const uint32_t row = find_row(&summing, key, id);
                vector_resize(&last_cells, tally->rows.count);
                if (node == cell->node && i + 1 == location->position_count)
                    add(&summing, row, false, event, &cell->amount);
                if (last_cells.items[row] != id + 1)
                    add(&summing, row, true, event, &cell->amount);
                last_cells.items[row] = id + 1;
            }
        }
    }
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
