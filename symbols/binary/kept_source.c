#include "symbols/binary/kept_source.h"

#include "base/text.h"

#include <inttypes.h>

bool kept_source_is_wanted(const char *path)
{
    if (text_starts_with(path, "/usr/"))
        return text_starts_with(path, "/usr/local/src/") || text_starts_with(path, "/usr/src/");
    return !strstr(path, "/lib/rustlib/src/") && !strstr(path, "/.cargo/registry/");
}

/* The hash is 64-bit FNV-1a. Later releases must find these names, so it may never change. */
char *kept_source_suffix(const char *path)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *path; path++)
        hash = (hash ^ (unsigned char)*path) * UINT64_C(0x100000001b3);
    return text_format(".%016" PRIx64 KEPT_SOURCE_ENDING, hash);
}

struct source *kept_source_read(const char *kept_folder, const struct identity *binary, const char *path)
{
    if (!kept_folder)
        return NULL;
    AUTO_FREE char *suffix = kept_source_suffix(path);
    AUTO_FREE char *copy = text_format("%s/%s%s", kept_folder, identity_text(binary).text, suffix);
    struct source *source;
    error_free(source_find(&(struct source_search){0}, copy, &source));
    if (source) {
        free(source->path);
        source->path = text_copy(path);
    }
    return source;
}
