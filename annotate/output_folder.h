/* Writes listings under one folder, each at its source's path. Paths come from debug information, so none
 * may lead outside the folder, and only an earlier listing is ever replaced. */
#pragma once

#include "base/error.h"
#include "base/interner.h"

#include <stdio.h>

/* Set path, and leave the rest zero. */
struct output_folder {
    const char *path;
    struct interner written;
    /* Of the file being written. */
    char *target, *draft;
    int parent;
};

/* Opens a stream for the listing of one source file. After a success, call output_folder_finish. */
MUST_CHECK struct error *output_folder_begin(struct output_folder *folder, const char *source_path,
                                             FILE **out);
/* Closes the stream, and puts the file in its place if all of it was written. */
MUST_CHECK struct error *output_folder_finish(struct output_folder *folder, FILE *out);

void output_folder_free(struct output_folder *folder);
