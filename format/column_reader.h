/* Reads the columns of varints that payload.h writes. */
#pragma once

#include "base/cursor.h"

/* Rows are best read this many at a time: the values of all columns then stay in the first-level cache. */
#define COLUMN_BATCH_ROWS 256

struct column_reader {
    struct cursor bytes;
    uint64_t last;
    bool is_constant; /* its batch holds nothing but the last value, which stands for all further rows */
};

/* Takes the next columns of a section, and fails the cursor if one is bad. */
void columns_take(struct cursor *in, struct column_reader *columns, size_t count);

/* The same for a section's first columns. Returns the number of rows, which is 0 if the section is bad. */
size_t columns_open(struct cursor *in, struct column_reader *columns, size_t count, size_t most_rows);

typedef uint64_t column_batch[COLUMN_BATCH_ROWS];

/* Fills a batch for each column from the rows that are left, and returns how many rows that took. Each call
 * must get the same batches, unchanged. */
size_t columns_read(struct column_reader *columns, size_t count, size_t rows_left, column_batch *batches);

/* After the last row: whether every column was whole, and has been used up. */
bool columns_are_sound(const struct cursor *in, const struct column_reader *columns, size_t count);
