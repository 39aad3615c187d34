#include "profile/sums/call_paths.h"

#include "profile/sums/amounts.h"
#include "profile/sums/start_up.h"

/* A cycle of more functions than this is not looked for. */
#define LONGEST_FOLDED_CYCLE ((size_t)32)
#define FETCH_AHEAD_CELLS ((size_t)6)
#define TRAIL_NODES (2 * LONGEST_FOLDED_CYCLE)

/* The last TRAIL_NODES nodes on the way to some node, or all but the root if there are fewer, outermost
 * first. There is room for as many again, so that going one node further is cheap. */
struct trail {
    uint32_t nodes[2 * TRAIL_NODES], functions[2 * TRAIL_NODES];
    size_t first, end;
};

struct growing {
    struct call_paths *paths;
    const struct profile *profile;
    /* By parent and function: the node that such a call is counted in. Folding can make that an earlier node.
     * A child that comes right after its parent is not here, and most do. */
    struct id_map children;
    bool folds;
    struct trail trail;
};

static uint32_t find_child(const struct growing *growing, uint32_t parent, uint32_t function)
{
    if (parent + 1 == growing->paths->nodes.count)
        return NO_ID;
    const struct path_node *next = &growing->paths->nodes.items[parent + 1];
    return next->parent == parent && next->function == function
               ? parent + 1
               : id_map_get(&growing->children, id_pair(parent, function));
}

static uint32_t add_child(struct growing *growing, uint32_t parent, uint32_t function)
{
    struct call_paths *paths = growing->paths;
    const uint32_t id = (uint32_t)paths->nodes.count;
    vector_push(&paths->nodes, (struct path_node){function, parent});
    vector_push(&paths->flags, PATH_INLINED);
    if (id != parent + 1)
        id_map_put(&growing->children, id_pair(parent, function), id);
    return id;
}

static uint32_t note_inlined(struct growing *growing, uint32_t id, bool inlined)
{
    if (!inlined)
        growing->paths->flags.items[id] &= (uint8_t)~PATH_INLINED;
    return id;
}

static uint32_t descend(struct growing *growing, uint32_t parent, uint32_t function, bool inlined)
{
    const uint32_t id = find_child(growing, parent, function);
    return note_inlined(growing, id != NO_ID ? id : add_child(growing, parent, function), inlined);
}

static void trail_to(struct trail *trail, const struct path_node *nodes, uint32_t node)
{
    if (trail->end > trail->first && trail->end < COUNT_OF(trail->nodes) &&
        trail->nodes[trail->end - 1] == nodes[node].parent) {
        trail->nodes[trail->end] = node;
        trail->functions[trail->end++] = nodes[node].function;
        return;
    }
    for (trail->first = trail->end = TRAIL_NODES; node && trail->first; node = nodes[node].parent) {
        trail->nodes[--trail->first] = node;
        trail->functions[trail->first] = nodes[node].function;
    }
}

/* If a call of the function from this node completes a cycle for the second time in a row, as the last b does
 * in a, b, a, b, returns the node that ends the first round. Only whole repeats are folded, so no function
 * leaves a stack, and every total stays true. */
static uint32_t find_repeat(struct growing *growing, uint32_t parent, uint32_t function)
{
    struct trail *trail = &growing->trail;
    trail_to(trail, growing->paths->nodes.items, parent);
    const size_t end = trail->end, count = end - trail->first;
    for (size_t length = 1; length <= LONGEST_FOLDED_CYCLE && 2 * length - 1 <= count; length++) {
        const size_t first_round = end - (2 * length - 1);
        if (trail->functions[end - length] == function &&
            memcmp(&trail->functions[first_round], &trail->functions[first_round + length],
                   (length - 1) * sizeof *trail->functions) == 0) {
            if (length > 1)
                growing->paths->flags.items[trail->nodes[first_round]] |= PATH_RECURSIVE;
            return trail->nodes[end - length];
        }
    }
    return NO_ID;
}

static uint32_t descend_folding(struct growing *growing, uint32_t parent, uint32_t function, bool inlined)
{
    struct call_paths *paths = growing->paths;
    uint32_t id = find_child(growing, parent, function);
    if (id == NO_ID && (id = find_repeat(growing, parent, function)) != NO_ID)
        id_map_put(&growing->children, id_pair(parent, function), id);
    if (id != NO_ID)
        return note_inlined(growing, id, inlined);
    if (parent && !(paths->flags.items[parent] & PATH_START_UP))
        return note_inlined(growing, add_child(growing, parent, function), inlined);
    const bool is_main =
        parent && start_up_is_main(growing->profile, paths->nodes.items[parent].function, function);
    id = descend(growing, is_main ? 0 : parent, function, inlined);
    id_map_put(&growing->children, id_pair(parent, function), id);
    if (start_up_holds(growing->profile, function))
        paths->flags.items[id] |= PATH_START_UP;
    return id;
}

