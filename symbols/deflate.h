/* Decodes raw DEFLATE (RFC 1951) a piece at a time. libdeflate takes only whole streams, which may not fit in
 * memory, and zlib runs at half this speed. A copy of the decoder, with its position in the input and the
 * last 32 KiB of output, is a point from which to go on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DEFLATE_WINDOW_BYTES ((size_t)32768)
/* The longest header of a block is less than this. */
#define DEFLATE_INPUT_SLACK_BYTES ((size_t)1024)
/* The longest match, with what is written beyond it, is less than this. */
#define DEFLATE_OUTPUT_SLACK_BYTES ((size_t)320)

/* A table is indexed by the next few bits. Longer codes lead on to a second table that covers the rest of the
 * longest code. A code is complete, so each second table is shared by two symbols at least. */
#define DEFLATE_LONGEST_CODE 15
#define DEFLATE_LENGTH_SYMBOLS 288
#define DEFLATE_LENGTH_TABLE_BITS 11
#define DEFLATE_DISTANCE_SYMBOLS 32
#define DEFLATE_DISTANCE_TABLE_BITS 9
#define DEFLATE_TABLE_SIZE(bits, symbols) ((1 << (bits)) + ((symbols) / 2 << (DEFLATE_LONGEST_CODE - (bits))))

enum deflate_state {
    DEFLATE_AT_HEADER,
    DEFLATE_IN_STORED_BLOCK,
    DEFLATE_IN_CODED_BLOCK,
    DEFLATE_AT_END,
};

/* All zero is the start of a stream. */
struct deflate {
    enum deflate_state state;
    bool is_last_block;
    size_t stored_left;
    uint32_t lengths[DEFLATE_TABLE_SIZE(DEFLATE_LENGTH_TABLE_BITS, DEFLATE_LENGTH_SYMBOLS)];
    uint32_t distances[DEFLATE_TABLE_SIZE(DEFLATE_DISTANCE_TABLE_BITS, DEFLATE_DISTANCE_SYMBOLS)];
};

/* Each buffer must have its slack after its limit. */
struct deflate_buffers {
    const uint8_t *input;
    size_t input_bit, input_limit;
    uint8_t *output; /* starts with the window, or with the stream */
    size_t output_at, output_limit;
};

/* Decodes until the stream ends or either position has reached its limit. It may go on into the slack. False
 * if the data is malformed. */
bool deflate_decode(struct deflate *decoder, struct deflate_buffers *buffers);
