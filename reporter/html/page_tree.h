/* The call tree as the page holds it, with what is too thin to see merged so that the page stays small.
 *
 * The thin callees of a node become one child, the remainder. Beneath that is only the function that each of
 * their samples ended in, so every total on the way down and every kept function's own cost stay exact. */
#pragma once

#include "profile/sums/call_tree.h"

/* The functions that the page has after the profile's own. */
enum page_function {
    PAGE_CUT,
    PAGE_REMAINDER,
    PAGE_OTHER_FUNCTIONS, /* stands for all that are not kept */
    PAGE_ROOT,
    PAGE_FUNCTION_COUNT
};

/* How much of a profile goes into the page. */
struct page_detail {
    size_t most_nodes, most_functions;
    uint32_t steps_joined; /* this many of the profile's steps of time are one of the page's */
};

struct page_tree {
    id_vector depths;      /* of each node, in preorder */
    id_vector frames;      /* of each node: twice its function, plus 1 if that is inlined there */
    id_vector cell_nodes;  /* for each of the profile's cells, where its stack ends */
    size_t function_count; /* the profile's, when the page tree was built */
    bool *keeps_function;
    bool is_thinned;
};

void page_tree_build(struct page_tree *kept, const struct profile *profile, const struct call_tree *tree,
                     struct page_detail detail);
void page_tree_free(struct page_tree *kept);

/* A function that the profile has gained since has no samples, and is not kept. */
static inline bool page_tree_keeps(const struct page_tree *kept, uint32_t function)
{
    return function < kept->function_count && kept->keeps_function[function];
}
