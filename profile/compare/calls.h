/* Compares the call stacks of two profiles: as one merged tree, or call by call. The comparison must be of
 * functions, and its profiles need KEEP_STACKS. Functions are named by their rows in it, or by CUT_FUNCTION.
 */
#pragma once

#include "profile/compare/comparison.h"
#include "profile/sums/call_tree.h"

struct compared_node {
    uint32_t row;                               /* NO_ID at the root */
    uint32_t parent, first_child, next_sibling; /* NO_ID for none. Siblings are in comparison_order. */
    uint32_t depth;                             /* 0 at the root */
    bool recursive;                             /* a cycle of calls that was folded starts here */
    struct change *changes;                     /* one per event, of the stacks that pass through here */
};

struct compared_tree {
    VECTOR(struct compared_node) nodes; /* the root is 0, and a parent's id is below its child's */
    struct change *changes;
};

/* The root's changes are empty: the comparison has the totals. It folds as call_tree_build_folded does. */
void compared_tree_build(struct compared_tree *tree, const struct comparison *comparison,
                         enum call_direction direction, bool folds);
void compared_tree_free(struct compared_tree *tree);

/* As call_tree_next. */
uint32_t compared_tree_next(const struct compared_tree *tree, uint32_t node, bool with_children);

struct compared_call {
    uint32_t caller;
    uint32_t callee;        /* NO_ID stands for the caller's own samples */
    struct change *changes; /* one per event, of the stacks that have this call */
};

struct compared_calls {
    VECTOR(struct compared_call) calls; /* in comparison_order */
    struct change *changes;
};

void compared_calls_build(struct compared_calls *calls, const struct comparison *comparison);
void compared_calls_free(struct compared_calls *calls);

/* Replaces the vector's contents with the rows of a cell's stack, outermost first. */
void compared_stack(const struct comparison *comparison, enum comparison_side side, const struct cell *cell,
                    id_vector *rows);
