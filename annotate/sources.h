/* Chooses the files of a source listing, and the lines of each, for text and JSON alike. */
#pragma once

#include "annotate/annotation.h"

struct sources {
    struct line_listing by_file, by_function;
    VECTOR(const struct line_group *) files;    /* hottest first */
    VECTOR(const struct line_group *) lineless; /* functions without line information, hottest first */
    struct id_map function_at;                  /* id_pair(file, line) -> the hottest function there */
};

/* Chooses the files to list, and reads their text. */
void sources_choose(struct sources *sources, struct annotation *annotation);
void sources_free(struct sources *sources);

/* Whether the file was found and is no newer than its binary, yet lacks a line that has counts. */
bool sources_fall_short(const struct annotation *annotation, const struct line_group *file);

struct shown_line {
    uint32_t number;
    const struct source_line *text;    /* NULL for line 0, past the end, or where the file is missing */
    const struct amount *self, *total; /* NULL on a line without counts */
};
typedef VECTOR(struct shown_line) shown_lines;

/* The lines to show, in order: every line with counts, and those within --context of one. The caller frees
 * the vector. */
shown_lines sources_lines(const struct annotation *annotation, const struct line_group *file);
