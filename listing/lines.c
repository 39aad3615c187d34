#include "listing/lines.h"

struct grouper {
    enum line_grouping grouping;
    const struct tally *groups;
};

static uint64_t group_key(const struct profile *profile, const struct cell *cell,
                          const struct location *location, const struct position *position, void *context)
{
    (void)profile, (void)cell, (void)location;
    const struct grouper *grouper = context;
    /* The key holds the function's id plus one, since a key made of two NO_IDs would equal TALLY_SKIP. */
    return id_pair(grouper->grouping == LINES_BY_FUNCTION ? position->function + 1 : 0, position->file);
}

static uint64_t line_key(const struct profile *profile, const struct cell *cell,
                         const struct location *location, const struct position *position, void *context)
{
    const struct tally *groups = ((const struct grouper *)context)->groups;
    const struct tally_row *group = tally_find(groups, group_key(profile, cell, location, position, context));
    return id_pair((uint32_t)(group - groups->rows.items), position->line);
}

static int compare_numbers(const void *left, const void *right)
{
    return ORDER(((const struct counted_line *)left)->number, ((const struct counted_line *)right)->number);
}

void line_listing_build(struct line_listing *listing, const struct profile *profile,
                        enum line_grouping grouping)
{
    *listing = (struct line_listing){0};
    struct grouper grouper = {grouping, &listing->by_group};
    tally_stacks(&listing->by_group, profile, group_key, &grouper);
    tally_stacks(&listing->by_line, profile, line_key, &grouper);
    vector_each(row, &listing->by_group.rows)
        vector_push(&listing->groups, (struct line_group){.function = (uint32_t)(row->key >> 32) - 1,
                                                          .file = (uint32_t)row->key,
                                                          .self = row->self,
                                                          .total = row->total});
    vector_each(row, &listing->by_line.rows)
        vector_push(&listing->groups.items[row->key >> 32].lines,
                    (struct counted_line){(uint32_t)row->key, row->self, row->total});
    vector_each(group, &listing->groups)
        vector_sort(&group->lines, compare_numbers);
}

void line_listing_free(struct line_listing *listing)
{
    vector_each(group, &listing->groups)
        vector_free(&group->lines);
    vector_free(&listing->groups);
    tally_free(&listing->by_group);
    tally_free(&listing->by_line);
}

const struct counted_line *line_group_find(const struct line_group *group, uint32_t number)
{
    return bsearch(&(struct counted_line){.number = number}, group->lines.items, group->lines.count,
                   sizeof *group->lines.items, compare_numbers);
}
