/* Each function between its callers and its callees, in OProfile's blocks: -c. */
#include "reporter/views/call_graph.h"
#include "profile/sums/call_tree.h"
#include "profile/sums/stack_totals.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

/* A caller and a function that it calls. */
struct arc {
    uint32_t caller, callee;
};

/* The arcs are the rows of stack_totals_sum. So is each function's total, as an arc whose caller is NO_ID. */
struct graph {
    const struct profile *profile;
    uint32_t function; /* only the arcs that start or end in it are wanted; NO_ID for all */
    VECTOR(struct arc) arcs;
    struct id_map by_ends;
};

static bool is_wanted(const struct graph *graph, uint32_t function)
{
    return graph->function == NO_ID || function == graph->function;
}

static void list_arc(struct graph *graph, uint32_t caller, uint32_t callee, id_vector *rows)
{
    const uint32_t id = id_map_intern(&graph->by_ends, id_pair(caller, callee), graph->arcs.count);
    if (id == graph->arcs.count)
        vector_push(&graph->arcs, (struct arc){caller, callee});
    vector_push(rows, id);
}

static void list_arcs(void *context, const struct cell *cell, uint32_t id, id_vector *rows)
{
    (void)cell;
    struct graph *graph = context;
    const struct profile *profile = graph->profile;
    const struct stack_node *node = &profile->nodes.items[id];
    const struct location *locations = profile->locations.items, *location = &locations[node->location];
    uint32_t caller = stack_is_cut(node->end) ? CUT_FUNCTION : NO_ID;
    if (node->parent != NO_ID)
        caller =
            location_position(profile, &locations[profile->nodes.items[node->parent].location])->function;
    for (uint32_t i = 0; i < location->position_count; i++) {
        const uint32_t callee = profile->positions.items[location->first_position + i].function;
        if (is_wanted(graph, callee))
            list_arc(graph, NO_ID, callee, rows);
        if (caller != NO_ID && (is_wanted(graph, caller) || is_wanted(graph, callee)))
            list_arc(graph, caller, callee, rows);
        caller = callee;
    }
}

static uint64_t by_function(const struct profile *profile, const struct cell *cell, void *graph)
{
    const uint32_t function = cell_position(profile, cell)->function;
    return is_wanted(graph, function) ? function : TALLY_SKIP;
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

static void add_entry(struct table *table, uint32_t function, const struct amount *total)
{
    const struct tally_row *counted = tally_find(&table->tallies[0], function);
    const struct amount *self = counted ? counted->self : table_new_amounts(table);
    struct row *row = add_function(table, &table->rows, self, function);
    row->total = total;
    if (table->layout->is_text)
        add_function(table, &row->below, self, function)->label = " [self]";
}

static void add_rows(struct table *table, uint32_t function)
{
    const size_t events = table->profile->events.count;
    struct graph graph = {.profile = table->profile, .function = function};
    amount_vector totals = {0};
    stack_totals_sum(table->profile, list_arcs, &graph, &totals);
    table_keep(table, totals.items);
    tally_cells(&table->tallies[0], table->profile, by_function, &graph);
    CLEANUP(id_map_free) struct id_map entries = {0};
    for (size_t id = 0; id < graph.arcs.count; id++) {
        if (graph.arcs.items[id].caller != NO_ID)
            continue;
        id_map_put(&entries, graph.arcs.items[id].callee, (uint32_t)table->rows.count);
        add_entry(table, graph.arcs.items[id].callee, &totals.items[id * events]);
    }
    for (size_t id = 0; id < graph.arcs.count; id++) {
        const struct arc *arc = &graph.arcs.items[id];
        const uint32_t callee = id_map_get(&entries, arc->callee), caller = id_map_get(&entries, arc->caller);
        if (callee != NO_ID && arc->caller != NO_ID)
            add_function(table, &table->rows.items[callee].above, &totals.items[id * events], arc->caller);
        if (caller != NO_ID)
            add_function(table, &table->rows.items[caller].below, &totals.items[id * events], arc->callee);
    }
    vector_free(&graph.arcs);
    id_map_free(&graph.by_ends);
}

void call_graph_build_entry(struct table *table, uint32_t function)
{
    table->nesting = NEST_CALLS;
    add_rows(table, function);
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
