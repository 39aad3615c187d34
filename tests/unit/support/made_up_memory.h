/* The memory of a made-up process with CPython in it, for the reader's tests and its fuzz target. */
#pragma once

#include "recorder/interpreters/cpython.h"
#include "recorder/interpreters/cpython_layout.h"

#define MADE_UP_BASE UINT64_C(0x10000) /* where the memory starts, with _PyRuntime */
#define MADE_UP_CODE_TYPE UINT64_C(0xc0de)
#define MADE_UP_TID 7

struct made_up_memory {
    struct remote remote;
    uint8_t *bytes;
    size_t size;
    size_t read_count;
};

static inline bool made_up_copy(const struct remote *remote, const struct remote_span *spans, size_t count)
{
    struct made_up_memory *memory = (struct made_up_memory *)remote;
    memory->read_count++;
    for (const struct remote_span *span = spans; span < spans + count; span++) {
        const uint64_t offset = span->address - MADE_UP_BASE;
        if (offset > memory->size || span->size > memory->size - offset)
            return false;
        memcpy(span->to, memory->bytes + offset, span->size);
    }
    return true;
}

/* All zero at first. Free its bytes. */
static inline struct made_up_memory made_up_memory(size_t pages)
{
    return (struct made_up_memory){{made_up_copy, MADE_UP_TID}, memory_new(pages, 4096), pages * 4096, 0};
}

static inline struct interpreter made_up_interpreter(unsigned minor_version, struct script_lines *lines)
{
    return (struct interpreter){.build = {.language = &cpython_language,
                                          .globals = {MADE_UP_BASE, MADE_UP_BASE + 1},
                                          .code_type = MADE_UP_CODE_TYPE,
                                          .layout = cpython_layout(minor_version)},
                                .host = &absent_host,
                                .lines = lines};
}