/* Whether three frames in a row, ending with this one, are of one function. Two are not enough to call it
 * recursive, since a function and the part that the compiler split off it have the same name. */
static bool calls_itself(const struct profile *profile, const uint32_t *placed, uint32_t node)
{
    const struct stack_node *nodes = profile->nodes.items;
    const uint32_t parent = nodes[node].parent;
    if (parent == NO_ID || placed[parent] != placed[node] || nodes[parent].parent == NO_ID ||
        placed[nodes[parent].parent] != placed[node])
        return false;
    const struct location *location = &profile->locations.items[nodes[node].location];
    return profile->positions.items[location->first_position].function ==
           location_position(profile, location)->function;
}

/* For each location, its function if it has one position, which is not inlined, and otherwise NO_ID. Unlike
 * the locations and positions, this fits in the processor's cache. */
static uint32_t *list_only_functions(const struct profile *profile)
{
    uint32_t *functions = memory_new(profile->locations.count, sizeof *functions);
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        const struct position *position = location_position(profile, location);
        functions[id] = location->position_count == 1 && !position->inlined ? position->function : NO_ID;
    }
    return functions;
}

static uint32_t descend_location(struct growing *growing, uint32_t at, uint32_t id, uint32_t only_function)
{
    if (only_function != NO_ID)
        return (growing->folds ? descend_folding : descend)(growing, at, only_function, false);
    const struct location *location = &growing->profile->locations.items[id];
    for (uint32_t i = 0; i < location->position_count; i++) {
        const struct position *position = &growing->profile->positions.items[location->first_position + i];
        at = (growing->folds ? descend_folding : descend)(growing, at, position->function, position->inlined);
    }
    return at;
}

/* Where stacks are many, the nodes that the next cell adds usually follow this cell's. */
static const struct stack_node *next_new_node(const struct profile *profile, const struct cell *cell)
{
    return &profile->nodes.items[cell->node + 1 < profile->nodes.count ? cell->node + 1 : 0];
}

/* Each step to where a stack joins the tree needs the one before, so the steps are fetched for different
 * cells. gcc drops the call of a function that only fetches, unless it is inlined. */
__attribute__((always_inline)) static inline void fetch_ahead(const struct growing *growing,
                                                              const struct cell *cell, const uint32_t *placed,
                                                              const uint32_t *only_functions)
{
    __builtin_prefetch(next_new_node(growing->profile, &cell[3 * FETCH_AHEAD_CELLS]));
    const struct stack_node *far = next_new_node(growing->profile, &cell[2 * FETCH_AHEAD_CELLS]);
    const struct stack_node *near = next_new_node(growing->profile, &cell[FETCH_AHEAD_CELLS]);
    if (far->parent == NO_ID || near->parent == NO_ID || !growing->children.count)
        return;
    __builtin_prefetch(&placed[far->parent]);
    const uint32_t joint = placed[near->parent];
    __builtin_prefetch(&growing->paths->nodes.items[joint + 1]);
    __builtin_prefetch(&growing->paths->flags.items[joint]);
    __builtin_prefetch(&growing->children.slots[id_map_home(&growing->children,
                                                            id_pair(joint, only_functions[near->location]))]);
}

/* Each stack node is placed once, so the work does not grow with the depth of the stacks. */
static void add_cells_downwards(struct growing *growing)
{
    const struct profile *profile = growing->profile;
    const struct stack_node *nodes = profile->nodes.items;
    CLEANUP(id_vector_free) id_vector path = {0};
    AUTO_FREE uint32_t *only_functions = list_only_functions(profile);
    AUTO_FREE uint32_t *placed = memory_new(profile->nodes.count, sizeof *placed); /* 0 until known */
    vector_each(cell, &profile->cells) {
        if ((size_t)(vector_last(&profile->cells) - cell) > 3 * FETCH_AHEAD_CELLS)
            fetch_ahead(growing, cell, placed, only_functions);
        uint32_t node = cell->node;
        for (; node != NO_ID && !placed[node]; node = nodes[node].parent)
            vector_push(&path, node);
        uint32_t at = node != NO_ID                         ? placed[node]
                      : stack_is_cut(nodes[cell->node].end) ? descend(growing, 0, CUT_FUNCTION, false)
                                                            : 0;
        while (path.count) {
            node = path.items[--path.count];
            const uint32_t location = nodes[node].location;
            placed[node] = at = descend_location(growing, at, location, only_functions[location]);
            if (growing->folds && calls_itself(profile, placed, node))
                growing->paths->flags.items[at] |= PATH_RECURSIVE;
        }
        vector_push(&growing->paths->cell_nodes, at);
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
        vector_push(&growing->paths->cell_nodes, *end);
    }
}

