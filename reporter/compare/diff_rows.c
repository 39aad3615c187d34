#include "reporter/compare/diff_rows.h"

#include "base/text.h"
#include "profile/compare/calls.h"
#include "profile/load/source_files.h"
#include "reporter/compare/diff_columns.h"

#include <math.h>

/* Unless -t is given, a tree in text leaves out branches that are below this share on both sides. */
#define USUAL_TREE_PERCENT 0.5
/* It also leaves out the callees of a branch in which nothing changed, unless the branch has this share. */
#define TRUNK_PERCENT 50
/* A row with too few samples to judge is worth showing only from this share on. */
#define STRAY_PERCENT 3

/* In OProfile's form the threshold is on the change of share. */
static bool reaches(const struct table *table, const struct change *changes, double percent)
{
    for (size_t event = 0; event < table->profile->events.count; event++) {
        const struct change *change = &changes[event];
        const double size = table->layout->share_changes ? fabs(diff_share_growth(table, change, event))
                                                         : fmax(diff_share(table, change, event, SIDE_OLD),
                                                                diff_share(table, change, event, SIDE_NEW));
        if ((change->amounts[SIDE_OLD].samples || change->amounts[SIDE_NEW].samples) && size >= percent)
            return true;
    }
    return false;
}

static bool leaves_out_by_default(const struct layout *layout)
{
    return layout->is_text && !layout->share_changes && layout->threshold < 0;
}

/* Stray samples would fill the page with changes of 100% that mean nothing. */
static bool is_stray(const struct table *table, const struct change *changes)
{
    if (!leaves_out_by_default(table->layout) || profile_is_exact(table->profile))
        return false;
    /* Many runs, or the callers of every stray sample, would lift hundreds of rows over a fixed count. */
    const bool goes_by_share = table->comparison->noise == NOISE_PAIRS ||
                               table->comparison->cost == COST_TOTAL || profile_is_modelled(table->profile);
    const bool is_small = goes_by_share && !reaches(table, changes, STRAY_PERCENT);
    for (size_t event = 0; event < table->profile->events.count; event++)
        if (change_can_tell(&changes[event]) && !(is_small && changes[event].lacks_samples))
            return false;
    return true;
}

static void describe(struct table *table, struct row *row, const struct comparison_row *compared)
{
    const enum comparison_side side = comparison_shown_side(compared);
    struct profile *profile = table->comparison->profiles[side];
    const struct position *position = &compared->positions[side];
    table_describe_function(table, profile, row, position->function);
    table_describe_line(profile, row, position->file, position->line);
    row->symbol = compared->symbol;
    if (table->comparison->unit == COMPARE_LINES && row->file && profile_source(profile, position->file) &&
        !profile->files.items[position->file].edited)
        table_read_source(profile, row);
}

/* Adds a row with the names of the comparison's row of that id, or of CUT_FUNCTION, and a copy of the
 * changes. */
static struct row *add_row(struct table *table, row_vector *rows, uint32_t id, const struct change *changes)
{
    const size_t event_count = table->profile->events.count;
    struct amount *shown = table_new_amounts(table);
    for (size_t event = 0; event < event_count; event++)
        shown[event] = changes[event].amounts[diff_is_gone(&changes[event]) ? SIDE_OLD : SIDE_NEW];
    struct row *row = table_add_row(rows, shown, NULL);
    struct comparison_row *compared = table_keep(table, memory_new(1, sizeof *compared));
    if (id == CUT_FUNCTION) {
        row->symbol = CUT_NAME;
    } else {
        *compared = table->comparison->rows.items[id];
        describe(table, row, compared);
    }
    compared->changes = table_keep(table, memory_copy(changes, event_count * sizeof *changes));
    row->compared = compared;
    return row;
}

/* For each row of the comparison, row_ids gets its index in the table before sorting, or NO_ID. */
static void add_compared_rows(struct table *table, id_vector *row_ids)
{
    size_t strays = 0;
    for (uint32_t id = 0; id < table->comparison->rows.count; id++) {
        const struct change *changes = table->comparison->rows.items[id].changes;
        const bool is_wanted = reaches(table, changes, table->layout->threshold);
        const bool is_shown = is_wanted && !is_stray(table, changes);
        strays += is_wanted && !is_shown;
        vector_push(row_ids, is_shown ? (uint32_t)table->rows.count : NO_ID);
        if (is_shown)
            add_row(table, &table->rows, id, changes);
    }
    if (strays)
        vector_push(&table->notices,
                    text_format("%zu row%s with too few samples to judge left out: -t 0 shows all", strays,
                                text_plural(strays)));
}

