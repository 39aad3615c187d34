/* The lines of scripts that were found on stacks, as one image with stored names. Each distinct function,
 * file and line has an id, which is its offset in that image. Any thread may add lines. */
#pragma once

#include "format/writer.h"

struct script_line {
    const char *function, *file;
    uint32_t line, function_line;
};

struct script_lines;

struct script_lines *script_lines_new(void);
/* NULL is allowed. */
void script_lines_free(struct script_lines *lines);

/* Copies the line unless it is known, and returns its id. NO_ID once the lines have filled their share of
 * memory. SCRIPT_UNREAD_OFFSET is the id of a line that is always there. */
uint32_t script_lines_add(struct script_lines *lines, const struct script_line *line);

struct frame script_lines_frame(struct script_lines *lines, uint64_t id);
enum name_answer script_lines_find_name(struct script_lines *lines, uint64_t id, struct name_record *name);
