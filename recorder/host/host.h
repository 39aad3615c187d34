/* The machine whose processes are recorded, as its /proc and /sys show it. All of the recorder's reading of
 * those goes through here, so that tests can stand a folder in for the machine, and so that a recording from
 * elsewhere is never explained with facts about this one. Paths are absolute, as on the machine itself. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

struct host {
    const char *root; /* the folder that holds its proc and sys; NULL if it cannot be looked at */
};

/* The machine that we run on. */
extern const struct host this_host;
/* A machine or a moment that is out of reach. Every call on it fails with ENOENT. */
extern const struct host absent_host;

static inline bool host_is_absent(const struct host *host)
{
    return !host->root;
}

/* The path by which we can open the host's file, for the caller to free. For an absent host it is empty,
 * which names no file. */
PRINTF_LIKE(2) char *host_path(const struct host *host, const char *format, ...);

/* A small file's text without its last newline, or a link's target, for the caller to free. NULL with
 * errno. */
PRINTF_LIKE(2) char *host_read_text(const struct host *host, const char *format, ...);
PRINTF_LIKE(2) char *host_read_link(const struct host *host, const char *format, ...);

/* Opens with these flags and O_CLOEXEC. -1 with errno. */
PRINTF_LIKE(3) int host_open(const struct host *host, int flags, const char *format, ...);
/* Opens a file that is too long to read at once. NULL with errno. */
FILE *host_open_stream(const struct host *host, const char *path);
PRINTF_LIKE(3) bool host_stat(const struct host *host, struct stat *status, const char *format, ...);

/* Replaces the vector's contents with those entries of a folder that are named by a number. */
PRINTF_LIKE(3) void host_list_numbered(const struct host *host, id_vector *numbers, const char *format, ...);
