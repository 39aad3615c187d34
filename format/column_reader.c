#include "format/column_reader.h"

#include <endian.h>
#include <string.h>

#define WINDOW_BYTES 64

void columns_take(struct cursor *in, struct column_reader *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        columns[i] = (struct column_reader){.bytes = cursor_blob(in)};
        /* A column must end on the last byte of a varint. Reading it then cannot run past its end. */
        if (!columns[i].bytes.left || columns[i].bytes.at[columns[i].bytes.left - 1] >= 0x80)
            cursor_fail(in);
    }
}

size_t columns_open(struct cursor *in, struct column_reader *columns, size_t count, size_t most_rows)
{
    const uint64_t rows = cursor_varint(in);
    columns_take(in, columns, count);
    if (rows > most_rows || rows > columns[0].bytes.left)
        cursor_fail(in);
    return in->failed ? 0 : (size_t)rows;
}

/* A bit for each byte of the window that ends a varint. The multiplication gathers the top bits of eight
 * bytes. */
static uint64_t find_ends(const uint8_t *window)
{
    uint64_t ends = 0;
    for (size_t at = 0; at < WINDOW_BYTES; at += 8) {
        uint64_t word;
        memcpy(&word, window + at, sizeof word);
        ends |= (~le64toh(word) & 0x8080808080808080U) * 0x0002040810204081U >> 56 << at;
    }
    return ends;
}

/* Reads the varints that end in the next window, up to the first of more than four bytes, and returns how
 * many. With their ends found first, no varint waits for the one before it, or costs a branch on its length.
 */
static size_t read_window(struct cursor *bytes, uint64_t *values, size_t most)
{
    static const uint32_t masks[] = {0x7f, 0x7f7f, 0x7f7f7f, 0x7f7f7f7f};
    const uint8_t *window = bytes->at;
    size_t count = 0, start = 0;
    for (uint64_t ends = find_ends(window); ends && count < most; ends &= ends - 1) {
        const size_t end = (size_t)__builtin_ctzll(ends);
        if (end - start >= sizeof(uint32_t))
            break;
        uint32_t word;
        memcpy(&word, window + start, sizeof word);
        word = le32toh(word) & masks[end - start];
        word -= (word & 0x7f007f00) >> 1;
        values[count++] = (word & 0x3fff) | word >> 16 << 14;
        start = end + 1;
    }
    bytes->at += start;
    bytes->left -= start;
    return count;
}

static void read_column(struct column_reader *column, uint64_t *values, size_t rows)
{
    if (column->is_constant)
        return;
    column->is_constant = !column->bytes.left;
    size_t row = 0;
    while (row < rows && column->bytes.left) {
        const size_t read = column->bytes.left >= WINDOW_BYTES + sizeof(uint32_t)
                                ? read_window(&column->bytes, values + row, rows - row)
                                : 0;
        row += read;
        if (!read)
            values[row++] = cursor_varint(&column->bytes);
        column->last = values[row - 1];
    }
    for (const uint64_t last = column->last; row < rows; row++)
        values[row] = last;
}

size_t columns_read(struct column_reader *columns, size_t count, size_t rows_left, column_batch *batches)
{
    const size_t rows = rows_left < COLUMN_BATCH_ROWS ? rows_left : COLUMN_BATCH_ROWS;
    for (size_t i = 0; i < count; i++)
        read_column(&columns[i], batches[i], rows);
    return rows;
}

bool columns_are_sound(const struct cursor *in, const struct column_reader *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i].bytes.failed || columns[i].bytes.left)
            return false;
    return !in->failed;
}
