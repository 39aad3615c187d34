#include "profile/compare/assessment.h"

#include "base/text.h"

static void prefix_lines(text_vector *to, const char *side, const text_vector *lines)
{
    vector_each(line, lines)
        vector_push(to, text_format("%s: %s", side, *line));
}

void comparison_assess(struct quality *quality, const struct comparison *comparison)
{
    quality->complete = true;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        CLEANUP(quality_free) struct quality own = {0};
        quality_assess(&own, comparison->profiles[side]);
        quality->complete &= own.complete;
        quality->wrapped |= own.wrapped;
        quality->lost += own.lost;
        quality->unnamed += own.unnamed;
        quality->cut_stacks += own.cut_stacks;
        quality->damaged_bytes += own.damaged_bytes;
        prefix_lines(&quality->notices, comparison_side_name(side), &own.notices);
        prefix_lines(&quality->warnings, comparison_side_name(side), &own.warnings);
    }
    vector_each(warning, &comparison->warnings)
        vector_push(&quality->warnings, text_copy(*warning));
}
