/* The files that a burst reads. Each is asked of prec when the burst first reads it. The descriptor shares
 * its offset with the program's, so the burst keeps an offset of its own. */
#pragma once

#include "recorder/replay/helper/mirror.h"
#include "recorder/replay/helper/system_calls.h"

struct borrowed_file {
    int32_t descriptor; /* the program's number for it */
    int fd;
    struct replay_file state;
};

/* Fill in the first two, and leave the rest zero. */
struct borrowed_files {
    int socket;
    struct mirror *mirror;
    struct borrowed_file items[REPLAY_MOST_FILES];
    uint32_t count;
    uint64_t bytes_read;
};

/* As a file_reader does it. heap_end is as for mirror_fetch. */
int64_t borrowed_files_read(struct borrowed_files *files, const struct file_read *read, uint64_t heap_end);
/* Ends a burst: closes the files, and tells prec that no more are needed. False if prec has gone. */
bool borrowed_files_return(struct borrowed_files *files);
