/* Reads where a blocked thread stands and what it waits for, without waking it. Nothing here stops the
 * thread from running meanwhile: the caller must find out whether it did, and then drop the reading. */
#pragma once

#include "recorder/interpreters/interpreters.h"
#include "recorder/wall/awaited.h"

/* A blocked thread's stack does not change, so it is copied whole, up to this size. */
#define READING_MOST_STACK_BYTES (1 << 20)

struct reading {
    uint64_t began_ns;
    struct awaited awaited;
    bool is_forbidden; /* we may not read the thread, so only a rough state is known */
    bool is_32_bit;    /* its call and its stack are not understood */

    bool has_script;
    script_frames script;
    struct blocked_call call; /* all zero if there is no user code to show */
    size_t stack_size, stack_requested;
    uint8_t stack[];
};

struct thread_reader {
    struct thread_files files;
    size_t unknown_stack_bytes; /* how much to copy of a stack whose top cannot be found */
    uint8_t *buffer;
    struct interpreters *interpreters; /* may be NULL */
};

void thread_reader_init(struct thread_reader *reader, const struct host *host, size_t unknown_stack_bytes);
void thread_reader_free(struct thread_reader *reader);

/* Sets *reading only if the result is FOUND_BLOCKED, and never returns FOUND_FORBIDDEN: such a thread gets a
 * reading that says so. */
enum thread_finding reading_take(struct thread_reader *reader, struct task_id task, struct reading **reading);
/* NULL is allowed. */
void reading_free(struct reading *reading);
