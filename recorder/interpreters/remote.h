/* Reads another process's memory. What it holds is outside input: it may be changing, or corrupt. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REMOTE_MOST_SPANS 64

struct remote_span {
    void *to;
    uint64_t address;
    size_t size;
};

struct remote {
    /* Copies up to REMOTE_MOST_SPANS spans in one go. False unless all were copied whole. */
    bool (*copy)(const struct remote *remote, const struct remote_span *spans, size_t count);
    uint32_t tid; /* any live thread of the process */
};

/* A remote that reads through the kernel. It needs the permission that tracing would. */
struct remote remote_of_thread(uint32_t tid);

static inline bool remote_read(const struct remote *remote, void *to, uint64_t address, size_t size)
{
    return remote->copy(remote, &(struct remote_span){to, address, size}, 1);
}

/* The 64-bit word at an address, or 0 if it cannot be read. */
static inline uint64_t remote_word(const struct remote *remote, uint64_t address)
{
    uint64_t word;
    return remote_read(remote, &word, address, sizeof word) ? word : 0;
}
