#include "reporter/export/notes.h"

#include "base/escape.h"
#include "profile/quality/heading.h"

void notes_collect(const struct profile *profile, text_vector *notes)
{
    CLEANUP(quality_free) struct quality quality = {0};
    quality_assess(&quality, profile);
    heading_lines(profile, notes);
    vector_each(notice, &quality.notices)
        vector_push(notes, escape_copy(ESCAPE_TERMINAL, *notice));
    vector_each(warning, &quality.warnings)
        vector_push(notes, escape_copy(ESCAPE_TERMINAL, *warning));
}

const char *notes_subject(const struct profile *profile)
{
    if (!profile->runs.count)
        return "empty recording";
    const struct run_record *run = &profile->runs.items[0].record;
    if (run->mode == RUN_SYSTEM)
        return *run->target ? run->target : "whole system";
    return *run->command ? run->command : run->target;
}
