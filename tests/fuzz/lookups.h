/* Asks a binary everything, at the addresses where the seeds have code. */
#pragma once

#include "symbols/binary/binary.h"

#define FIRST_ADDRESS 0x100
#define ADDRESS_COUNT 256
#define ADDRESS_STEP 4

/* libiberty's demanglers are not ours to fuzz. */
static const struct binary_search plain_search = {.demangling = DEMANGLE_NONE};

/* Closes the binary. What it freezes to must thaw. */
static inline void look_everything_up(struct binary *binary)
{
    uint64_t addresses[ADDRESS_COUNT];
    for (size_t i = 0; i < ADDRESS_COUNT; i++)
        addresses[i] = FIRST_ADDRESS + i * ADDRESS_STEP;
    inline_chain chain = {0};
    size_t small_count = 0;
    for (size_t i = 0; i < ADDRESS_COUNT; i++) {
        struct symbol symbol = {0};
        if (binary_symbol(binary, addresses[i], &symbol) && addresses[i] - symbol.start >= symbol.size)
            abort();
        binary_chain(binary, addresses[i], &chain);
        if (symbol.size < 1024) /* freezing visits every byte */
            addresses[small_count++] = addresses[i];
    }
    vector_free(&chain);
    CLEANUP(buffer_free) byte_buffer frozen = {0};
    binary_freeze(binary, addresses, small_count, &frozen);
    binary_close(binary);
    if (binary_thaw(&plain_search, frozen.items, frozen.count, &binary))
        abort();
    binary_close(binary);
}
