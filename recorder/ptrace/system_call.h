/* Judges a system call at whose end a thread was found, although no thread in a call is ever meant to be
 * stopped. The kernel treats a stop like a signal, for which some calls return early. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CALL_ARGUMENTS 6

struct system_call {
    enum {
        CALL_NONE,
        CALL_POSSIBLE, /* the thread is just after the instruction, where a tick may have found it too */
        CALL_CERTAIN,
    } presence;
    long number, result;
    uint64_t arguments[CALL_ARGUMENTS]; /* the first is lost where the result takes its register */
};

/* Whether it was interrupted, or has transferred less than it was asked to. */
bool system_call_may_be_cut(const struct system_call *call);
