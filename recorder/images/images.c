#include "recorder/images/images.h"

#include "base/clock.h"
#include "base/interner.h"
#include "base/text.h"
#include "recorder/images/jitdump.h"
#include "symbols/elf_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/stat.h>

#define DELETED_SUFFIX " (deleted)"

static struct image *add_image(struct images *images, uint64_t key, enum image_kind kind, const char *path)
{
    struct image *image = image_new(images->host, &images->open, kind, path);
    image->key = key;
    id_map_put(&images->by_key, key, (uint32_t)images->all.count);
    vector_push(&images->all, image);
    return image;
}

static struct image *known_image(const struct images *images, uint64_t key)
{
    const uint32_t id = id_map_get(&images->by_key, key);
    return id == NO_ID ? NULL : images->all.items[id];
}

/* Takes *fd if it is an ELF file, and has the wanted build-id where one is given. */
static bool adopt(struct image *image, int *fd, const char *path, const struct identity *wanted)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    struct error *error = elf_file_from_fd(*fd, image->record.path, &file);
    image->errnum = error ? error->errnum : 0;
    error_free(error);
    if (!file || (wanted->build_id_size && !identity_matches(wanted, &file->identity)))
        return false;
    image_adopt(image, fd, path, &file->identity);
    return true;
}

/* Inodes are reused and files rewritten, so a file that changed after it was mapped is another file. Both
 * times count, since renaming moves one and the other can be set at will. */
static bool is_mapped_inode(int fd, const struct mapping_report *mapping)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || status.st_ino != mapping->inode)
        return false;
    const uint64_t mapped_ns = clock_ns(CLOCK_REALTIME) - (clock_ns(CLOCK_MONOTONIC) - mapping->time_ns);
    return !mapping->time_ns || timespec_ns(status.st_mtim) <= mapped_ns ||
           timespec_ns(status.st_ctim) <= mapped_ns;
}

static struct identity reported_identity(const struct mapping_report *mapping)
{
    struct identity identity = {.build_id_size = mapping->build_id_size};
    if (mapping->build_id_size)
        memcpy(identity.build_id, mapping->build_id, mapping->build_id_size);
    return identity;
}

static bool try_path(struct image *image, const struct mapping_report *mapping, const char *path)
{
    AUTO_CLOSE int fd = image_open_path(image, path);
    if (fd < 0 && (errno == EMFILE || errno == ENFILE))
        image->errnum = errno;
    if (fd < 0 || (!mapping->build_id_size && !is_mapped_inode(fd, mapping)))
        return false;
    const struct identity reported = reported_identity(mapping);
    return adopt(image, &fd, path, &reported) || !mapping->build_id_size;
}

static void open_image(const struct host *host, struct image *image, uint32_t pid,
                       const struct mapping_report *mapping)
{
    text_vector paths = {0};
    vector_push(&paths, host_path(host, "/proc/%" PRIu32 "/root%s", pid, image->record.path));
    vector_push(&paths, host_path(host, "/proc/%" PRIu32 "/map_files/%" PRIx64 "-%" PRIx64, pid,
                                  mapping->start, mapping->start + mapping->size));
    vector_push(&paths, host_path(host, "/proc/%" PRIu32 "/exe", pid));
    vector_push(&paths, text_copy(image->record.path));
    image->record.identity = reported_identity(mapping);
    image->record.written = (struct written_as){0};
    vector_each(path, &paths)
        if (try_path(image, mapping, *path))
            break;
    text_vector_free(&paths);
}

static struct image *find_file(struct images *images, uint32_t pid, const struct mapping_report *mapping)
{
    AUTO_FREE char *path = text_copy(mapping->path);
    if (text_ends_with(path, DELETED_SUFFIX))
        path[strlen(path) - strlen(DELETED_SUFFIX)] = '\0';
    const uint64_t parts[] = {
        interner_hash(path, strlen(path)), mapping->device, mapping->inode,
        mapping->build_id_size ? interner_hash(mapping->build_id, mapping->build_id_size) : 0};
    const uint64_t key = interner_hash(parts, sizeof parts);

    struct image *image = known_image(images, key);
    const bool was_read = image && image->is_read;
    if (was_read)
        image->pid = pid;
    if (was_read && image_is_unchanged(image))
        return image;
    /* Without a build-id, a file that opens now need not be the one that would not open before. */
    if (!image || was_read || !mapping->build_id_size)
        image = add_image(images, key, IMAGE_FILE, path);
    open_image(images->host, image, pid, mapping);
    return image->errnum == ENOEXEC && !mapping->build_id_size ? NULL : image;
}

