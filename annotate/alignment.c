/* This is Myers's algorithm. A path through both texts is on diagonal k when it has passed k more old lines
 * than new ones. For 0, 1, 2... edits, it finds how far a path can get on each diagonal. */
#include "annotate/alignment.h"

#include <stdbool.h>

/* Memory grows with the square of the edits, and time with the edits times the lines. */
#define MOST_EDITS 3000
#define MOST_STEPS 200000000

struct search {
    const uint32_t *old, *new;
    int64_t old_count, new_count;
    id_vector reaches; /* for each number of edits and each of its diagonals, the old lines passed */
};

/* With e edits, the diagonals are -e, -e + 2 ... e. */
static int64_t reach(const struct search *search, int64_t edits, int64_t diagonal)
{
    return search->reaches.items[edits * (edits + 1) / 2 + (diagonal + edits) / 2];
}

/* Whether the best path to this diagonal has just added a line, and not removed one. */
static bool ends_in_addition(const struct search *search, int64_t edits, int64_t diagonal)
{
    return diagonal == -edits || (diagonal != edits && reach(search, edits - 1, diagonal - 1) <
                                                           reach(search, edits - 1, diagonal + 1));
}

/* The old lines passed right after the last edit. */
static int64_t reach_at_edit(const struct search *search, int64_t edits, int64_t diagonal)
{
    if (!edits)
        return 0;
    return ends_in_addition(search, edits, diagonal) ? reach(search, edits - 1, diagonal + 1)
                                                     : reach(search, edits - 1, diagonal - 1) + 1;
}

/* The fewest edits, or -1 if finding them takes too long. */
static int64_t count_edits(struct search *search)
{
    int64_t steps = 0;
    for (int64_t edits = 0; edits <= MOST_EDITS && steps < MOST_STEPS; edits++) {
        for (int64_t diagonal = -edits; diagonal <= edits; diagonal += 2) {
            int64_t old = reach_at_edit(search, edits, diagonal);
            for (; old < search->old_count && old - diagonal < search->new_count &&
                   search->old[old] == search->new[old - diagonal];
                 old++)
                steps++;
            vector_push(&search->reaches, (uint32_t)old);
            if (old == search->old_count && old - diagonal == search->new_count)
                return edits;
        }
    }
    return -1;
}

/* For each old line that stays, sets partners[line] to the number of its new line plus offset. */
static void trace_back(const struct search *search, int64_t edits, uint32_t offset, uint32_t *partners)
{
    for (int64_t diagonal = search->old_count - search->new_count; edits >= 0; edits--) {
        for (int64_t old = reach_at_edit(search, edits, diagonal); old < reach(search, edits, diagonal);
             old++)
            partners[old] = (uint32_t)(old - diagonal) + 1 + offset;
        if (edits)
            diagonal += ends_in_addition(search, edits, diagonal) ? 1 : -1;
    }
}

static void find_partners(const id_vector *old, const id_vector *new, uint32_t *partners)
{
    uint32_t start = 0, old_end = (uint32_t)old->count, new_end = (uint32_t) new->count;
    for (; start < old_end && start < new_end && old->items[start] == new->items[start]; start++)
        partners[start] = start + 1;
    while (start < old_end && start < new_end && old->items[old_end - 1] == new->items[new_end - 1])
        partners[--old_end] = new_end--;
    if (start == old_end || start == new_end)
        return;
    struct search search = {old->items + start, new->items + start, old_end - start, new_end - start, {0}};
    trace_back(&search, count_edits(&search), start, partners + start);
    vector_free(&search.reaches);
}

void alignment_find(alignment *lines, const id_vector *old, const id_vector *new)
{
    AUTO_FREE uint32_t *partners = memory_new(old->count + 1, sizeof *partners);
    find_partners(old, new, partners);
    uint32_t next_new = 1;
    for (uint32_t line = 0; line < old->count; line++) {
        for (; next_new < partners[line]; next_new++)
            vector_push(lines, (struct aligned_line){0, next_new});
        vector_push(lines, (struct aligned_line){line + 1, partners[line]});
        next_new += partners[line] != 0;
    }
    for (; next_new <= new->count; next_new++)
        vector_push(lines, (struct aligned_line){0, next_new});
}
