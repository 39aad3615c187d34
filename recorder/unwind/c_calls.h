/* Finds the Go callers of C code that uses the frame pointer for something else. They are on the goroutine's
 * stack, which is in neither the copy nor the kernel's chain, so it is read from the process, some time after
 * the sample. That is right only if the thread has been in one and the same call of C from before the sample
 * until now. Go counts a thread's calls of C in its record of the thread (runtime.m), so a record that has
 * not changed since before the sample proves it. Short calls therefore get no callers. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"
#include "recorder/unwind/code/flow.h"
#include "recorder/unwind/state.h"

#define C_CALL_MOST_FRAMES 256

struct go_thread {
    uint64_t record_hash;
    uint64_t seen_ns; /* when the record was first seen as it is now */
};

/* All zero is empty. */
struct c_calls {
    VECTOR(struct go_thread) threads;
    struct id_map by_tid;
    uint64_t chain[C_CALL_MOST_FRAMES];
};

struct c_call {
    uint32_t tid;
    uint64_t time_ns;
    const struct registers *registers; /* of the frame of runtime.asmcgocall */
    code_reader *read_memory;
    void *context;
};

/* Fills calls->chain with the return addresses that the frame pointer leads to, and returns how many there
 * are. 0 if they cannot be shown to be those of the sample. */
size_t c_calls_read_chain(struct c_calls *calls, const struct c_call *call);

void c_calls_free(struct c_calls *calls);
