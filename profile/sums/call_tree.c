#include "profile/sums/call_tree.h"

struct growing {
    struct call_tree *tree;
    const struct profile *profile;
    struct id_map children; /* by parent and function */
};

static uint32_t descend(struct growing *growing, uint32_t parent, uint32_t function, bool inlined)
{
    struct call_tree *tree = growing->tree;
    const uint32_t id = id_map_intern(&growing->children, id_pair(parent, function), tree->nodes.count);
    if (id == tree->nodes.count)
        vector_push(&tree->nodes, (struct call_node){.function = function,
                                                     .parent = parent,
                                                     .first_child = NO_ID,
                                                     .next_sibling = NO_ID,
                                                     .depth = tree->nodes.items[parent].depth + 1,
                                                     .inlined = true});
    tree->nodes.items[id].inlined &= inlined;
    return id;
}

static uint32_t add_stack(struct growing *growing, const id_vector *stack, bool is_cut,
                          enum call_direction direction)
{
    uint32_t at = is_cut && direction == CALLS_DOWN ? descend(growing, 0, CUT_FUNCTION, false) : 0;
    for (size_t i = 0; i < stack->count; i++) {
        const struct position *position =
            &growing->profile->positions
                 .items[stack->items[direction == CALLS_DOWN ? i : stack->count - 1 - i]];
        at = descend(growing, at, position->function, position->inlined);
    }
    return is_cut && direction == CALLS_UP ? descend(growing, at, CUT_FUNCTION, false) : at;
}

static void add_cells(struct growing *growing, enum call_direction direction)
{
    const struct profile *profile = growing->profile;
    CLEANUP(id_vector_free) id_vector stack = {0};
    AUTO_FREE uint32_t *ends = memory_new(profile->nodes.count, sizeof *ends); /* 0 until known */
    vector_each(cell, &profile->cells) {
        if (!ends[cell->node]) {
            profile_stack(profile, cell->node, &stack);
            ends[cell->node] =
                add_stack(growing, &stack, stack_is_cut(profile->nodes.items[cell->node].end), direction);
        }
        vector_push(&growing->tree->cell_nodes, ends[cell->node]);
    }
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

static int compare_coldest_first(const void *left_id, const void *right_id, void *context)
{
    const struct growing *growing = context;
    const struct call_node *left = &growing->tree->nodes.items[*(const uint32_t *)left_id];
    const struct call_node *right = &growing->tree->nodes.items[*(const uint32_t *)right_id];
    if (left->parent != right->parent)
        return ORDER(left->parent, right->parent);
    for (size_t event = 0; event < growing->profile->events.count; event++)
        if (left->total[event].weight != right->total[event].weight)
            return ORDER(left->total[event].weight, right->total[event].weight);
    const int by_name =
        strcmp(call_node_name(growing->profile, right), call_node_name(growing->profile, left));
    return by_name ? by_name : ORDER(right->function, left->function);
}

static void link_children(struct growing *growing)
{
    struct call_node *nodes = growing->tree->nodes.items;
    CLEANUP(id_vector_free) id_vector order = {0};
    for (uint32_t id = 1; id < growing->tree->nodes.count; id++)
        vector_push(&order, id);
    vector_sort_with(&order, compare_coldest_first, growing);
    vector_each(id, &order) {
        struct call_node *parent = &nodes[nodes[*id].parent];
        nodes[*id].next_sibling = parent->first_child;
        parent->first_child = *id;
    }
}

void call_tree_build(struct call_tree *tree, const struct profile *profile, enum call_direction direction)
{
    *tree = (struct call_tree){0};
    struct growing growing = {.tree = tree, .profile = profile};
    vector_push(
        &tree->nodes,
        (struct call_node){.function = NO_ID, .parent = NO_ID, .first_child = NO_ID, .next_sibling = NO_ID});
    add_cells(&growing, direction);
    id_map_free(&growing.children);
    sum_nodes(tree, profile);
    link_children(&growing);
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
    return node->function == CUT_FUNCTION ? CUT_NAME : profile->functions.items[node->function].name;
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
