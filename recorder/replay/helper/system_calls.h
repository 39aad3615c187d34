/* Stands in for the kernel where translated code calls it. None of the program's calls is ever made. */
#pragma once

#include "recorder/replay/helper/arena.h"

/* A read or a pread of the program's. */
struct file_read {
    int32_t descriptor;
    uint64_t address, size;
    bool has_offset; /* otherwise it reads at the file's own, and moves that */
    uint64_t offset;
};

/* Puts the bytes into the copy of the program's memory, and gives their number; or -1 if they cannot be had.
 */
typedef int64_t file_reader(void *context, const struct file_read *read);

/* Sets the result of the call that the registers ask for. False if that cannot be known. */
bool system_call_imitate(struct arena *arena, file_reader *read_file, void *context);
