#include "profile/compare/calls.h"

#include "profile/compare/evidence.h"

void compared_stack(const struct comparison *comparison, enum comparison_side side, const struct cell *cell,
                    id_vector *rows)
{
    const struct profile *profile = comparison->profiles[side];
    profile_stack(profile, cell->node, rows);
    vector_each(frame, rows)
        *frame = comparison->function_rows[side].items[profile->positions.items[*frame].function];
    if (!stack_is_cut(profile->nodes.items[cell->node].end))
        return;
    vector_push(rows, 0);
    memmove(rows->items + 1, rows->items, (rows->count - 1) * sizeof *rows->items);
    rows->items[0] = CUT_FUNCTION;
}

static void add_node(struct compared_tree *tree, uint32_t parent, uint32_t row)
{
    vector_push(&tree->nodes,
                (struct compared_node){.row = row,
                                       .parent = parent,
                                       .first_child = NO_ID,
                                       .next_sibling = NO_ID,
                                       .depth = parent == NO_ID ? 0 : tree->nodes.items[parent].depth + 1});
}

static int least_important_first(const void *left_id, const void *right_id, void *context)
{
    const struct compared_tree *tree = context;
    const struct compared_node *left = &tree->nodes.items[*(const uint32_t *)left_id];
    const struct compared_node *right = &tree->nodes.items[*(const uint32_t *)right_id];
    return comparison_order(right->changes, left->changes) ?: ORDER(right, left);
}

static void link_children(struct compared_tree *tree)
{
    struct compared_node *nodes = tree->nodes.items;
    CLEANUP(id_vector_free) id_vector order = {0};
    for (uint32_t id = 1; id < tree->nodes.count; id++)
        vector_push(&order, id);
    vector_sort_with(&order, least_important_first, tree);
    vector_each(id, &order) {
        nodes[*id].next_sibling = nodes[nodes[*id].parent].first_child;
        nodes[nodes[*id].parent].first_child = *id;
    }
}

/* Merges one side's own tree into the compared one, and adds its cells to every node that they pass through.
 */
static void add_side(struct compared_tree *tree, struct id_map *children, struct evidence *evidence,
                     enum comparison_side side, const struct call_tree *own)
{
    const struct comparison *comparison = evidence->comparison;
    AUTO_FREE uint32_t *merged = memory_new(own->nodes.count, sizeof *merged);
    for (uint32_t id = 1; id < own->nodes.count; id++) {
        const struct call_node *node = &own->nodes.items[id];
        const uint32_t row = node->function == CUT_FUNCTION
                                 ? CUT_FUNCTION
                                 : comparison->function_rows[side].items[node->function];
        merged[id] = id_map_intern(children, id_pair(merged[node->parent], row), tree->nodes.count);
        if (merged[id] == tree->nodes.count)
            add_node(tree, merged[node->parent], row);
        tree->nodes.items[merged[id]].recursive |= node->recursive;
    }
    const struct profile *profile = comparison->profiles[side];
    for (size_t cell = 0; cell < profile->cells.count; cell++)
        for (uint32_t at = merged[own->cell_nodes.items[cell]]; at; at = tree->nodes.items[at].parent)
            evidence_add(evidence, side, at, &profile->cells.items[cell]);
}

void compared_tree_build(struct compared_tree *tree, const struct comparison *comparison,
                         enum call_direction direction, bool folds)
{
    *tree = (struct compared_tree){0};
    CLEANUP(evidence_free) struct evidence evidence = {.comparison = comparison};
    CLEANUP(id_map_free) struct id_map children = {0};
    add_node(tree, NO_ID, NO_ID);
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        CLEANUP(call_tree_free) struct call_tree own = {0};
        (folds ? call_tree_build_folded : call_tree_build)(&own, comparison->profiles[side], direction);
        add_side(tree, &children, &evidence, side, &own);
    }
    tree->changes = evidence_judge(&evidence, tree->nodes.count, comparison_row_false_alarms(comparison));
    for (size_t id = 0; id < tree->nodes.count; id++)
        tree->nodes.items[id].changes = &tree->changes[id * comparison_event_count(comparison)];
    link_children(tree);
}

void compared_tree_free(struct compared_tree *tree)
{
    vector_free(&tree->nodes);
    memory_release(&tree->changes);
}

uint32_t compared_tree_next(const struct compared_tree *tree, uint32_t node, bool with_children)
{
    const struct compared_node *nodes = tree->nodes.items;
    if (with_children && nodes[node].first_child != NO_ID)
        return nodes[node].first_child;
    while (node && nodes[node].next_sibling == NO_ID)
        node = nodes[node].parent;
    return nodes[node].next_sibling;
}

static int most_important_call_first(const void *left_call, const void *right_call)
{
    const struct compared_call *left = left_call, *right = right_call;
    return comparison_order(left->changes, right->changes) ?: ORDER(left->changes, right->changes);
}

void compared_calls_build(struct compared_calls *calls, const struct comparison *comparison)
{
    *calls = (struct compared_calls){0};
    CLEANUP(evidence_free) struct evidence evidence = {.comparison = comparison};
    CLEANUP(id_map_free) struct id_map by_ends = {0};
    CLEANUP(id_vector_free) id_vector stack = {0};
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        vector_each(cell, &comparison->profiles[side]->cells) {
            compared_stack(comparison, side, cell, &stack);
            vector_each(caller, &stack) {
                const uint32_t callee = caller == vector_last(&stack) ? NO_ID : caller[1];
                const uint32_t id = id_map_intern(&by_ends, id_pair(*caller, callee), calls->calls.count);
                if (id == calls->calls.count)
                    vector_push(&calls->calls, (struct compared_call){.caller = *caller, .callee = callee});
                evidence_add(&evidence, side, id, cell);
            }
        }
    }
    calls->changes = evidence_judge(&evidence, calls->calls.count, comparison_row_false_alarms(comparison));
    for (size_t id = 0; id < calls->calls.count; id++)
        calls->calls.items[id].changes = &calls->changes[id * comparison_event_count(comparison)];
    vector_sort(&calls->calls, most_important_call_first);
}

void compared_calls_free(struct compared_calls *calls)
{
    vector_free(&calls->calls);
    memory_release(&calls->changes);
}
