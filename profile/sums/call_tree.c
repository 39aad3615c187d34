#include "profile/sums/call_tree.h"

#include "profile/model/function_names.h"
#include "profile/sums/amounts.h"

/* Shares are first summed roughly, in this many parts to the whole, since that takes only four bytes a node.
 */
#define ROUGH_WHOLE (1U << 30)

/* Marks the nodes that reach the share of an event, and a few that nearly do. rough is all zero, and is left
 * so. */
static void mark_hot(const struct call_paths *paths, const struct profile *profile, uint32_t event,
                     double least_percent, uint32_t *rough)
{
    for (size_t id = 0; id < profile->cells.count; id++) {
        const struct cell *cell = &profile->cells.items[id];
        if (cell_context(profile, cell)->event == event)
            rough[paths->cell_nodes.items[id]] +=
                2 + (uint32_t)(amount_percent(&cell->amount, &profile->events.items[event].total) / 100 *
                               ROUGH_WHOLE);
    }
    const double least = least_percent / 100 * ROUGH_WHOLE;
    for (size_t id = paths->nodes.count; --id;) {
        if (rough[id] >= least)
            paths->flags.items[id] |= PATH_HOT;
        rough[paths->nodes.items[id].parent] += rough[id];
        rough[id] = 0;
    }
    rough[0] = 0;
}

/* Takes the hot nodes and their children. A stack that goes on beneath those ends at the last that was taken.
 */
static void take_nodes(struct call_tree *tree, struct call_paths *paths, const struct profile *profile,
                       double least_percent)
{
    AUTO_FREE uint32_t *ids = memory_new(paths->nodes.count, sizeof *ids);
    for (uint32_t event = 0; least_percent > 0 && event < profile->events.count; event++)
        mark_hot(paths, profile, event, least_percent, ids);
    vector_push(
        &tree->nodes,
        (struct call_node){.function = NO_ID, .parent = NO_ID, .first_child = NO_ID, .next_sibling = NO_ID});
    for (size_t id = 1; id < paths->nodes.count; id++) {
        const struct path_node *node = &paths->nodes.items[id];
        const uint32_t parent = ids[id] = ids[node->parent];
        if (least_percent > 0 && node->parent && !(paths->flags.items[node->parent] & PATH_HOT))
            continue;
        ids[id] = (uint32_t)tree->nodes.count;
        vector_push(&tree->nodes, (struct call_node){.function = node->function,
                                                     .parent = parent,
                                                     .first_child = NO_ID,
                                                     .next_sibling = NO_ID,
                                                     .depth = tree->nodes.items[parent].depth + 1,
                                                     .inlined = paths->flags.items[id] & PATH_INLINED,
                                                     .recursive = paths->flags.items[id] & PATH_RECURSIVE});
    }
    vector_each(node, &paths->cell_nodes)
        vector_push(&tree->cell_nodes, ids[*node]);
}

static void sum_nodes(struct call_tree *tree, const struct profile *profile)
{
    const size_t events = profile->events.count;
    struct call_node *nodes = tree->nodes.items;
    tree->amounts = memory_new(tree->nodes.count * 2 * events, sizeof *tree->amounts);
    for (size_t id = 0; id < tree->nodes.count; id++) {
        nodes[id].total = tree->amounts + 2 * id * events;
        nodes[id].self = nodes[id].total + events;
    }
    for (size_t id = 0; id < profile->cells.count; id++) {
        const struct cell *cell = &profile->cells.items[id];
        amount_add(&nodes[tree->cell_nodes.items[id]].self[cell_context(profile, cell)->event],
                   &cell->amount);
    }
    for (size_t id = tree->nodes.count; id-- > 0;) {
        for (size_t event = 0; event < events; event++) {
            amount_add(&nodes[id].total[event], &nodes[id].self[event]);
            if (id)
                amount_add(&nodes[nodes[id].parent].total[event], &nodes[id].total[event]);
        }
    }
}

struct linking {
    struct call_tree *tree;
    const struct profile *profile;
    bool folds;
    double least_percent; /* siblings under it are not put in order */
};

static int compare_coldest_first(const void *left_id, const void *right_id, void *context)
{
    const struct linking *linking = context;
    const struct call_node *left = &linking->tree->nodes.items[*(const uint32_t *)left_id];
    const struct call_node *right = &linking->tree->nodes.items[*(const uint32_t *)right_id];
    if (left->parent != right->parent)
        return ORDER(left->parent, right->parent);
    for (size_t event = 0; event < linking->profile->events.count; event++)
        if (left->total[event].weight != right->total[event].weight)
            return ORDER(left->total[event].weight, right->total[event].weight);
    const int by_name =
        strcmp(call_node_name(linking->profile, right), call_node_name(linking->profile, left));
    return by_name ? by_name : ORDER(right->function, left->function);
}

static void link_first(struct call_node *nodes, uint32_t id)
{
    nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
    nodes[nodes[id].parent].first_child = id;
}

static void link_children(const struct linking *linking)
{
    struct call_node *nodes = linking->tree->nodes.items;
    CLEANUP(id_vector_free) id_vector order = {0};
    for (uint32_t id = 1; id < linking->tree->nodes.count; id++) {
        /* Folding leaves nodes that no stack passes through any more. */
        if (linking->folds && !amounts_have_samples(linking->profile, nodes[id].total))
            continue;
        if (amounts_reach(linking->profile, nodes[id].total, linking->least_percent))
            vector_push(&order, id);
        else
            link_first(nodes, id);
    }
    vector_sort_with(&order, compare_coldest_first, linking);
    vector_each(id, &order)
        link_first(nodes, *id);
}

void call_tree_build_hot(struct call_tree *tree, const struct profile *profile, enum call_direction direction,
                         bool folds, double least_percent)
{
    *tree = (struct call_tree){0};
    struct call_paths paths;
    call_paths_build(&paths, profile, direction, folds, least_percent);
    take_nodes(tree, &paths, profile, least_percent);
    call_paths_free(&paths);
    sum_nodes(tree, profile);
    link_children(&(struct linking){tree, profile, folds, least_percent});
}

void call_tree_build(struct call_tree *tree, const struct profile *profile, enum call_direction direction)
{
    call_tree_build_hot(tree, profile, direction, false, 0);
}

void call_tree_build_folded(struct call_tree *tree, const struct profile *profile,
                            enum call_direction direction)
{
    call_tree_build_hot(tree, profile, direction, true, 0);
}

void call_tree_free(struct call_tree *tree)
{
    vector_free(&tree->nodes);
    vector_free(&tree->cell_nodes);
    memory_release(&tree->amounts);
}

const char *call_node_name(const struct profile *profile, const struct call_node *node)
{
    if (node->function == NO_ID)
        return "all";
    return node->function == CUT_FUNCTION ? CUT_NAME : profile_shown_name(profile, node->function);
}

uint32_t call_tree_next(const struct call_tree *tree, uint32_t node, bool with_children)
{
    const struct call_node *nodes = tree->nodes.items;
    if (with_children && nodes[node].first_child != NO_ID)
        return nodes[node].first_child;
    while (node != NO_ID && nodes[node].next_sibling == NO_ID)
        node = nodes[node].parent;
    return node == NO_ID ? NO_ID : nodes[node].next_sibling;
}
