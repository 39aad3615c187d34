/* Looks on this machine for the binaries that a perf.data file mentions.
 *
 * A file counts only if it is shown to be the one that was mapped. The proof is its build-id. Where perf
 * stored none, as in a pipe, the file must be the very same inode of this host, unchanged since the
 * recording. */
#pragma once

#include "recorder/import/perf_file.h"

/* What has become of the search for one binary. */
struct local_file {
    char *path; /* as it was recorded, without " (deleted)" */
    char *found_at;
    struct build_id build_id;
    byte_buffer contents; /* of the vdso */
};

/* Start with (struct local_files){.file = ...}. */
struct local_files {
    const struct perf_file *file;
    bool
        is_this_kernel; /* set it once that is known, so that a vdso without a build-id is taken to be ours */
    VECTOR(struct local_file *) all;
    struct id_map by_key;
};

/* Returns the record's mapping, with the build-id and the place of its file where they are known. time_ns is
 * when it was seen, on the samples' clock, or 0. The pointers live as long as the files. */
struct mapping_report local_files_complete(struct local_files *files, const struct side_band *record,
                                           uint64_t time_ns);
void local_files_free(struct local_files *files);

/* The path of a file in perf's cache, ~/.debug, for the caller to free. It is empty if there is no home. */
char *local_files_cached(const struct build_id *build_id, const char *name);
struct identity build_id_to_identity(const struct build_id *build_id);
