/* The bounds-checked reader through which outside bytes pass. A read past the end gives zeros and sets
 * failed for good, so a caller reads a whole record and checks once. Numbers are little-endian. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at;
    size_t left;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
    return (struct cursor){bytes, size, false};
}

static inline void cursor_fail(struct cursor *cursor)
{
    cursor->failed = true;
    cursor->left = 0;
}

/* The next size bytes, in place; NULL if there are fewer. */
const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size);
/* Copies the next size bytes, or zeros: for structs and numbers in the machine's own order. */
void cursor_copy(struct cursor *cursor, void *to, size_t size);

uint8_t cursor_u8(struct cursor *cursor);
uint16_t cursor_u16(struct cursor *cursor);
uint32_t cursor_u32(struct cursor *cursor);
uint64_t cursor_u64(struct cursor *cursor);

/* Unsigned LEB128. */
static inline uint64_t cursor_varint(struct cursor *cursor)
{
    /* Most numbers take one or two bytes. Both cases share this code, so that no branch is mispredicted. */
    if (cursor->left >= 2 && (cursor->at[0] & cursor->at[1]) < 0x80) {
        const uint64_t is_long = cursor->at[0] >> 7;
        const uint64_t value = (cursor->at[0] & 0x7fU) | ((uint64_t)cursor->at[1] << 7 & (0 - is_long));
        cursor->at += 1 + is_long;
        cursor->left -= 1 + (size_t)is_long;
        return value;
    }
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && cursor->left; shift += 7) {
        const uint8_t byte = *cursor->at++;
        cursor->left--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cursor);
    return 0;
}

/* A varint that fails the cursor if it exceeds most. */
uint32_t cursor_bounded(struct cursor *cursor, uint32_t most);

/* A varint length and that many bytes, as a cursor of their own. */
struct cursor cursor_blob(struct cursor *cursor);

/* Maps 0, 1, 2, 3... back to 0, -1, 1, -2..., in two's complement. */
static inline uint64_t zigzag_decode(uint64_t code)
{
    return code >> 1 ^ (0 - (code & 1));
}
