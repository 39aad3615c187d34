/* The shape of a call tree, without its amounts: a few bytes a node, so that millions of stacks can be merged
 * before the few nodes that a view shows are given more. */
#pragma once

#include "profile/model/profile.h"

/* Stands for the callers that a cut stack lacks. */
#define CUT_FUNCTION (NO_ID - 1)

enum call_direction {
    CALLS_DOWN, /* the root's children are outermost frames */
    CALLS_UP,   /* the root's children are sampled functions, and a node's children its callers */
};

enum path_flag {
    PATH_INLINED = 1,   /* always, at this place in the tree */
    PATH_RECURSIVE = 2, /* a cycle of calls that was folded starts here */
    PATH_START_UP = 4,  /* while folding: it and all above it are start-up frames */
    PATH_SAMPLED = 8,   /* while turning upside down: a stack that has samples ends here */
    PATH_HOT = 16,      /* for the user of the paths to set */
};

struct path_node {
    uint32_t function, parent; /* both NO_ID at the root */
};

struct call_paths {
    VECTOR(struct path_node) nodes; /* the root is 0, and a parent's id is below its child's */
    VECTOR(uint8_t) flags;          /* by node */
    id_vector cell_nodes;           /* for each cell, where its stack ends */
};

/* If it folds, each repeated cycle of calls is there once, and the start-up frames above main are not. A node
 * under least_percent may lack its children. */
void call_paths_build(struct call_paths *paths, const struct profile *profile, enum call_direction direction,
                      bool folds, double least_percent);
void call_paths_free(struct call_paths *paths);
