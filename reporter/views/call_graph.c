/* Each function between its callers and its callees, in OProfile's blocks: -c. */
#include "reporter/views/call_graph.h"
#include "profile/sums/call_tree.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

struct arc {
    uint32_t caller, callee;
    const struct cell *last_counted; /* so that recursion counts once */
    struct amount *amounts;
};

struct graph {
    VECTOR(struct arc) arcs;
    struct id_map by_ends;
};

static void count_arc(struct table *table, struct graph *graph, uint32_t caller, uint32_t callee,
                      const struct cell *cell)
{
    const uint32_t id = id_map_intern(&graph->by_ends, id_pair(caller, callee), graph->arcs.count);
    if (id == graph->arcs.count)
        vector_push(&graph->arcs, (struct arc){caller, callee, NULL, table_new_amounts(table)});
    struct arc *arc = &graph->arcs.items[id];
    if (arc->last_counted != cell)
        amount_add(&arc->amounts[cell_context(table->profile, cell)->event], &cell->amount);
    arc->last_counted = cell;
}

/* With a function other than NO_ID, counts only the arcs that start or end in it. */
static void count_arcs(struct table *table, struct graph *graph, uint32_t function)
{
    const struct profile *profile = table->profile;
    CLEANUP(id_vector_free) id_vector stack = {0};
    vector_each(cell, &profile->cells) {
        profile_stack(profile, cell->node, &stack);
        uint32_t caller = stack_is_cut(profile->nodes.items[cell->node].end) ? CUT_FUNCTION : NO_ID;
        vector_each(position, &stack) {
            const uint32_t callee = profile->positions.items[*position].function;
            if (caller != NO_ID && (function == NO_ID || caller == function || callee == function))
                count_arc(table, graph, caller, callee, cell);
            caller = callee;
        }
    }
}

static struct row *add_function(struct table *table, row_vector *rows, const struct amount *amounts,
                                uint32_t function)
{
    struct row *row = table_add_row(rows, amounts, NULL);
    if (function == CUT_FUNCTION)
        row->symbol = CUT_NAME;
    else
        table_describe_function(table, table->profile, row, function);
    return row;
}

/* Hottest first, each as a share of them all. */
static void arrange_neighbours(struct table *table, row_vector *rows)
{
    struct amount *sum = table_new_amounts(table);
    vector_each(row, rows) {
        table_add_amounts(table, sum, row->self);
        row->base = sum;
    }
    table_sort(table, rows);
}

static void add_entries(struct table *table, uint32_t function, struct id_map *entries)
{
    tally_stacks(&table->tallies[0], table->profile, tally_by_function, NULL);
    vector_each(counted, &table->tallies[0].rows) {
        if (function != NO_ID && counted->key != function)
            continue;
        id_map_put(entries, counted->key, (uint32_t)table->rows.count);
        struct row *row = add_function(table, &table->rows, counted->self, (uint32_t)counted->key);
        row->total = counted->total;
        if (table->layout->is_text)
            add_function(table, &row->below, counted->self, (uint32_t)counted->key)->label = " [self]";
    }
}

void call_graph_build_entry(struct table *table, uint32_t function)
{
    table->nesting = NEST_CALLS;
    CLEANUP(id_map_free) struct id_map entries = {0};
    add_entries(table, function, &entries);
    struct graph graph = {0};
    count_arcs(table, &graph, function);
    vector_each(arc, &graph.arcs) {
        const uint32_t callee = id_map_get(&entries, arc->callee), caller = id_map_get(&entries, arc->caller);
        if (callee != NO_ID)
            add_function(table, &table->rows.items[callee].above, arc->amounts, arc->caller);
        if (caller != NO_ID)
            add_function(table, &table->rows.items[caller].below, arc->amounts, arc->callee);
    }
    vector_free(&graph.arcs);
    id_map_free(&graph.by_ends);

    table_arrange(table);
    vector_each(row, &table->rows) {
        arrange_neighbours(table, &row->above);
        arrange_neighbours(table, &row->below);
        if (table->layout->is_text)
            table_reverse(&row->above);
    }
    columns_add_vma(table, table->layout->show_address);
    columns_add_amounts(table, TOTAL_IN_DATA);
    if (table->layout->debug_info)
        columns_add_line(table, true);
    columns_add_image(table, columns_need_image(table) ? "image name" : NULL);
    columns_add_symbol(table);
    columns_add_address(table);
}

static void build(struct table *table)
{
    call_graph_build_entry(table, NO_ID);
}

const struct view call_graph_view = {"-c", build, KEEP_STACKS, NAME_FUNCTIONS, true};
