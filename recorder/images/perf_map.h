/* Follows a process's /tmp/perf-PID.map file as it grows, or is written anew. */
#pragma once

#include "recorder/host/host.h"
#include "recorder/images/jit_map.h"

#define PERF_MAP_TAIL_BYTES 64

struct perf_map {
    int folder_fd;
    char *file_name;
    uint32_t owner;
    uint64_t started_unix_ns;
    bool is_refused; /* the file is there, and was not believed */
    uint64_t read_bytes;
    char tail[PERF_MAP_TAIL_BYTES]; /* of what was read, to notice a file that was written anew */
};

/* Looks in the process's own /tmp, also after it has gone, for the pid that it knows itself by. Only a
 * file that root or the process's user owns, and that was written since the process started, is believed. */
void perf_map_open(struct perf_map *file, const struct host *host, uint32_t pid);
void perf_map_close(struct perf_map *file);

/* Whether the file was written to clearly later than that time on the wall clock. */
bool perf_map_is_newer(struct perf_map *file, uint64_t unix_ns);

/* Adds the lines that are new since the last reading, which began at last_read_ns. */
void perf_map_read(struct perf_map *file, struct jit_map *map, uint64_t last_read_ns);
