/* What the checks of a profile have found. */
#pragma once

#include "base/text.h"

struct quality {
    bool complete, wrapped;
    uint64_t lost, unnamed, cut_stacks; /* samples */
    uint64_t damaged_bytes;
    text_vector warnings; /* one line each, for terminal_say */
    text_vector trifles;  /* warnings about so few samples that only --info and JSON give them */
    text_vector notices;  /* facts that are no fault: the selection's share of the whole, idle time */
};

/* Adds a line unless it is there already. */
PRINTF_LIKE(2) void quality_add(text_vector *lines, const char *format, ...);

void quality_free(struct quality *quality);