static void use_own_vdso(struct image_record *record)
{
    AUTO_FREE char *maps = host_read_text(&this_host, "/proc/self/maps");
    struct mapping_report own;
    for (char *rest = maps; mapping_next(&rest, &own);) {
        if (strcmp(own.path, "[vdso]") != 0 || own.size > IMAGE_MAX_CONTENTS)
            continue;
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is mapped in this process */
        record->contents = (const uint8_t *)(uintptr_t)own.start;
        record->contents_size = (size_t)own.size;
        CLEANUP(elf_file_release) struct elf_file *file = NULL;
        error_free(elf_file_from_memory(record->contents, record->contents_size, record->path, &file));
        if (file)
            record->identity = file->identity;
    }
}

/* Every process of our own word size has the vdso that we have. */
static struct image *find_vdso(struct images *images, const struct mapping_report *mapping)
{
    const bool is_ours = (mapping->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);
    struct image *image = known_image(images, is_ours);
    if (image)
        return image;
    image = add_image(images, is_ours, IMAGE_VDSO, "[vdso]");
    if (is_ours)
        use_own_vdso(&image->record);
    return image;
}

/* With an absent host, the source has already looked for the file. */
static struct image *find_imported(struct images *images, enum image_kind kind,
                                   const struct mapping_report *mapping)
{
    const uint64_t parts[] = {
        interner_hash(mapping->path, strlen(mapping->path)), mapping->found_at || mapping->contents,
        mapping->build_id_size ? interner_hash(mapping->build_id, mapping->build_id_size) : 0};
    const uint64_t key = interner_hash(parts, sizeof parts);
    struct image *image = known_image(images, key);
    if (image)
        return image;
    image = add_image(images, key, kind, mapping->path);
    image->record.identity = reported_identity(mapping);
    image->record.contents = mapping->contents;
    image->record.contents_size = mapping->contents_size;
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    if (mapping->contents)
        error_free(elf_file_from_memory(mapping->contents, mapping->contents_size, mapping->path, &file));
    if (file)
        image->record.identity = file->identity;
    else if (mapping->found_at)
        try_path(image, mapping, mapping->found_at);
    return image;
}

/* Code that the kernel lends to processes as it does the vdso, on 32-bit ARM and on older x86. */
static bool is_kernel_page(const char *path)
{
    return !strcmp(path, "[vectors]") || !strcmp(path, "[sigpage]") || !strcmp(path, "[vsyscall]");
}

static bool is_anonymous(const char *path)
{
    return path[0] != '/' || text_starts_with(path, "//anon") || text_starts_with(path, "/dev/zero") ||
           text_starts_with(path, "/anon_hugepage") || text_starts_with(path, "/SYSV");
}

struct image *images_find(struct images *images, uint32_t pid, const struct mapping_report *mapping)
{
    const bool is_vdso = strcmp(mapping->path, "[vdso]") == 0 ||
                         (host_is_absent(images->host) && is_kernel_page(mapping->path));
    if (!is_vdso && (is_anonymous(mapping->path) || jitdump_is_named(mapping->path)))
        return NULL;
    struct image *image = host_is_absent(images->host)
                              ? find_imported(images, is_vdso ? IMAGE_VDSO : IMAGE_FILE, mapping)
                          : is_vdso ? find_vdso(images, mapping)
                                    : find_file(images, pid, mapping);
    if (!image || (!image->is_read && !mapping->build_id_size && text_starts_with(mapping->path, "/memfd:")))
        return NULL;
    image->pid = pid;
    image->is_marked = true;
    return image;
}

struct image *images_pin(struct images *images, const char *path)
{
    const uint64_t key = interner_hash(path, strlen(path));
    struct image *image = known_image(images, key);
    if (image && (!image->is_read || image_is_unchanged(image)))
        return image;
    image = add_image(images, key, IMAGE_FILE, path);
    image->is_pinned = true;
    AUTO_CLOSE int fd = image_open_path(image, path);
    if (fd >= 0)
        adopt(image, &fd, path, &(struct identity){0});
    return image;
}

void images_sweep(struct images *images)
{
    id_map_clear(&images->by_key);
    uint32_t kept = 0;
    vector_each(each, &images->all) {
        struct image *image = *each;
        if (!image->is_marked && !image->is_pinned) {
            image_free(image);
            continue;
        }
        image->is_marked = image->is_sampled = false;
        id_map_put(&images->by_key, image->key, kept);
        images->all.items[kept++] = image;
    }
    images->all.count = kept;
}

void images_free(struct images *images)
{
    vector_each(image, &images->all)
        image_free(*image);
    vector_free(&images->all);
    id_map_free(&images->by_key);
}