static void arrange(struct table *table)
{
    const struct layout *layout = table->layout;
    if (layout->sort_keys.count || layout->share_changes)
        table_sort(table, &table->rows);
    else if (layout->reverse)
        table_reverse(&table->rows);
    if (layout->limit && layout->limit < table->rows.count)
        table_truncate(&table->rows, (size_t)layout->limit);
}

void diff_rows_add_flat(struct table *table)
{
    CLEANUP(id_vector_free) id_vector row_ids = {0};
    add_compared_rows(table, &row_ids);
    arrange(table);
}

/* NULL if the function has no entry. */
static struct row *entry_of(const struct table *table, const id_vector *row_ids, uint32_t function)
{
    const bool is_shown = function < row_ids->count && row_ids->items[function] != NO_ID;
    return is_shown ? &table->rows.items[row_ids->items[function]] : NULL;
}

void diff_rows_add_calls(struct table *table)
{
    table->nesting = NEST_CALLS;
    CLEANUP(id_vector_free) id_vector row_ids = {0};
    add_compared_rows(table, &row_ids);
    CLEANUP(compared_calls_free) struct compared_calls calls;
    compared_calls_build(&calls, table->comparison);
    vector_each(call, &calls.calls) {
        struct row *caller = entry_of(table, &row_ids, call->caller);
        struct row *callee = entry_of(table, &row_ids, call->callee);
        if (is_stray(table, call->changes))
            continue;
        if (callee)
            add_row(table, &callee->above, call->caller, call->changes);
        if (caller && call->callee != NO_ID)
            add_row(table, &caller->below, call->callee, call->changes);
        else if (caller && table->layout->is_text)
            add_row(table, &caller->below, call->caller, call->changes)->label = " [self]";
    }
    arrange(table);
    /* In text, the caller that matters most stands next to its function. */
    vector_each(row, &table->rows)
        if (table->layout->is_text)
            table_reverse(&row->above);
}

/* For each node, whether it or anything beneath it has a verdict other than same. For the caller to free. */
static bool *find_changed_branches(const struct table *table, const struct compared_tree *tree)
{
    bool *has_change = memory_new(tree->nodes.count, sizeof *has_change);
    for (size_t id = tree->nodes.count; id-- > 1;) {
        const struct compared_node *node = &tree->nodes.items[id];
        for (size_t event = 0; event < table->profile->events.count; event++)
            has_change[id] |= node->changes[event].verdict >= VERDICT_UNSURE;
        has_change[node->parent] |= has_change[id];
    }
    return has_change;
}

static void add_node(struct table *table, const struct compared_node *node)
{
    struct row *row = add_row(table, &table->rows, node->row, node->changes);
    row->depth = node->depth;
    if (node->recursive)
        row->label = strcmp(row->symbol, UNKNOWN_NAME) == 0 ? " [repeated]" : " [recursive]";
}

void diff_rows_add_tree(struct table *table, enum call_direction direction)
{
    const struct layout *layout = table->layout;
    const bool prunes = leaves_out_by_default(layout);
    CLEANUP(compared_tree_free) struct compared_tree tree;
    compared_tree_build(&tree, table->comparison, direction, layout->folds_trees);
    AUTO_FREE bool *has_change = find_changed_branches(table, &tree);
    bool has_pruned = false;
    for (uint32_t id = tree.nodes.items[0].first_child;
         id != NO_ID && (!layout->limit || table->rows.count < layout->limit);) {
        const struct compared_node *node = &tree.nodes.items[id];
        const bool is_shown = prunes ? has_change[id] || (reaches(table, node->changes, USUAL_TREE_PERCENT) &&
                                                          !is_stray(table, node->changes))
                                     : reaches(table, node->changes, layout->threshold);
        const bool is_open =
            is_shown && (!prunes || has_change[id] || reaches(table, node->changes, TRUNK_PERCENT));
        if (is_shown)
            add_node(table, node);
        has_pruned |= !is_shown || (!is_open && node->first_child != NO_ID);
        id = compared_tree_next(&tree, id, is_open);
    }
    if (prunes && has_pruned)
        vector_push(&table->notices, text_copy("small branches, and the inside of unchanged ones, are left "
                                               "out: -t 0 shows all"));
    if (layout->sort_keys.count || layout->reverse)
        vector_push(&table->notices,
                    text_copy("--tree always has the largest change first: -s and -r order the other views"));
}
