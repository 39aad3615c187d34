/* A binary's answers without its files, for archives. Names are kept mangled, so that they can be shown in
 * any style later. docs/format.md gives the bytes. */
#pragma once

#include "base/buffer.h"
#include "symbols/range_index.h"
#include "symbols/symbol_table.h"

#define FROZEN_VERSION 1
#define FROZEN_HAS_DEBUG_INFO 1
/* Of texts, symbols, levels, runs and pieces of code, each. */
#define FROZEN_MAX_ITEMS (1U << 24)
#define FROZEN_MAX_DEPTH 1024

struct frozen_level {
    struct inline_level level;
    uint32_t outer; /* NO_ID for the outermost */
    uint32_t depth; /* from 1 */
};

/* All zero is empty. */
struct frozen {
    uint16_t machine;
    bool has_debug_info;
    struct identity identity;
    text_vector texts;
    symbol_vector symbols;
    VECTOR(struct frozen_level) levels;
    struct range_index runs; /* the ids index levels */
    byte_buffer code;
    struct range_index unnamed_functions;
    struct range_index pieces; /* the ids are offsets in code */
};

/* Copies what it needs. Deinitialise frozen after an error too. */
MUST_CHECK struct error *frozen_read(struct frozen *frozen, const void *bytes, size_t size,
                                     struct problems *problems);
void frozen_deinit(struct frozen *frozen);

/* Fills an empty chain; leaves it so where nothing was frozen. */
void frozen_chain(const struct frozen *frozen, uint64_t address, inline_chain *chain);
const uint8_t *frozen_code(const struct frozen *frozen, uint64_t address, uint64_t size);
