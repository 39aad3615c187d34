/* Opens the recordings that a selection names: files, sessions and the members of archives. */
#pragma once

#include "format/archive.h"
#include "format/reader.h"
#include "profile/narrow/selection.h"
#include "symbols/binary/binary.h"

struct input {
    char *path;
    char *kept_folder;
    struct reader reader;
    struct ring_position end; /* where the loader found no more blocks */
    struct archive *archive;  /* NULL unless it is a member of one */
    struct binary_search search;
};

struct inputs {
    VECTOR(struct input) recordings;
    VECTOR(struct archive *) archives;
    VECTOR(int) descriptors;
    struct cache *cache;   /* NULL if none is used */
    struct interner files; /* their devices and inodes, so that one named twice counts once */
};

/* Free the inputs whatever the result. */
MUST_CHECK struct error *inputs_open(struct inputs *inputs, const struct profile_request *request,
                                     const struct selection *selection);
void inputs_free(struct inputs *inputs);

/* reader_next, with the file's name in the error. */
MUST_CHECK struct error *input_next(struct input *input, bool *found);

/* The time that the recordings cover. Reads the first block and the last segment of each. */
MUST_CHECK struct error *inputs_span(struct inputs *inputs, struct time_span *span);

/* Makes input_next start with the segment that holds this moment. */
MUST_CHECK struct error *input_seek_time(struct input *input, uint64_t unix_us);

/* The wall clock at time 0 of the run, as of the block just read. */
static inline uint64_t input_origin_unix_us(const struct input *input)
{
    return input->reader.scope.run.start_unix_us + input->reader.scope.status.clock_shift_us;
}

/* The wall clock when the block just read was written. */
static inline uint64_t input_block_unix_us(const struct input *input)
{
    return input_origin_unix_us(input) + input->reader.scope.status.wall_ns / 1000;
}
