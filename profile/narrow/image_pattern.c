#include "profile/narrow/image_pattern.h"

#include "base/text.h"
#include "symbols/elf_file.h"

#include <fnmatch.h>

void image_pattern_init(struct image_pattern *pattern, const char *text)
{
    *pattern = (struct image_pattern){.text = text_copy(text), .real_path = realpath(text, NULL)};
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_open(text, &file));
    if (file)
        pattern->identity = file->identity;
}

void image_pattern_free(struct image_pattern *pattern)
{
    free(pattern->text);
    free(pattern->real_path);
}

static bool matches_tail(const char *text, const char *path)
{
    while (text_starts_with(text, "./") || text_starts_with(text, "../"))
        text = strchr(text, '/') + 1;
    AUTO_FREE char *tail = text_format("/%s", text), *glob = text_format("*/%s", text);
    return text_ends_with(path, tail) || fnmatch(glob, path, 0) == 0;
}

static bool matches(const struct image_pattern *pattern, const char *path, const struct identity *identity)
{
    const char *text = pattern->text,
               *compared = strchr(text, '/') || *path != '/' ? path : text_basename(path);
    if (strcmp(text, compared) == 0 || fnmatch(text, compared, 0) == 0)
        return true;
    /* A file that is gone, or on another machine, is known by the end of its path. */
    if (!pattern->real_path)
        return (strchr(text, '/') && matches_tail(text, path)) ||
               (*text == '*' && fnmatch(text, path, 0) == 0);
    if (strcmp(pattern->real_path, path) == 0)
        return true;
    return identity && identity_matches(identity, &pattern->identity) &&
           strcmp(text_basename(pattern->real_path), text_basename(path)) == 0;
}

bool image_pattern_matches(struct image_pattern *pattern, const char *path, const struct identity *identity)
{
    const bool result = matches(pattern, path, identity);
    pattern->has_matched |= result;
    return result;
}
