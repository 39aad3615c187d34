/* What a tool says on stderr, and what its terminal can do. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Prints "TOOL: message" as one line on stderr, with control characters escaped. */
PRINTF_LIKE(1) void terminal_say(const char *format, ...);

/* Says the error, frees it and returns status: the last step of a failing main. */
int terminal_fail(struct error *error, int status);

/* Replaces the status line on stderr. Does nothing unless that is a terminal with us in the foreground. */
PRINTF_LIKE(1) void terminal_status(const char *format, ...);
void terminal_clear_status(void);

/* A status line with a percentage, shown only once the work has taken a noticeable time. */
struct progress {
    const char *action;
    uint64_t next_ns;
};
void terminal_progress(struct progress *progress, uint64_t done, uint64_t total);

/* Whether the stream is a terminal that takes control sequences. */
bool terminal_is_interactive(FILE *stream);
/* Whether the stream is such a terminal, and NO_COLOR is not set. */
bool terminal_wants_colour(FILE *stream);

struct terminal_size {
    unsigned columns, rows;
};
/* The terminal's size, or 80 by 24 if it does not tell. */
struct terminal_size terminal_size(FILE *stream);

/* Closes a stream of results and reports any write that failed. name is for the message. */
MUST_CHECK struct error *terminal_close_output(FILE *stream, const char *name);
