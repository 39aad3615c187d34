/* Which stack allocated the block at an address, in any process and at the time of a sample.
 *
 * Samples arrive later than the log does, so events wait in a queue until a sample of their time has come. If
 * the queue overflows they take effect early, and a sample then misses the blocks that were freed since. It
 * never gets a wrong one, because a block counts only from its birth. All zero is empty. */
#pragma once

#include "recorder/data/blocks.h"
#include "recorder/data/preload/protocol.h"

struct heap_site {
    uint32_t frame_count;
    uint64_t addresses[HEAP_SITE_FRAMES]; /* return addresses, the innermost first */
};

struct heap_process {
    uint32_t pid;
    struct blocks blocks;
    bool is_logged;    /* its program has the library */
    bool awaits_start; /* an exec has been told, and the library has not yet logged its start */
    bool awaits_exec;  /* the other way round */
};

struct heap {
    VECTOR(struct heap_slot) queue; /* times are nanoseconds */
    size_t first_waiting;
    uint64_t overflowed_ns; /* the latest time of an event that took effect early */
    struct id_map site_ids, process_ids;
    VECTOR(struct heap_site) sites;
    VECTOR(struct heap_process) processes;

    /* The blocks that one process allocates within the stretch of time that was last asked about. */
    struct {
        uint32_t pid;
        uint64_t from_ns, until_ns;
        block_vector blocks; /* sorted by start */
        uint64_t largest_size;
    } stretch;
};

/* The event is the program's word, and may hold anything. */
void heap_add(struct heap *heap, const struct heap_slot *event);

/* Lets the events up to that time take effect. Each call below does so too. */
void heap_advance(struct heap *heap, uint64_t time_ns);
void heap_fork(struct heap *heap, uint32_t parent_pid, uint32_t child_pid, uint64_t time_ns);
void heap_exec(struct heap *heap, uint32_t pid, uint64_t time_ns);

struct heap_finding {
    bool is_heap;
    struct heap_site site; /* without frames if the stack is unknown, or several had the address in turn */
    uint64_t offset;
};

/* For an access that was made at some moment between the two times. The few bytes around a block, in which
 * the allocator keeps its own records, count as the block's if allows_margin is set. */
struct heap_finding heap_find(struct heap *heap, uint32_t pid, uint64_t address, uint64_t from_ns,
                              uint64_t until_ns, bool allows_margin);

bool heap_is_logged(const struct heap *heap, uint32_t pid);

/* Forgets a process that has ended. */
void heap_forget(struct heap *heap, uint32_t pid);
void heap_free(struct heap *heap);