/* A cell's stack in downward paths, as far as it has been followed from its innermost frame outwards. */
struct climber {
    uint32_t cell;
    uint32_t next; /* a node of those paths */
};
typedef VECTOR(struct climber) climber_vector;

/* Takes each stack one frame further, and keeps those that go on from a node that reaches the least share. */
static void climb(struct growing *growing, const struct call_paths *downwards, climber_vector *climbers,
                  double least_percent)
{
    const struct profile *profile = growing->profile;
    struct call_paths *paths = growing->paths;
    const size_t events = profile->events.count, first = paths->nodes.count;
    uint32_t *ends = paths->cell_nodes.items;
    VECTOR(struct amount) sums = {0}; /* of the new nodes, with weights only */
    vector_each(climber, climbers) {
        const struct path_node *frame = &downwards->nodes.items[climber->next];
        const uint8_t flags = downwards->flags.items[climber->next];
        const uint32_t id = ends[climber->cell] =
            descend(growing, ends[climber->cell], frame->function, flags & PATH_INLINED);
        paths->flags.items[id] |= flags & PATH_RECURSIVE;
        climber->next = frame->parent;
        const struct cell *cell = &profile->cells.items[climber->cell];
        vector_resize(&sums, (paths->nodes.count - first) * events);
        sums.items[(id - first) * events + cell_context(profile, cell)->event].weight += cell->amount.weight;
    }
    size_t kept = 0;
    vector_each(climber, climbers)
        if (climber->next &&
            amounts_reach(profile, &sums.items[(ends[climber->cell] - first) * events], least_percent))
            climbers->items[kept++] = *climber;
    climbers->count = kept;
    vector_free(&sums);
}

/* Turns stacks that were folded from the top down upside down. Stacks share few of their innermost frames, so
 * the whole result would be far larger than those paths, and only what reaches the least share is grown. */
static void add_folded_cells_upwards(struct growing *growing, struct call_paths *downwards,
                                     double least_percent)
{
    const struct profile *profile = growing->profile;
    const uint32_t *leaves = downwards->cell_nodes.items;
    for (size_t cell = 0; cell < profile->cells.count; cell++)
        if (profile->cells.items[cell].amount.samples)
            downwards->flags.items[leaves[cell]] |= PATH_SAMPLED;
    climber_vector climbers = {0};
    for (uint32_t cell = 0; cell < profile->cells.count; cell++)
        if (leaves[cell] && downwards->flags.items[leaves[cell]] & PATH_SAMPLED)
            vector_push(&climbers, (struct climber){cell, leaves[cell]});
    vector_resize(&growing->paths->cell_nodes, profile->cells.count);
    while (climbers.count)
        climb(growing, downwards, &climbers, least_percent);
    vector_free(&climbers);
}

void call_paths_build(struct call_paths *paths, const struct profile *profile, enum call_direction direction,
                      bool folds, double least_percent)
{
    *paths = (struct call_paths){0};
    vector_push(&paths->nodes, (struct path_node){NO_ID, NO_ID});
    vector_push(&paths->flags, 0);
    struct growing growing = {.paths = paths, .profile = profile, .folds = folds};
    if (direction == CALLS_DOWN) {
        add_cells_downwards(&growing);
    } else if (folds) {
        CLEANUP(call_paths_free) struct call_paths downwards;
        call_paths_build(&downwards, profile, CALLS_DOWN, true, 0);
        add_folded_cells_upwards(&growing, &downwards, least_percent);
    } else {
        add_cells_upwards(&growing);
    }
    id_map_free(&growing.children);
}

void call_paths_free(struct call_paths *paths)
{
    vector_free(&paths->nodes);
    vector_free(&paths->flags);
    vector_free(&paths->cell_nodes);
}
