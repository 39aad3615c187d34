/* Translates the ids of the scope being read into the profile's, and applies the selection to them. Only
 * what a selected sample uses gets into the profile. */
#pragma once

#include "profile/load/private.h"

#define NOT_SELECTED (NO_ID - 1)

struct mapped_image {
    uint32_t space; /* NO_ID until needed */
    bool takes_leaves;
};

struct mapped_thread {
    bool is_selected, is_idle;
    uint32_t application, thread; /* NO_ID until scope_map_thread */
    uint32_t context;             /* that of its last sample, or NO_ID */
};

enum script_frames {
    SCRIPT_NONE,
    SCRIPT_READ,
    SCRIPT_UNREAD,
};

struct scope_map {
    struct profile *profile;
    const struct scope_decoder *scope;
    uint32_t recording, run;
    VECTOR(struct mapped_image) images;
    VECTOR(struct mapped_thread) threads;
    id_vector frames;  /* their locations; NO_ID until needed */
    id_vector nodes;   /* NO_ID until needed */
    id_vector leaves;  /* as nodes, for a sample that has the node; or NOT_SELECTED */
    id_vector objects; /* only with KEEP_DATA */
    id_vector path;
    bool has_scripts;
    VECTOR(uint8_t) script_frames; /* by node, if the scope has scripts: an enum script_frames */
    VECTOR(uint64_t) signatures;   /* by node, if some threads are idle: see idle_stack_signature */
    struct id_map node_ids;        /* of the profile, by parent or end, and location */
};

static inline uint64_t scope_map_node_key(const struct stack_node *node)
{
    return id_pair(node->parent == NO_ID ? node->end : node->parent + STACK_END_COUNT, node->location);
}

/* Whether the profile has this node right after its parent, as it has most. Those are not in node_ids. */
static inline bool scope_map_follows_parent(const struct scope_map *map, const struct stack_node *node)
{
    const struct stack_node *nodes = map->profile->nodes.items;
    const uint32_t next = node->parent + 1;
    return next && next < map->profile->nodes.count && nodes[next].parent == node->parent &&
           nodes[next].location == node->location;
}

/* Takes in what the latest block defined. */
void scope_map_update(struct scope_map *map);

void scope_map_thread(struct scope_map *map, uint32_t thread);

/* The profile's node for a sample that has this one, or NOT_SELECTED. */
uint32_t scope_map_leaf(struct scope_map *map, uint32_t node);

/* The id in profile.accesses for a sample of the latest block. */
uint32_t scope_map_access(struct scope_map *map, const struct stored_sample *sample);

/* Whether the sample is a wait of the kind that is set apart as idle. */
bool scope_map_is_set_apart(const struct scope_map *map, const struct stored_sample *sample);

/* Whether -x lets the sample through. */
bool scope_map_takes_dependent(const struct scope_map *map, const struct stored_sample *sample);

void scope_map_free(struct scope_map *map);
