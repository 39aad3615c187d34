/* A profile's stacks merged into a tree of functions. */
#pragma once

#include "profile/sums/call_paths.h"

#define CUT_NAME "[cut]"

struct call_node {
    uint32_t function;                          /* NO_ID at the root */
    uint32_t parent, first_child, next_sibling; /* NO_ID for none. Siblings are hottest first. */
    uint32_t depth;                             /* 0 at the root */
    bool inlined;                               /* always, at this place in the tree */
    bool recursive;                             /* a cycle of calls that was folded starts here */
    struct amount *total;                       /* one per event: the stacks that pass through here */
    struct amount *self;                        /* one per event: the stacks that end here */
};

struct call_tree {
    VECTOR(struct call_node) nodes; /* the root is 0, and a parent's id is below its child's */
    id_vector cell_nodes;           /* for each cell, where its stack ends */
    struct amount *amounts;
};

/* Trees can be thousands of levels deep. */
void call_tree_build(struct call_tree *tree, const struct profile *profile, enum call_direction direction);
/* The same with each repeated cycle of calls shown once, and without the start-up frames above main. */
void call_tree_build_folded(struct call_tree *tree, const struct profile *profile,
                            enum call_direction direction);
/* A tree, folded or not, for a view that stops at the nodes under least_percent. Those are in no order and
 * may lack their children, which saves most of the work. */
void call_tree_build_hot(struct call_tree *tree, const struct profile *profile, enum call_direction direction,
                         bool folds, double least_percent);
void call_tree_free(struct call_tree *tree);

/* The shown name of a node's function: also for CUT_FUNCTION, and "all" at the root. */
const char *call_node_name(const struct profile *profile, const struct call_node *node);

/* A walk in reading order, each node before its children: the node after this one, or NO_ID at the end.
 * Without with_children, it passes over what lies beneath this one. */
uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool with_children);
