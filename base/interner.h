/* Gives each distinct string of bytes one stable copy and an id, counting from 0. All zero is empty. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"

struct interned {
    char *bytes; /* followed by a zero byte; lives as long as the interner */
    size_t size;
};

struct interner {
    VECTOR(struct interned) entries;
    struct id_map by_hash;
};

/* A struct used as a key must have no padding, or be cleared with memset first. */
uint32_t interner_add(struct interner *interner, const void *bytes, size_t size);
/* The id of these bytes, or NO_ID if they were never added. */
uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size);

uint32_t interner_add_text(struct interner *interner, const char *text);
/* The stable copy of a string. NULL stays NULL. */
const char *interner_keep(struct interner *interner, const char *text);

void interner_free(struct interner *interner);

uint64_t interner_hash(const void *bytes, size_t size);
