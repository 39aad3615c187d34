/* An executable or library as a user names it: a glob, a bare name, or a path relative to the working folder.
 */
#pragma once

#include "format/records.h"

struct image_pattern {
    char *text;
    char *real_path;          /* NULL unless the text names a file */
    struct identity identity; /* of that file */
    bool has_matched;
};

void image_pattern_init(struct image_pattern *pattern, const char *text);
void image_pattern_free(struct image_pattern *pattern);

/* identity may be NULL. Sets has_matched. */
bool image_pattern_matches(struct image_pattern *pattern, const char *path, const struct identity *identity);
