#include "profile/load/known_ids.h"

#define FETCH_AHEAD 12

/* NULL if the profile has no location of the frame's image yet. */
static const struct id_map *locations_of(const struct scope_map *map, const struct stored_frame *frame)
{
    const uint32_t space = map->images.items[frame->image].space;
    const struct id_map *locations =
        space == NO_ID ? NULL : &map->profile->private->spaces.items[space].locations[frame->is_return];
    return locations && locations->count ? locations : NULL;
}

void known_ids_find_frames(struct scope_map *map, size_t first)
{
    const struct stored_frame *frames = map->scope->frames.items;
    for (size_t id = first, count = map->scope->frames.count; id < count; id++) {
        const struct id_map *later =
            id + FETCH_AHEAD < count ? locations_of(map, &frames[id + FETCH_AHEAD]) : NULL;
        if (later)
            __builtin_prefetch(&later->slots[id_map_home(later, frames[id + FETCH_AHEAD].offset)]);
        const struct id_map *locations = locations_of(map, &frames[id]);
        if (locations)
            map->frames.items[id] = id_map_get(locations, frames[id].offset);
    }
}

struct query {
    uint32_t node;          /* of the scope */
    struct stack_node want; /* of the profile */
};
typedef VECTOR(struct query) query_vector;

/* A node can be looked up once its parent and its location are known. */
static void add_query(const struct scope_map *map, uint32_t node, query_vector *queries)
{
    const struct stored_node *stored = &map->scope->nodes.items[node];
    const uint32_t parent = stored->parent == NO_ID ? NO_ID : map->nodes.items[stored->parent];
    if ((parent != NO_ID || stored->parent == NO_ID) && map->frames.items[stored->frame] != NO_ID)
        vector_push(queries, (struct query){node, {map->frames.items[stored->frame], parent, stored->end}});
}

/* Queries for the children of the nodes that are found join the end of the queue. */
void known_ids_find_nodes(struct scope_map *map, uint32_t first, uint32_t end)
{
    const struct profile_request *request = map->profile->request;
    if (first == end || !map->node_ids.count || !(request->keep & KEEP_STACKS) ||
        request->hides_script_frames)
        return;
    const struct stored_node *stored = map->scope->nodes.items;
    query_vector queries = {0};
    /* The new children of each new node, as lists. Both the indexes and the links count from first, and 0
     * ends a list, since the first new node is no new node's child. */
    AUTO_FREE uint32_t *children = memory_new(end - first, sizeof *children);
    AUTO_FREE uint32_t *siblings = memory_new(end - first, sizeof *siblings);
    for (uint32_t node = first; node < end; node++) {
        if (node + FETCH_AHEAD < end && stored[node + FETCH_AHEAD].parent < first)
            __builtin_prefetch(&map->nodes.items[stored[node + FETCH_AHEAD].parent]);
        /* For when the node is added. */
        __builtin_prefetch(&map->frames.items[stored[node].frame]);
        if (node + 1 == end || stored[node + 1].parent != node)
            __builtin_prefetch(&map->scope->frames.items[stored[node].frame]);
        const uint32_t parent = stored[node].parent;
        if (parent == NO_ID || parent < first) {
            add_query(map, node, &queries);
        } else {
            siblings[node - first] = children[parent - first];
            children[parent - first] = node - first;
        }
    }
    for (size_t i = 0; i < queries.count; i++) {
        if (i + FETCH_AHEAD < queries.count) {
            const struct stack_node *later = &queries.items[i + FETCH_AHEAD].want;
            __builtin_prefetch(&map->node_ids.slots[id_map_home(&map->node_ids, scope_map_node_key(later))]);
            __builtin_prefetch(&map->profile->nodes.items[later->parent + 1]);
        }
        const struct query query = queries.items[i];
        map->nodes.items[query.node] = scope_map_follows_parent(map, &query.want)
                                           ? query.want.parent + 1
                                           : id_map_get(&map->node_ids, scope_map_node_key(&query.want));
        if (map->nodes.items[query.node] != NO_ID)
            for (uint32_t child = children[query.node - first]; child; child = siblings[child])
                add_query(map, first + child, &queries);
    }
    vector_free(&queries);
}
