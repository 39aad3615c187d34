/* Binary search in a vector that is sorted by a uint64_t member. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The index of the first item whose member is above key; the count if there is none. */
#define sorted_first_above(vector, member, key)                                                              \
    sorted_search((vector)->items, (vector)->count, sizeof *(vector)->items,                                 \
                  offsetof(__typeof__(*(vector)->items), member), key)

static inline size_t sorted_search(const void *items, size_t count, size_t item_size, size_t offset,
                                   uint64_t key)
{
    /* The loop has no branch on the values, since a CPU cannot predict them. */
    size_t low = 0;
    for (size_t left = count; left; left /= 2) {
        uint64_t value;
        memcpy(&value, (const char *)items + (low + left / 2) * item_size + offset, sizeof value);
        low += (left - left / 2) & (0 - (size_t)(value <= key));
    }
    return low;
}
