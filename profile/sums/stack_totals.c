#include "profile/sums/stack_totals.h"

#define FETCH_AHEAD_CELLS 8
#define NODES_IN_CACHE_LINE 5

struct visit {
    uint32_t cell, node, application;
};

/* A frame of the stack that was visited last. */
struct step {
    uint32_t node;
    uint32_t first_row; /* in summing.rows; its rows end where those of the next step start */
};

struct summing {
    const struct profile *profile;
    node_rows *list_rows;
    void *context;
    amount_vector *totals;
    VECTOR(struct step) path;
    amount_vector path_sums; /* for each step, one for each event */
    id_vector rows;
    id_vector open_counts; /* by row: how many frames on the path belong to it */
    id_vector entering;
};

/* Orders the cells so that those beneath any one node are together. Each node is given a stretch of places
 * within its parent's, which takes no list of children. */
static struct visit *order_by_stack(const struct profile *profile)
{
    const struct stack_node *nodes = profile->nodes.items;
    /* First how many places a node needs, and then the next of them that is free. */
    AUTO_FREE uint32_t *places = memory_new(profile->nodes.count, sizeof *places);
    vector_each(cell, &profile->cells)
        places[cell->node]++;
    for (size_t id = profile->nodes.count; id--;)
        if (nodes[id].parent != NO_ID)
            places[nodes[id].parent] += places[id];
    uint32_t next_free = 0;
    for (size_t id = 0; id < profile->nodes.count; id++) {
        uint32_t *from = nodes[id].parent == NO_ID ? &next_free : &places[nodes[id].parent];
        const uint32_t needed = places[id];
        places[id] = *from;
        *from += needed;
    }
    struct visit *visits = memory_new(profile->cells.count, sizeof *visits);
    for (uint32_t id = 0; id < profile->cells.count; id++) {
        const struct cell *cell = &profile->cells.items[id];
        visits[places[cell->node]++] =
            (struct visit){id, cell->node, cell_context(profile, cell)->application};
    }
    return visits;
}

static struct visit *order_by_application_and_stack(const struct profile *profile)
{
    AUTO_FREE struct visit *by_stack = order_by_stack(profile);
    AUTO_FREE uint32_t *places = memory_new(profile->applications.count + 1, sizeof *places);
    for (size_t i = 0; i < profile->cells.count; i++)
        places[by_stack[i].application + 1]++;
    for (size_t application = 1; application < profile->applications.count; application++)
        places[application] += places[application - 1];
    struct visit *visits = memory_new(profile->cells.count, sizeof *visits);
    for (size_t i = 0; i < profile->cells.count; i++)
        visits[places[by_stack[i].application]++] = by_stack[i];
    return visits;
}

static struct amount *last_sums(const struct summing *summing)
{
    return &summing->path_sums.items[(summing->path.count - 1) * summing->profile->events.count];
}

static void enter(struct summing *summing, const struct cell *cell, uint32_t node)
{
    const size_t events = summing->profile->events.count, first_row = summing->rows.count;
    vector_push(&summing->path, (struct step){node, (uint32_t)first_row});
    vector_reserve(&summing->path_sums, summing->path.count * events);
    struct amount *sums = last_sums(summing);
    for (size_t event = 0; event < events; event++)
        sums[event] = (struct amount){0};
    summing->list_rows(summing->context, cell, node, &summing->rows);
    for (size_t i = first_row; i < summing->rows.count; i++) {
        const uint32_t row = summing->rows.items[i];
        if (row >= summing->open_counts.count) {
            vector_resize(&summing->open_counts, (size_t)row + 1);
            vector_resize(summing->totals, ((size_t)row + 1) * events);
        }
        summing->open_counts.items[row]++;
    }
}

/* A row gets the sum of the outermost of its frames on the path, which holds that of all the others. */
static void leave(struct summing *summing)
{
    const size_t events = summing->profile->events.count;
    struct amount *sums = last_sums(summing);
    for (const size_t first = summing->path.items[--summing->path.count].first_row;
         summing->rows.count > first;) {
        const uint32_t row = summing->rows.items[--summing->rows.count];
        if (--summing->open_counts.items[row] == 0)
            for (size_t event = 0; event < events; event++)
                amount_add(&summing->totals->items[row * events + event], &sums[event]);
    }
    for (size_t event = 0; summing->path.count && event < events; event++)
        amount_add(&(sums - events)[event], &sums[event]);
}

/* Makes the path that of the cell's stack. Ids grow along both, so the one with the higher id steps outwards
 * until they meet. */
static void add_cell(struct summing *summing, const struct cell *cell)
{
    for (uint32_t node = cell->node;;) {
        while (summing->path.count && (node == NO_ID || vector_last(&summing->path)->node > node))
            leave(summing);
        if (node == NO_ID || (summing->path.count && vector_last(&summing->path)->node == node))
            break;
        vector_push(&summing->entering, node);
        node = summing->profile->nodes.items[node].parent;
    }
    while (summing->entering.count)
        enter(summing, cell, summing->entering.items[--summing->entering.count]);
    amount_add(&last_sums(summing)[cell_context(summing->profile, cell)->event], &cell->amount);
}

void stack_totals_sum(const struct profile *profile, node_rows *list_rows, void *context,
                      amount_vector *totals)
{
    AUTO_FREE struct visit *visits = order_by_application_and_stack(profile);
    struct summing summing = {profile, list_rows, context, .totals = totals};
    for (size_t i = 0, count = profile->cells.count; i < count; i++) {
        if (i + FETCH_AHEAD_CELLS < count) {
            const struct visit *later = &visits[i + FETCH_AHEAD_CELLS];
            __builtin_prefetch(&profile->cells.items[later->cell]);
            __builtin_prefetch(&profile->cells.items[later->cell].amount.spread);
            /* The frames that a stack shares with no other usually lie just before its innermost. */
            for (uint32_t back = 0; back < 3 * NODES_IN_CACHE_LINE && back <= later->node;
                 back += NODES_IN_CACHE_LINE)
                __builtin_prefetch(&profile->nodes.items[later->node - back]);
        }
        add_cell(&summing, &profile->cells.items[visits[i].cell]);
        if (i + 1 == count || visits[i + 1].application != visits[i].application)
            while (summing.path.count)
                leave(&summing);
    }
    vector_free(&summing.path);
    vector_free(&summing.path_sums);
    vector_free(&summing.rows);
    vector_free(&summing.open_counts);
    vector_free(&summing.entering);
}
