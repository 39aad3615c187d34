#include "symbols/debug_file.h"

#include "base/quantity.h"
#include "base/text.h"

#include <errno.h>
#include <zlib.h>

#define SYSTEM_DEBUG_FOLDER "/usr/lib/debug"
#define CHECKSUM_STEP_BYTES (256 * KIB)

struct hunt {
    const struct debug_search *search;
    const char *root; /* "" for none */
    const struct identity *identity;
    const struct elf_file *image; /* NULL if it is not at hand */
    bool is_shared;
    bool has_checksum;
    uint32_t checksum;
    struct elf_file *found;
};

static bool checksum_matches(struct elf_file *file, uint32_t checksum)
{
    AUTO_FREE uint8_t *bytes = memory_new(CHECKSUM_STEP_BYTES, 1);
    uLong sum = 0;
    for (uint64_t at = 0; at < file->identity.size; at += CHECKSUM_STEP_BYTES) {
        const uint64_t left = file->identity.size - at;
        const uInt size = (uInt)(left < CHECKSUM_STEP_BYTES ? left : CHECKSUM_STEP_BYTES);
        if (!elf_file_read(file, bytes, size, at))
            return false;
        sum = crc32(sum, bytes, size);
    }
    return sum == checksum;
}

static bool belongs(const struct hunt *hunt, struct elf_file *file)
{
    if (hunt->identity->build_id_size && (file->identity.build_id_size || !hunt->has_checksum))
        return identity_matches(hunt->identity, &file->identity);
    return hunt->has_checksum && checksum_matches(file, hunt->checksum);
}

/* A debuglink often names the image itself, to be found in another folder. */
static bool adds_something(const struct hunt *hunt, const struct elf_file *file)
{
    if (hunt->is_shared || elf_file_has_dwarf(file))
        return true;
    return elf_file_section(file, ".symtab") && !(hunt->image && elf_file_section(hunt->image, ".symtab"));
}

static void refuse(const struct hunt *hunt, const char *reason)
{
    if (hunt->search->refusals)
        vector_push(
            hunt->search->refusals,
            text_format("a debug file was not used: %s. Install or make the one for this build", reason));
}

PRINTF_LIKE(2) static void try_path(struct hunt *hunt, const char *format, ...)
{
    if (hunt->found)
        return;
    TEXT_FORMAT_ARGUMENTS(path, format);
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    struct error *error = elf_file_open(path, &file);
    if (error) {
        if (error->errnum != ENOENT && error->errnum != ENOTDIR && error->errnum != EISDIR)
            refuse(hunt, error->message);
        error_free(error);
        return;
    }
    if (!file->is_truncated && !adds_something(hunt, file))
        return;
    if (file->is_truncated || !belongs(hunt, file)) {
        AUTO_FREE char *reason =
            text_format("%s %s", path, file->is_truncated ? "is truncated" : "is from another build");
        refuse(hunt, reason);
        return;
    }
    hunt->found = file;
    file = NULL;
}

static void try_identity(struct hunt *hunt)
{
    const struct debug_search *search = hunt->search;
    const struct identity_text id = identity_text(hunt->identity);
    if (search->kept_folder)
        try_path(hunt, "%s/%s.debug", search->kept_folder, id.text);
    if (!hunt->identity->build_id_size)
        return;
    for (size_t i = 0; search->folders && i < search->folders->count; i++)
        try_path(hunt, "%s/.build-id/%.2s/%s.debug", search->folders->items[i], id.text, id.text + 2);
    try_path(hunt, "%s" SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hunt->root, id.text, id.text + 2);
    if (*hunt->root)
        try_path(hunt, SYSTEM_DEBUG_FOLDER "/.build-id/%.2s/%s.debug", id.text, id.text + 2);
}

/* The length of the path's folder, including the last slash. */
static int folder_length(const char *path)
{
    return (int)(text_basename(path) - path);
}

static void try_name(struct hunt *hunt, const char *path, const char *name)
{
    const int length = folder_length(path);
    try_path(hunt, "%s%.*s%s", hunt->root, length, path, name);
    try_path(hunt, "%s%.*s.debug/%s", hunt->root, length, path, name);
    try_path(hunt, "%s" SYSTEM_DEBUG_FOLDER "%.*s%s", hunt->root, length, path, name);
    const text_vector *folders = hunt->search->folders;
    for (size_t i = 0; folders && i < folders->count; i++)
        try_path(hunt, "%s/%s", folders->items[i], text_basename(name));
}

struct elf_file *debug_file_find(const struct debug_search *search, const char *path,
                                 const struct identity *identity, struct elf_file *image)
{
    struct hunt hunt = {
        .search = search, .root = search->root ? search->root : "", .identity = identity, .image = image};
    const struct elf_section *link = image ? elf_file_section(image, ".gnu_debuglink") : NULL;
    AUTO_FREE char *name = link && link->size > 4 ? elf_file_contents(image, link) : NULL;
    if (name) {
        hunt.has_checksum = true;
        hunt.checksum = (uint32_t)elf_file_number(image, (uint8_t *)name + link->size - 4, 4);
    }
    try_identity(&hunt);
    if (!name && identity->build_id_size)
        name = text_format("%s.debug", text_basename(path));
    if (name)
        try_name(&hunt, path, name);
    return hunt.found;
}

/* The name of the dwz file, or NULL. */
static char *read_shared_link(struct elf_file *debug, struct identity *identity)
{
    const struct elf_section *link = elf_file_section(debug, ".gnu_debugaltlink");
    char *name = elf_file_contents(debug, link);
    if (!name)
        return NULL;
    const size_t id_at = strlen(name) + 1;
    if (id_at >= link->size || link->size - id_at > BUILD_ID_MAX_BYTES) {
        free(name);
        return NULL;
    }
    *identity = (struct identity){.build_id_size = (uint32_t)(link->size - id_at)};
    memcpy(identity->build_id, name + id_at, identity->build_id_size);
    return name;
}

bool debug_file_shared_identity(struct elf_file *debug, struct identity *identity)
{
    AUTO_FREE char *name = read_shared_link(debug, identity);
    return name != NULL;
}

struct elf_file *debug_file_find_shared(const struct debug_search *search, const char *path,
                                        struct elf_file *debug)
{
    struct identity identity;
    AUTO_FREE char *name = read_shared_link(debug, &identity);
    if (!name)
        return NULL;
    struct hunt hunt = {
        .search = search, .root = search->root ? search->root : "", .identity = &identity, .is_shared = true};
    try_identity(&hunt);
    if (name[0] == '/') {
        try_path(&hunt, "%s%s", hunt.root, name);
    } else {
        /* The name is relative to the debug file itself, and .build-id/ holds links to those. */
        AUTO_FREE char *real_path = realpath(debug->path, NULL);
        if (real_path)
            try_path(&hunt, "%.*s%s", folder_length(real_path), real_path, name);
    }
    try_name(&hunt, path, name);
    return hunt.found;
}
