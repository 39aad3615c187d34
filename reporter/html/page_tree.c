#include "reporter/html/page_tree.h"

#include "profile/sums/tally.h"

#include <math.h>

/* The samples under a remainder that ended in one function. */
struct merged_leaf {
    uint32_t function, next; /* the next is under the same remainder, or NO_ID */
    uint32_t rank;
};

struct builder {
    struct page_tree *kept;
    const struct profile *profile;
    const struct call_tree *tree;
    uint32_t *hosts; /* for each node of the tree: itself if it is kept, or else its nearest kept caller */
    uint32_t *first_leaves; /* for each kept node: the first leaf under its remainder, or NO_ID */
    uint32_t *ranks;        /* for each kept node: its place in the page tree */
    VECTOR(struct merged_leaf) leaves;
    struct id_map leaf_ids; /* by host and function */
};

/* Its largest share of any event. */
static double width_of(const struct profile *profile, const struct amount *amounts)
{
    double width = 0;
    for (size_t event = 0; event < profile->events.count; event++)
        width = fmax(width, amount_percent(&amounts[event], &profile->events.items[event].total));
    return width;
}

static int widest_first(const void *left, const void *right)
{
    return ORDER(*(const double *)right, *(const double *)left);
}

/* The width that at most that many exceed. It is negative if all fit. */
static double cut_off(const double *widths, size_t count, size_t most)
{
    if (count <= most)
        return -1;
    AUTO_FREE double *sorted = memory_copy(widths, count * sizeof *widths);
    qsort(sorted, count, sizeof *sorted, widest_first);
    return sorted[most];
}

static void choose_functions(struct page_tree *kept, const struct profile *profile, size_t most)
{
    CLEANUP(tally_free) struct tally tally = {0};
    tally_stacks(&tally, profile, tally_by_function, NULL);
    AUTO_FREE double *widths = memory_new(tally.rows.count + 1, sizeof *widths);
    for (size_t row = 0; row < tally.rows.count; row++)
        widths[row] = width_of(profile, tally.rows.items[row].total);
    const double least = cut_off(widths, tally.rows.count, most);
    for (size_t row = 0; row < tally.rows.count; row++)
        kept->keeps_function[tally.rows.items[row].key] = widths[row] > least;
}

static uint32_t page_function(const struct page_tree *kept, uint32_t function)
{
    const enum page_function stand_in = function == NO_ID          ? PAGE_ROOT
                                        : function == CUT_FUNCTION ? PAGE_CUT
                                                                   : PAGE_OTHER_FUNCTIONS;
    return page_tree_keeps(kept, function) ? function : (uint32_t)kept->function_count + stand_in;
}

static void choose_nodes(struct builder *builder, size_t most)
{
    const struct call_tree *tree = builder->tree;
    AUTO_FREE double *widths = memory_new(tree->nodes.count, sizeof *widths);
    for (size_t id = 0; id < tree->nodes.count; id++)
        widths[id] = width_of(builder->profile, tree->nodes.items[id].total);
    const double least = cut_off(widths, tree->nodes.count, most);
    builder->first_leaves[0] = NO_ID;
    for (uint32_t id = 1; id < tree->nodes.count; id++) {
        const struct call_node *node = &tree->nodes.items[id];
        const bool is_kept =
            builder->hosts[node->parent] == node->parent && widths[id] > least &&
            (node->function == CUT_FUNCTION || page_tree_keeps(builder->kept, node->function));
        builder->hosts[id] = is_kept ? id : builder->hosts[node->parent];
        builder->first_leaves[id] = NO_ID;
    }
}

static uint32_t find_leaf(struct builder *builder, uint32_t node)
{
    const uint32_t host = builder->hosts[node];
    const uint32_t function = page_function(builder->kept, builder->tree->nodes.items[node].function);
    const uint32_t id = id_map_intern(&builder->leaf_ids, id_pair(host, function), builder->leaves.count);
    if (id == builder->leaves.count) {
        vector_push(&builder->leaves, (struct merged_leaf){function, .next = builder->first_leaves[host]});
        builder->first_leaves[host] = id;
    }
    return id;
}

static uint32_t add_node(struct page_tree *kept, uint32_t depth, uint32_t function, bool inlined)
{
    vector_push(&kept->depths, depth);
    vector_push(&kept->frames, function * 2 + inlined);
    return (uint32_t)kept->depths.count - 1;
}

static void add_nodes(struct builder *builder)
{
    struct page_tree *kept = builder->kept;
    for (uint32_t id = 0; id != NO_ID; id = call_tree_next(builder->tree, id, builder->hosts[id] == id)) {
        const struct call_node *node = &builder->tree->nodes.items[id];
        if (builder->hosts[id] != id)
            continue;
        builder->ranks[id] = add_node(kept, node->depth, page_function(kept, node->function), node->inlined);
        if (builder->first_leaves[id] != NO_ID)
            add_node(kept, node->depth + 1, (uint32_t)kept->function_count + PAGE_REMAINDER, false);
        for (uint32_t at = builder->first_leaves[id]; at != NO_ID; at = builder->leaves.items[at].next)
            builder->leaves.items[at].rank =
                add_node(kept, node->depth + 2, builder->leaves.items[at].function, false);
    }
}

void page_tree_build(struct page_tree *kept, const struct profile *profile, const struct call_tree *tree,
                     struct page_detail detail)
{
    *kept = (struct page_tree){.function_count = profile->functions.count,
                               .keeps_function = memory_new(profile->functions.count + 1, sizeof(bool))};
    AUTO_FREE uint32_t *hosts = memory_new(tree->nodes.count, sizeof *hosts);
    AUTO_FREE uint32_t *first_leaves = memory_new(tree->nodes.count, sizeof *first_leaves);
    AUTO_FREE uint32_t *ranks = memory_new(tree->nodes.count, sizeof *ranks);
    struct builder builder = {kept, profile, tree, hosts, first_leaves, .ranks = ranks};
    vector_reserve(&builder.leaves, tree->cell_nodes.count);
    choose_functions(kept, profile, detail.most_functions);
    choose_nodes(&builder, detail.most_nodes);
    vector_each(node, &tree->cell_nodes)
        if (hosts[*node] != *node)
            find_leaf(&builder, *node);
    add_nodes(&builder);
    vector_each(node, &tree->cell_nodes)
        vector_push(&kept->cell_nodes, hosts[*node] == *node
                                           ? ranks[*node]
                                           : builder.leaves.items[find_leaf(&builder, *node)].rank);
    kept->is_thinned = builder.leaves.count;
    vector_free(&builder.leaves);
    id_map_free(&builder.leaf_ids);
}

void page_tree_free(struct page_tree *kept)
{
    vector_free(&kept->depths);
    vector_free(&kept->frames);
    vector_free(&kept->cell_nodes);
    memory_release(&kept->keeps_function);
}
