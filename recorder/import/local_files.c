#include "recorder/import/local_files.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"
#include "recorder/host/host.h"
#include "symbols/binary/image_file.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/utsname.h>

#define DELETED_SUFFIX " (deleted)"
/* perf's clock may be behind CLOCK_MONOTONIC by this much, and by one part in CLOCK_DRIFT of the time since
 * boot. If it is further behind, a file that was new at the time merely gets no names. */
#define CLOCK_SLACK_NS (2 * NS_PER_S)
#define CLOCK_DRIFT 5000

struct identity build_id_to_identity(const struct build_id *build_id)
{
    struct identity identity = {.build_id_size = build_id->size};
    memcpy(identity.build_id, build_id->bytes, build_id->size);
    return identity;
}

static struct build_id build_id_of(const uint8_t *bytes, uint32_t size)
{
    struct build_id build_id = {.size = size};
    if (size)
        memcpy(build_id.bytes, bytes, size);
    return build_id;
}

char *local_files_cached(const struct build_id *build_id, const char *name)
{
    const char *home = getenv("HOME");
    const struct identity identity = build_id_to_identity(build_id);
    const struct identity_text hex = identity_text(&identity);
    if (!home || !*home || !build_id->size)
        return text_copy("");
    return text_format("%s/.debug/.build-id/%.2s/%s%s%s", home, hex.text, hex.text + 2, *name ? "/" : "",
                       name);
}

static void find_by_build_id(struct local_file *local)
{
    const struct identity identity = build_id_to_identity(&local->build_id);
    CLEANUP(elf_file_release) struct elf_file *found = NULL;
    error_free(image_file_find(&(struct binary_search){0}, local->path, &identity, &found));
    local->found_at = found ? text_copy(found->path) : NULL;
}

/* The latest date at which the mapping can have been made. If the file is from this boot, its time says when;
 * if it is from an earlier one, that date is too late, and the file's own date is the better bound. */
static uint64_t latest_unix_ns(const struct perf_file *file, uint64_t time_ns)
{
    const uint64_t now_ns = clock_ns(CLOCK_REALTIME);
    const uint64_t written_ns = file->written_unix_ns ? file->written_unix_ns : now_ns;
    const uint64_t offset_ns = file->description.unix_offset_ns ? file->description.unix_offset_ns
                                                                : now_ns - clock_ns(CLOCK_MONOTONIC);
    const uint64_t mapped_ns = offset_ns + time_ns + time_ns / CLOCK_DRIFT + CLOCK_SLACK_NS;
    return time_ns && mapped_ns < written_ns ? mapped_ns : written_ns;
}

static bool is_same_inode(const struct perf_file *file, int fd, const struct side_band *record,
                          uint64_t time_ns)
{
    struct stat status;
    struct utsname system;
    if (fstat(fd, &status) != 0 || uname(&system) != 0 || status.st_ino != record->mapping.inode)
        return false;
    /* On btrfs and overlayfs, stat gives another device than the kernel's record does. */
    const char *host = file->description.host;
    if (host ? strcmp(host, system.nodename) != 0 : status.st_dev != record->mapping.device)
        return false;
    long generation = 0;
    if (record->inode_generation && ioctl(fd, FS_IOC_GETVERSION, &generation) == 0 &&
        (uint32_t)generation != (uint32_t)record->inode_generation)
        return false;
    /* The time of modification can be set at will, so it is believed only where a new link explains a later
     * change of status. perf makes such links, in its cache. */
    const uint64_t latest_ns = latest_unix_ns(file, time_ns);
    return timespec_ns(status.st_ctim) <= latest_ns ||
           (status.st_nlink > 1 && timespec_ns(status.st_mtim) <= latest_ns);
}

static void find_by_inode(const struct perf_file *file, struct local_file *local,
                          const struct side_band *record, uint64_t time_ns)
{
    AUTO_CLOSE int fd = file_open_regular(local->path);
    CLEANUP(elf_file_release) struct elf_file *found = NULL;
    if (fd >= 0 && is_same_inode(file, fd, record, time_ns))
        error_free(elf_file_from_fd(fd, local->path, &found));
    if (!found)
        return;
    local->found_at = text_copy(local->path);
    local->build_id = build_id_of(found->identity.build_id, found->identity.build_id_size);
}

