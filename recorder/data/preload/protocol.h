/* The memory that prec shares with the preloaded library: a ring into which every thread of every process of
 * the command logs its allocations. It holds addresses and sizes, and never contents. */
#pragma once

#include <stdint.h>

/* Its value is the segment's id, a colon and the token. */
#define HEAP_LOG_VARIABLE "PREC_HEAP_LOG"
#define HEAP_LOG_SLOTS (1U << 17)
#define HEAP_SITE_FRAMES 16
/* Sites are numbered from 1, and 0 stands for a stack that could not be given a number. */
#define HEAP_MOST_SITES (1U << 19)

enum heap_event_kind {
    HEAP_ALLOCATED,
    HEAP_FREED,
    HEAP_FRAME,   /* address is a return address of the site, and size its depth; these come before any use of
                     it */
    HEAP_STARTED, /* the library was loaded into a new program */
};

/* The three small fields of an event share a word: the size above the site above the kind. */
#define HEAP_KIND_BITS 2
#define HEAP_SITE_BITS 19
#define HEAP_MOST_SIZE (UINT64_MAX >> (HEAP_KIND_BITS + HEAP_SITE_BITS))

struct heap_slot {
    uint32_t mark; /* the slot's number in the log plus 1, which is written last */
    uint32_t pid;
    uint64_t time, address, packed;
};

/* Each part has its own cache line, since different threads write them. */
struct heap_segment {
    /* This and read count slots from the start. A slot may be written while it is less than the ring's size
     * past read. */
    _Alignas(64) uint32_t reserved;
    uint32_t site_count;
    _Alignas(64) uint32_t read;
    uint32_t counts_ticks; /* times are heap_log_ticks, and otherwise CLOCK_MONOTONIC */
    uint32_t is_closed;    /* by prec at its end, or by a process that found that prec had stopped reading */
    uint64_t token;
    uint64_t pid_namespace; /* prec's inode number for it: in any other, pids would mislead */
    _Alignas(64) struct heap_slot slots[HEAP_LOG_SLOTS];
};

/* A clock that a burst can replay, which the vdso's is not. Only x86-64 has bursts. */
static inline uint64_t heap_log_ticks(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    return 0;
#endif
}
