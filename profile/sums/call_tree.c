#include "profile/sums/call_tree.h"

#include "profile/model/function_names.h"
#include "profile/sums/amounts.h"
#include "profile/sums/start_up.h"

/* A cycle of more functions than this is not looked for. */
#define LONGEST_FOLDED_CYCLE 32

struct growing {
    struct call_tree *tree;
    const struct profile *profile;
    /* By parent and function: the node that such a call is counted in. Folding can make that an earlier node.
     */
    struct id_map children;
    bool folds;
    double least_percent;     /* siblings under it are not put in order */
    VECTOR(bool) is_start_up; /* by node, while folding: it and all above it are start-up frames */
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

/* If a call of the function from this node completes a cycle for the second time in a row, as the last b does
 * in a, b, a, b, returns the node that ends the first round. Only whole repeats are folded, so no function
 * leaves a stack, and every total stays true. */
static uint32_t find_repeat(struct call_tree *tree, uint32_t parent, uint32_t function)
{
    struct call_node *nodes = tree->nodes.items;
    uint32_t path[2 * LONGEST_FOLDED_CYCLE]; /* from the parent upwards */
    size_t count = 0;
    for (uint32_t at = parent; at && count < COUNT_OF(path); at = nodes[at].parent)
        path[count++] = at;
    for (size_t length = 1; 2 * length - 1 <= count; length++) {
        bool repeats = nodes[path[length - 1]].function == function;
        for (size_t i = 0; repeats && i + 1 < length; i++)
            repeats = nodes[path[i]].function == nodes[path[i + length]].function;
        if (repeats) {
            nodes[path[2 * length - 2]].recursive |= length > 1;
            return path[length - 1];
        }
    }
    return NO_ID;
}

static uint32_t descend_folding(struct growing *growing, uint32_t parent, uint32_t function, bool inlined)
{
    struct call_tree *tree = growing->tree;
    uint32_t id = id_map_get(&growing->children, id_pair(parent, function));
    if (id == NO_ID && (id = find_repeat(tree, parent, function)) != NO_ID)
        id_map_put(&growing->children, id_pair(parent, function), id);
    if (id != NO_ID) {
        tree->nodes.items[id].inlined &= inlined;
        return id;
    }
    if (parent && (parent >= growing->is_start_up.count || !growing->is_start_up.items[parent]))
        return descend(growing, parent, function, inlined);
    const bool is_main =
        parent && start_up_is_main(growing->profile, tree->nodes.items[parent].function, function);
    id = descend(growing, is_main ? 0 : parent, function, inlined);
    id_map_put(&growing->children, id_pair(parent, function), id);
    vector_resize(&growing->is_start_up, tree->nodes.count);
    growing->is_start_up.items[id] = start_up_holds(growing->profile, function);
    return id;
}

/* Whether three frames in a row, ending with this one, are of one function. Two are not enough to call it
 * recursive, since a function and the part that the compiler split off it have the same name. */
static bool calls_itself(const struct profile *profile, const uint32_t *placed, uint32_t node)
{
    const struct stack_node *nodes = profile->nodes.items;
    const uint32_t parent = nodes[node].parent, grandparent = parent == NO_ID ? NO_ID : nodes[parent].parent;
    if (grandparent == NO_ID || placed[parent] != placed[node] || placed[grandparent] != placed[node])
        return false;
    const struct location *location = &profile->locations.items[nodes[node].location];
    return profile->positions.items[location->first_position].function ==
           location_position(profile, location)->function;
}

/* Each stack node is placed once, so the work does not grow with the depth of the stacks. */
static void add_cells_downwards(struct growing *growing)
{
    const struct profile *profile = growing->profile;
    const struct stack_node *nodes = profile->nodes.items;
    CLEANUP(id_vector_free) id_vector path = {0};
    AUTO_FREE uint32_t *placed = memory_new(profile->nodes.count, sizeof *placed); /* 0 until known */
    vector_each(cell, &profile->cells) {
        uint32_t node = cell->node;
        for (; node != NO_ID && !placed[node]; node = nodes[node].parent)
            vector_push(&path, node);
        uint32_t at = node != NO_ID                         ? placed[node]
                      : stack_is_cut(nodes[cell->node].end) ? descend(growing, 0, CUT_FUNCTION, false)
                                                            : 0;
        while (path.count) {
            node = path.items[--path.count];
            const struct location *location = &profile->locations.items[nodes[node].location];
            for (uint32_t i = 0; i < location->position_count; i++) {
                const struct position *position = &profile->positions.items[location->first_position + i];
                at = (growing->folds ? descend_folding : descend)(growing, at, position->function,
                                                                  position->inlined);
            }
            placed[node] = at;
            if (growing->folds && calls_itself(profile, placed, node))
                growing->tree->nodes.items[at].recursive = true;
        }
        vector_push(&growing->tree->cell_nodes, at);
    }
}

static void add_cells_upwards(struct growing *growing)
{
    const struct profile *profile = growing->profile;
    CLEANUP(id_vector_free) id_vector stack = {0};
    AUTO_FREE uint32_t *ends = memory_new(profile->nodes.count, sizeof *ends); /* 0 until known */
    vector_each(cell, &profile->cells) {
        uint32_t *end = &ends[cell->node];
        if (!*end) {
            profile_stack(profile, cell->node, &stack);
            while (stack.count) {
                const struct position *position = &profile->positions.items[stack.items[--stack.count]];
                *end = descend(growing, *end, position->function, position->inlined);
            }
            if (stack_is_cut(profile->nodes.items[cell->node].end))
                *end = descend(growing, *end, CUT_FUNCTION, false);
        }
        vector_push(&growing->tree->cell_nodes, *end);
    }
}

/* A stack of a downward tree, as far as it has been followed from its innermost frame outwards. */
struct climber {
    uint32_t leaf, next; /* nodes of that tree */
};
typedef VECTOR(struct climber) climber_vector;

/* Takes each stack one frame further, and keeps those that go on from a node that reaches the least share.
 * ends has the node that each leaf's stack has come to. */
static void climb(struct growing *growing, const struct call_node *downwards, climber_vector *climbers,
                  uint32_t *ends)
{
    const size_t events = growing->profile->events.count, first = growing->tree->nodes.count;
    VECTOR(struct amount) sums = {0}; /* of the new nodes */
    vector_each(climber, climbers) {
        const struct call_node *frame = &downwards[climber->next];
        const uint32_t id = ends[climber->leaf] =
            descend(growing, ends[climber->leaf], frame->function, frame->inlined);
        growing->tree->nodes.items[id].recursive |= frame->recursive;
        climber->next = frame->parent;
        vector_resize(&sums, (growing->tree->nodes.count - first) * events);
        for (size_t event = 0; event < events; event++)
            amount_add(&sums.items[(id - first) * events + event], &downwards[climber->leaf].self[event]);
    }
    size_t kept = 0;
    vector_each(climber, climbers)
        if (climber->next &&
            amounts_reach(growing->profile, &sums.items[(ends[climber->leaf] - first) * events],
                          growing->least_percent))
            climbers->items[kept++] = *climber;
    climbers->count = kept;
    vector_free(&sums);
}

/* Turns the stacks of a tree that was folded from the top down upside down. Stacks share few of their
 * innermost frames, so the whole result would be far larger than that tree, and only what reaches the least
 * share is grown. */
static void add_folded_cells_upwards(struct growing *growing, const struct call_tree *downwards)
{
    climber_vector climbers = {0};
    for (uint32_t id = 1; id < downwards->nodes.count; id++)
        if (amounts_have_samples(growing->profile, downwards->nodes.items[id].self))
            vector_push(&climbers, (struct climber){id, id});
    AUTO_FREE uint32_t *ends = memory_new(downwards->nodes.count, sizeof *ends);
    while (climbers.count)
        climb(growing, downwards->nodes.items, &climbers, ends);
    vector_free(&climbers);
    vector_each(leaf, &downwards->cell_nodes)
        vector_push(&growing->tree->cell_nodes, ends[*leaf]);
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

static void link_first(struct call_node *nodes, uint32_t id)
{
    nodes[id].next_sibling = nodes[nodes[id].parent].first_child;
    nodes[nodes[id].parent].first_child = id;
}

static void link_children(struct growing *growing)
{
    struct call_node *nodes = growing->tree->nodes.items;
    CLEANUP(id_vector_free) id_vector order = {0};
    for (uint32_t id = 1; id < growing->tree->nodes.count; id++) {
        /* Folding leaves nodes that no stack passes through any more. */
        if (growing->folds && !amounts_have_samples(growing->profile, nodes[id].total))
            continue;
        if (amounts_reach(growing->profile, nodes[id].total, growing->least_percent))
            vector_push(&order, id);
        else
            link_first(nodes, id);
    }
    vector_sort_with(&order, compare_coldest_first, growing);
    vector_each(id, &order)
        link_first(nodes, *id);
}

static struct growing begin(struct call_tree *tree, const struct profile *profile, bool folds,
                            double least_percent)
{
    *tree = (struct call_tree){0};
    vector_push(
        &tree->nodes,
        (struct call_node){.function = NO_ID, .parent = NO_ID, .first_child = NO_ID, .next_sibling = NO_ID});
    return (struct growing){.tree = tree, .profile = profile, .folds = folds, .least_percent = least_percent};
}

static void end(struct growing *growing)
{
    id_map_free(&growing->children);
    vector_free(&growing->is_start_up);
    sum_nodes(growing->tree, growing->profile);
}

void call_tree_build(struct call_tree *tree, const struct profile *profile, enum call_direction direction)
{
    struct growing growing = begin(tree, profile, false, 0);
    (direction == CALLS_DOWN ? add_cells_downwards : add_cells_upwards)(&growing);
    end(&growing);
    link_children(&growing);
}

void call_tree_build_hot(struct call_tree *tree, const struct profile *profile, enum call_direction direction,
                         double least_percent)
{
    struct growing growing = begin(tree, profile, true, least_percent);
    add_cells_downwards(&growing);
    end(&growing);
    if (direction == CALLS_UP) {
        CLEANUP(call_tree_free) struct call_tree downwards = *tree;
        growing = begin(tree, profile, true, least_percent);
        add_folded_cells_upwards(&growing, &downwards);
        end(&growing);
    }
    link_children(&growing);
}

void call_tree_build_folded(struct call_tree *tree, const struct profile *profile,
                            enum call_direction direction)
{
    call_tree_build_hot(tree, profile, direction, 0);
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