static void read_own_vdso(byte_buffer *contents)
{
    AUTO_FREE char *maps = host_read_text(&this_host, "/proc/self/maps");
    struct mapping_report own;
    for (char *rest = maps; mapping_next(&rest, &own);)
        if (strcmp(own.path, "[vdso]") == 0 && own.size <= IMAGE_MAX_CONTENTS)
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is mapped in this process */
            buffer_bytes(contents, (const void *)(uintptr_t)own.start, (size_t)own.size);
}

/* Keeps the contents if they have the build-id that is wanted, or if none is. */
static bool check_vdso(struct local_file *local)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    if (local->contents.count)
        error_free(elf_file_from_memory(local->contents.items, local->contents.count, local->path, &file));
    const struct identity wanted = build_id_to_identity(&local->build_id);
    if (!file || (wanted.build_id_size && !identity_matches(&wanted, &file->identity)))
        buffer_free(&local->contents);
    return local->contents.count;
}

static void find_vdso(const struct local_files *files, struct local_file *local, bool has_our_word_size)
{
    if (local->build_id.size || (files->is_this_kernel && has_our_word_size))
        read_own_vdso(&local->contents);
    if (check_vdso(local))
        return;
    AUTO_FREE char *path = local_files_cached(&local->build_id, "vdso");
    AUTO_CLOSE int fd = file_open_regular(path);
    if (fd >= 0)
        error_free(file_read_all(fd, IMAGE_MAX_CONTENTS, &local->contents));
    if (local->contents.count > IMAGE_MAX_CONTENTS)
        buffer_free(&local->contents);
    check_vdso(local);
}

static struct build_id recorded_build_id(const struct description *description,
                                         const struct mapping_report *mapping)
{
    if (mapping->build_id_size)
        return build_id_of(mapping->build_id, mapping->build_id_size);
    /* On a 64-bit kernel, perf lists the vdso of 32-bit programs under a name of its own. */
    const bool is_low_vdso = strcmp(mapping->path, "[vdso]") == 0 && mapping->start <= UINT32_MAX &&
                             description->architecture && strstr(description->architecture, "64");
    const struct build_id *listed =
        description_build_id(description, is_low_vdso ? "[vdso32]" : mapping->path);
    return listed ? *listed : (struct build_id){0};
}

static const struct local_file *look_up(struct local_files *files, const struct side_band *record,
                                        uint64_t time_ns)
{
    const struct mapping_report *mapping = &record->mapping;
    const struct build_id build_id = recorded_build_id(&files->file->description, mapping);
    const bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
    const bool has_our_word_size = (mapping->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);
    const uint64_t parts[] = {interner_hash(mapping->path, strlen(mapping->path)),
                              interner_hash(build_id.bytes, build_id.size),
                              mapping->device,
                              mapping->inode,
                              record->inode_generation,
                              is_vdso && has_our_word_size};
    const uint32_t index =
        id_map_intern(&files->by_key, interner_hash(parts, sizeof parts), files->all.count);
    if (index < files->all.count)
        return files->all.items[index];

    struct local_file *local = memory_new(1, sizeof *local);
    *local = (struct local_file){.path = text_copy(mapping->path), .build_id = build_id};
    vector_push(&files->all, local);
    if (text_ends_with(local->path, DELETED_SUFFIX))
        local->path[strlen(local->path) - strlen(DELETED_SUFFIX)] = '\0';
    if (is_vdso)
        find_vdso(files, local, has_our_word_size);
    else if (build_id.size)
        find_by_build_id(local);
    else if (mapping->inode)
        find_by_inode(files->file, local, record, time_ns);
    return local;
}

struct mapping_report local_files_complete(struct local_files *files, const struct side_band *record,
                                           uint64_t time_ns)
{
    const struct local_file *local = look_up(files, record, time_ns);
    /* Old kernels give the vdso's address as its offset. */
    const uint64_t offset = strcmp(local->path, "[vdso]") == 0 ? 0 : record->mapping.offset;
    /* Without a time, the pipeline will not date the file by this machine's clock. */
    return (struct mapping_report){.start = record->mapping.start,
                                   .size = record->mapping.size,
                                   .offset = offset,
                                   .path = local->path,
                                   .inode = record->mapping.inode,
                                   .build_id = local->build_id.bytes,
                                   .build_id_size = local->build_id.size,
                                   .found_at = local->found_at,
                                   .contents = local->contents.items,
                                   .contents_size = local->contents.count};
}

void local_files_free(struct local_files *files)
{
    vector_each(local, &files->all) {
        free((*local)->path);
        free((*local)->found_at);
        buffer_free(&(*local)->contents);
        free(*local);
    }
    vector_free(&files->all);
    id_map_free(&files->by_key);
}
