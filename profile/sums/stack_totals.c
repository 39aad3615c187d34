#include "profile/sums/stack_totals.h"

/* A stack node that some cell of the application at hand has. Links to cells hold their index plus one, and
 * branches count from 1, so that 0 is none. */
struct branch {
    uint32_t first_child, next_sibling, last_cell;
    uint32_t first_row; /* in summing.rows; its rows end where those of the next branch start */
};

struct summing {
    const struct profile *profile;
    node_rows *list_rows;
    void *context;
    amount_vector *totals;
    uint32_t *branch_of; /* by node; 0, or below first_branch, if it has none for this application */
    uint32_t first_branch;
    uint32_t *earlier_cell; /* by cell: the one before it in its branch */
    VECTOR(struct branch) branches;
    id_vector rows;
    id_vector open_counts; /* by row: how many frames on the current path belong to it */
    id_vector path;
    amount_vector path_sums; /* for each branch on the path, one for each event */
};

static uint32_t add_branch(struct summing *summing)
{
    vector_push(&summing->branches, (struct branch){.first_row = (uint32_t)summing->rows.count});
    return (uint32_t)summing->branches.count - 1;
}

/* Adds the part of the cell's stack that no earlier cell had. The application's first branch is the root. */
static void add_cell(struct summing *summing, uint32_t id)
{
    const struct cell *cell = &summing->profile->cells.items[id];
    uint32_t child = 0, node = cell->node;
    for (; node != NO_ID && summing->branch_of[node] < summing->first_branch;
         node = summing->profile->nodes.items[node].parent) {
        const uint32_t branch = summing->branch_of[node] = add_branch(summing);
        summing->list_rows(summing->context, cell, node, &summing->rows);
        summing->branches.items[branch].first_child = child;
        child = branch;
    }
    struct branch *branches = summing->branches.items;
    if (child) {
        struct branch *parent = &branches[node == NO_ID ? summing->first_branch : summing->branch_of[node]];
        branches[child].next_sibling = parent->first_child;
        parent->first_child = child;
    }
    struct branch *leaf = &branches[summing->branch_of[cell->node]];
    summing->earlier_cell[id] = leaf->last_cell;
    leaf->last_cell = id + 1;
}

static void enter(struct summing *summing, uint32_t id)
{
    const struct profile *profile = summing->profile;
    const struct branch *branch = &summing->branches.items[id];
    vector_push(&summing->path, id);
    vector_reserve(&summing->path_sums, summing->path.count * profile->events.count);
    struct amount *sums = &summing->path_sums.items[(summing->path.count - 1) * profile->events.count];
    for (size_t event = 0; event < profile->events.count; event++)
        sums[event] = (struct amount){0};
    for (uint32_t link = branch->last_cell; link; link = summing->earlier_cell[link - 1]) {
        const struct cell *cell = &profile->cells.items[link - 1];
        amount_add(&sums[cell_context(profile, cell)->event], &cell->amount);
    }
    for (uint32_t i = branch->first_row; i < branch[1].first_row; i++) {
        const uint32_t row = summing->rows.items[i];
        if (row >= summing->open_counts.count) {
            vector_resize(&summing->open_counts, (size_t)row + 1);
            vector_resize(summing->totals, ((size_t)row + 1) * profile->events.count);
        }
        summing->open_counts.items[row]++;
    }
}

/* A row gets the sum of the outermost of its frames on the path, which holds that of all the others. */
static void leave(struct summing *summing)
{
    const size_t events = summing->profile->events.count;
    const struct branch *branch = &summing->branches.items[summing->path.items[--summing->path.count]];
    struct amount *sums = &summing->path_sums.items[summing->path.count * events];
    for (uint32_t i = branch->first_row; i < branch[1].first_row; i++) {
        const uint32_t row = summing->rows.items[i];
        if (--summing->open_counts.items[row] == 0)
            for (size_t event = 0; event < events; event++)
                amount_add(&summing->totals->items[row * events + event], &sums[event]);
    }
    for (size_t event = 0; summing->path.count && event < events; event++)
        amount_add(&(sums - events)[event], &sums[event]);
}

static void walk(struct summing *summing)
{
    add_branch(summing); /* to end the rows of the last */
    enter(summing, summing->first_branch);
    while (summing->path.count) {
        struct branch *branch = &summing->branches.items[*vector_last(&summing->path)];
        const uint32_t child = branch->first_child;
        if (!child) {
            leave(summing);
            continue;
        }
        branch->first_child = summing->branches.items[child].next_sibling;
        enter(summing, child);
    }
}

void stack_totals_sum(const struct profile *profile, node_rows *list_rows, void *context,
                      amount_vector *totals)
{
    AUTO_FREE uint32_t *branch_of = memory_new(profile->nodes.count + 1, sizeof *branch_of);
    AUTO_FREE uint32_t *earlier_cell = memory_new(profile->cells.count + 1, sizeof *earlier_cell);
    struct summing summing = {profile, list_rows, context, totals, branch_of, .earlier_cell = earlier_cell};
    vector_reserve(&summing.branches, profile->nodes.count + 3);
    add_branch(&summing); /* the index 0 stands for none */

    /* Until a cell is added, its place in earlier_cell links it to the next cell of its application. */
    AUTO_FREE uint32_t *first_cells = memory_new(profile->applications.count + 1, sizeof *first_cells);
    for (uint32_t link = (uint32_t)profile->cells.count; link; link--) {
        uint32_t *first = &first_cells[cell_context(profile, &profile->cells.items[link - 1])->application];
        earlier_cell[link - 1] = *first;
        *first = link;
    }
    for (size_t application = 0; application < profile->applications.count; application++) {
        summing.first_branch = add_branch(&summing);
        for (uint32_t link = first_cells[application], next; link; link = next) {
            next = earlier_cell[link - 1];
            add_cell(&summing, link - 1);
        }
        walk(&summing);
    }
    vector_free(&summing.branches);
    vector_free(&summing.rows);
    vector_free(&summing.open_counts);
    vector_free(&summing.path);
    vector_free(&summing.path_sums);
}
