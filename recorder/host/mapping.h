/* An executable mapping as the kernel reports it, in a record or in /proc/PID/maps. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct mapping_report {
    uint64_t start, size, offset;
    const char *path; /* as in /proc/PID/maps */
    uint64_t time_ns; /* when it was made; 0 if unknown */
    /* The file is known by its build-id, or else by these two. */
    uint64_t device, inode;
    const uint8_t *build_id;
    uint32_t build_id_size;
    /* On an absent host the path means nothing here, so the source says where it has found the file, or gives
     * the contents of the vdso, which must outlive the pipeline. Each is NULL if it was not found. */
    const char *found_at;
    const uint8_t *contents;
    size_t contents_size;
};

/* Takes the next executable mapping from the text of /proc/PID/maps, and moves *text past its line, which
 * it ends with a zero byte. False when there are no more. */
bool mapping_next(char **text, struct mapping_report *mapping);
/* The same, for mappings that are not executable too. */
bool mapping_next_of_any_kind(char **text, struct mapping_report *mapping);
