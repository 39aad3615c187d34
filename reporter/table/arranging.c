/* Which rows a table shows, and in which order: --sort, --reverse-sort, --threshold and --limit. */
#include "reporter/table/table.h"

const char *const sort_key_names[SORT_KEY_COUNT + 1] = {"sample", "total", "image", "app-name",
                                                        "symbol", "debug", "vma"};

static int order_texts(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) : ORDER(!left, !right);
}

static int order_amounts(const struct table *table, const struct amount *left, const struct amount *right)
{
    return left && right ? amounts_order(table->profile, left, right) : 0;
}

static int order_by(const struct table *table, enum sort_key key, const struct row *left,
                    const struct row *right)
{
    switch (key) {
    case SORT_SAMPLE:
        return order_amounts(table, left->self, right->self);
    case SORT_TOTAL:
        return order_amounts(table, left->total, right->total);
    case SORT_IMAGE:
        return order_texts(left->image, right->image);
    case SORT_APPLICATION:
        return order_texts(left->application, right->application);
    case SORT_SYMBOL:
        return left->name ? order_texts(left->name, right->name)
                          : order_texts(table_shown_symbol(left), table_shown_symbol(right));
    case SORT_DEBUG:
        return order_texts(left->file, right->file) ?: ORDER(left->line, right->line);
    default:
        return ORDER(left->address, right->address);
    }
}

static int order_rows(const void *left_row, const void *right_row, void *context)
{
    const struct table *table = context;
    const struct row *left = table->layout->reverse ? right_row : left_row;
    const struct row *right = table->layout->reverse ? left_row : right_row;
    int order = 0;
    vector_each(key, &table->layout->sort_keys)
        order = order ?: order_by(table, *key, left, right);
    for (enum sort_key key = 0; key < SORT_KEY_COUNT && !order; key++)
        order = order_by(table, key, left, right);
    return order ?: ORDER(left->sequence, right->sequence);
}

void table_sort(const struct table *table, row_vector *rows)
{
    vector_sort_with(rows, order_rows, table);
}

static void swap_rows(struct row *left, struct row *right)
{
    const struct row kept = *left;
    *left = *right;
    *right = kept;
}

void table_reverse(row_vector *rows)
{
    for (size_t i = 0; i < rows->count / 2; i++)
        swap_rows(&rows->items[i], &rows->items[rows->count - 1 - i]);
}

void table_accumulate(struct table *table, row_vector *rows)
{
    if (!table->layout->accumulated)
        return;
    vector_each(row, rows) {
        struct amount *running = table_new_amounts(table);
        if (row > rows->items)
            table_add_amounts(table, running, row[-1].running);
        table_add_amounts(table, running, row->self);
        row->running = running;
    }
}

/* The threshold applies to a row's total if the rows are sorted by that, and otherwise to its own samples. */
static bool reaches_threshold(const struct table *table, const struct row *row)
{
    const struct layout *layout = table->layout;
    const bool by_total = row->total && layout->sort_keys.count && layout->sort_keys.items[0] == SORT_TOTAL;
    return amounts_reach(table->profile, by_total ? row->total : row->self, layout->threshold);
}

void table_select(struct table *table)
{
    const uint64_t limit = table->layout->limit ?: UINT64_MAX;
    size_t kept = 0;
    vector_each(row, &table->rows)
        if (kept < limit && reaches_threshold(table, row))
            swap_rows(&table->rows.items[kept++], row);
    table_truncate(&table->rows, kept);
}

void table_arrange(struct table *table)
{
    table_sort(table, &table->rows);
    table_accumulate(table, &table->rows);
    table_select(table);
}
