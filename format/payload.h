/* Gathers a block's sections and compresses them. All zero is empty. */
#pragma once

#include "format/layout.h"

/* A column of varints. Its last value stands for all the rows after it, so a constant one costs a byte. */
struct column {
    byte_buffer bytes;
    uint64_t last;
    size_t needed_bytes;
};

struct payload {
    byte_buffer raw;
    VECTOR(size_t) breaks; /* where the statistics of the bytes change */
};

static inline void column_add(struct column *column, uint64_t value)
{
    const bool repeats = column->needed_bytes && value == column->last;
    buffer_varint(&column->bytes, value);
    column->last = value;
    if (!repeats)
        column->needed_bytes = column->bytes.count;
}

/* Both functions skip an empty section, and clear the buffers that they are given. */
void payload_add_records(struct payload *payload, enum section section, byte_buffer *records);
void payload_add_columns(struct payload *payload, enum section section, size_t rows, struct column *columns,
                         size_t count);

/* The most that a block of this many bytes of records and columns can take, with its header and status. */
size_t payload_bound(size_t content_bytes);

/* Appends the payload, compressed, and empties it. */
void payload_compress(struct payload *payload, byte_buffer *out);

void payload_free(struct payload *payload);
