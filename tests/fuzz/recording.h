/* Takes bytes as a recording or archive through all that a report does with one. */
#pragma once

#include "base/file.h"
#include "profile/load/load.h"
#include "profile/load/source_files.h"
#include "profile/quality/heading.h"
#include "profile/sums/call_tree.h"
#include "profile/sums/tally.h"

#include <sys/mman.h>

static inline void summarize(struct profile *profile)
{
    CLEANUP(tally_free) struct tally tally;
    CLEANUP(call_tree_free) struct call_tree tree;
    CLEANUP(quality_free) struct quality quality;
    CLEANUP(text_vector_free) text_vector lines = {0};
    tally_stacks(&tally, profile, tally_by_function, NULL);
    call_tree_build(&tree, profile, CALLS_UP);
    for (uint32_t file = 0; file < profile->files.count; file++)
        profile_source(profile, file);
    quality_assess(&quality, profile);
    heading_lines(profile, &lines);
}

/* spec may be NULL. */
static inline void report(int fd, const char *spec, unsigned keep)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    CLEANUP(profile_request_free)
    struct profile_request request = {.keep = keep, .naming = NAME_LINES, .time_steps = 10};
    vector_push(&request.operands, path);
    if (spec)
        vector_push(&request.operands, spec);
    struct profile *profile;
    error_free(profile_load(&request, &profile));
    if (profile)
        summarize(profile);
    profile_free(profile);
}

static inline void report_bytes(const void *bytes, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("recording", 0);
    if (file_write_at(fd, bytes, size, 0) == 0)
        report(fd, NULL, size % 2 ? KEEP_ALL | KEEP_DATA | KEEP_OFFSETS : 0);
}
