/* How the graphical formats name and colour a function. Each also takes CUT_FUNCTION. */
#pragma once

#include "profile/sums/call_tree.h"

enum frame_kind {
    FRAME_PROGRAM,
    FRAME_LIBRARY,
    FRAME_KERNEL,
    FRAME_JIT,
    FRAME_SCRIPT,
    FRAME_WAIT,
    FRAME_UNKNOWN,
    FRAME_KIND_COUNT,
};

enum frame_kind frame_kind_of(const struct profile *profile, uint32_t function);

/* One word, which is also its class in a style sheet. */
const char *frame_kind_name(enum frame_kind kind);

/* The function's name, with the image where it has none of its own. For the caller to free. */
char *frame_label(const struct profile *profile, uint32_t function);
