/* The call tree, from the outermost callers down or from the sampled functions up: --tree. */
#include "base/text.h"
#include "profile/sums/call_tree.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

/* A real program's whole tree has tens of thousands of tiny branches. Text leaves out those under this share
 * unless -t is given. */
#define USUAL_THRESHOLD 0.5

static const struct amount *copy_amounts(struct table *table, const struct amount *amounts)
{
    return table_keep(table, memory_copy(amounts, table->profile->events.count * sizeof *amounts));
}

static void add_node(struct table *table, const struct call_node *node, enum call_direction direction)
{
    const struct amount *total = copy_amounts(table, node->total);
    /* In the tree of callers, all samples were taken in the top row's function, so the callers have none of
     * their own. */
    const struct amount *self = direction == CALLS_DOWN ? copy_amounts(table, node->self)
                                : node->depth == 1      ? total
                                                        : table_new_amounts(table);
    struct row *row = table_add_row(&table->rows, self, total);
    if (node->function != CUT_FUNCTION)
        table_describe_function(table, table->profile, row, node->function);
    else
        row->symbol = CUT_NAME;
    /* Unnamed frames in a row are folded too, but may well be different functions. */
    if (node->recursive)
        row->label = table->profile->functions.items[node->function].unknown ? " [repeated]" : " [recursive]";
    row->inlined = node->inlined;
    row->depth = node->depth;
}

static void build(struct table *table, enum call_direction direction)
{
    const struct layout *layout = table->layout;
    const bool usual = layout->threshold < 0 && layout->is_text;
    CLEANUP(call_tree_free) struct call_tree tree = {0};
    const double threshold = usual ? USUAL_THRESHOLD : layout->threshold;
    call_tree_build_hot(&tree, table->profile, direction, layout->folds_trees, threshold);
    size_t pruned = 0;
    uint32_t id = tree.nodes.items[0].first_child;
    while (id != NO_ID && (!layout->limit || table->rows.count < layout->limit)) {
        const struct call_node *node = &tree.nodes.items[id];
        const bool shown = amounts_reach(table->profile, node->total, threshold);
        if (shown)
            add_node(table, node, direction);
        pruned += !shown;
        id = call_tree_next(&tree, id, shown);
    }
    if (usual && pruned)
        vector_push(&table->notices, text_format("%zu branch%s under %g%% left out: -t 0 shows all", pruned,
                                                 pruned == 1 ? "" : "es", USUAL_THRESHOLD));
    if (layout->sort_keys.count || layout->reverse)
        vector_push(&table->notices,
                    text_copy("--tree is always hottest first: -s and -r order the other views"));

    COLUMN_ADD(table, .key = "depth", FIELD(column_id, depth));
    columns_add_vma(table, layout->show_address);
    columns_add_amounts(table, TOTAL_FIRST);
    if (layout->debug_info)
        columns_add_line(table, true);
    columns_add_image(table, columns_need_image(table) ? "image name" : NULL);
    columns_add_symbol(table);
    columns_add_address(table);
}

static void build_callees(struct table *table)
{
    build(table, CALLS_DOWN);
}

static void build_callers(struct table *table)
{
    build(table, CALLS_UP);
}

const struct view callees_view = {"--tree", build_callees, KEEP_STACKS, NAME_FUNCTIONS, true};
const struct view callers_view = {"--tree=callers", build_callers, KEEP_STACKS, NAME_FUNCTIONS, true};
