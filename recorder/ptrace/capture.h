/* Takes one sample: attaches to a thread that stands still in user mode, stops it, copies its registers and
 * stack, and detaches. It writes nothing to the thread, so the thread is unharmed if we die at any point. */
#pragma once

#include "recorder/ptrace/cpu.h"
#include "recorder/ptrace/family.h"

/* The default of kernel.perf_event_max_stack, so that both sources cut stacks alike. */
#define CHAIN_MOST_ADDRESSES 127

/* The sample in the making. */
struct capture {
    struct family *family;
    struct raw_sample sample;
    struct cpu_state state;
    uint8_t *stack;
    uint64_t chain[1 + CHAIN_MOST_ADDRESSES];
};

enum capture_result {
    CAPTURE_DONE,    /* with a sample or without */
    CAPTURE_IN_CALL, /* the thread had entered a system call after all */
    /* The thread has run again or has been killed, and is still attached. ptrace can detach only from a
     * stopped thread, so the calling thread must end at once, which detaches without a stop. */
    CAPTURE_ABANDONED,
};

void capture_init(struct capture *capture, struct family *family);
void capture_free(struct capture *capture);

/* turns is what the member's schedstat file said while it was known to stand still. */
enum capture_result capture_take(struct capture *capture, struct member *member, int schedstat_fd,
                                 uint64_t turns);
