#include "profile/quality/findings.h"

/* Beyond this many lines, nobody reads them. */
#define MOST_LINES 100

void quality_add(text_vector *lines, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(line, format);
    vector_each(earlier, lines)
        if (strcmp(*earlier, line) == 0)
            return;
    if (lines->count <= MOST_LINES)
        vector_push(lines, text_copy(lines->count < MOST_LINES
                                         ? line
                                         : "more warnings are left out. Select less to see them"));
}

void quality_free(struct quality *quality)
{
    text_vector_free(&quality->warnings);
    text_vector_free(&quality->trifles);
    text_vector_free(&quality->notices);
}
