/* Opens what perf record wrote, in any of its three forms: a file, a pipe, or the folder of --threads and
 * --kcore. It reads the sections around the data, and leaves the data itself as streams of records. */
#pragma once

#include "base/error.h"
#include "recorder/import/description.h"

struct perf_file {
    char *folder; /* NULL unless it has the form of a folder */
    struct description description;
    VECTOR(struct record_stream) streams; /* owns their descriptors */
    uint64_t written_unix_ns;             /* when it was last changed; 0 for a pipe */
    uint64_t size;                        /* of all its files; 0 for a pipe */
    bool is_unfinished;                   /* perf was killed, or is still running */
};

/* "-" is stdin. Messages do not name the file. Close it also after an error. In the form of a pipe, the
 * description is filled in only as the records are read. */
MUST_CHECK struct error *perf_file_open(struct perf_file *file, const char *path);
/* How many of its bytes have been read. */
uint64_t perf_file_position(const struct perf_file *file);
void perf_file_close(struct perf_file *file);
