#include "symbols/cache/cache.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/interner.h"
#include "base/system.h"
#include "base/text.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* Only files whose names end so are ever removed, in case the folder is shared with something else. */
#define ENTRY_SUFFIX ".prec-cache"
#define CHECKSUM_BYTES 4
#define LARGEST_ENTRY_FRACTION 4
/* An entry's modification time tells when it was last used, to within this much. */
#define USE_TIME_STEP_NS (60 * NS_PER_S)
/* The folder, its parent and its grandparent may be made: names, prec and .cache, but never a home. */
#define MOST_FOLDERS_MADE 3

struct cache {
    char *path;
    uint64_t most_bytes;
    pthread_mutex_t lock; /* held to open the folder */
    int folder;           /* -1 until it is open */
    atomic_bool has_stored;
};

struct cache *cache_new(const char *folder, uint64_t most_bytes)
{
    struct cache *cache = memory_new(1, sizeof *cache);
    *cache = (struct cache){text_copy(folder), most_bytes, PTHREAD_MUTEX_INITIALIZER, -1, false};
    return cache;
}

/* The XDG specification says to ignore a relative path. */
static const char *absolute_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value == '/' ? value : NULL;
}

struct error *cache_from_environment(struct cache **cache)
{
    *cache = NULL;
    uint64_t most_bytes = CACHE_DEFAULT_BYTES;
    const char *size = getenv("PREC_CACHE_SIZE"), *own = getenv("PREC_CACHE_DIR");
    if (size && *size)
        TRY(error_prefix(quantity_parse_size(size, &most_bytes), "PREC_CACHE_SIZE"));
    const char *base = absolute_variable("XDG_CACHE_HOME"), *home = absolute_variable("HOME");
    AUTO_FREE char *folder = own && *own ? text_copy(own)
                             : base      ? text_format("%s/prec/names", base)
                             : home      ? text_format("%s/.cache/prec/names", home)
                                         : NULL;
    if (folder && most_bytes)
        *cache = cache_new(folder, most_bytes);
    return NULL;
}

/* Under sudo, HOME may be another user's, who could not remove what root left there. So a folder is made only
 * in one that is the user's own, or root's as /tmp is. */
static bool make_folder(const char *path, unsigned most_levels)
{
    AUTO_FREE char *parent = text_format("%.*s", (int)(text_basename(path) - path), path);
    for (size_t length = strlen(parent); length > 1 && parent[length - 1] == '/'; length--)
        parent[length - 1] = '\0';
    struct stat status;
    if (stat(*parent ? parent : ".", &status) != 0) {
        if (errno != ENOENT || most_levels == 1 || !make_folder(parent, most_levels - 1))
            return false;
    } else if (status.st_uid != geteuid() && status.st_uid != 0) {
        return false;
    }
    return mkdir(path, 0700) == 0 || errno == EEXIST;
}

/* Whoever else could write there could have us show any names. */
static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static int open_private_folder(const char *path)
{
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct stat status;
    if (folder >= 0 && (fstat(folder, &status) != 0 || !is_private(&status)))
        descriptor_release(&folder);
    return folder;
}

/* The folder's descriptor, which the cache owns; or -1. */
static int reach_folder(struct cache *cache, bool may_make)
{
    if (!cache)
        return -1;
    pthread_mutex_lock(&cache->lock);
    if (cache->folder < 0)
        cache->folder = open_private_folder(cache->path);
    if (cache->folder < 0 && may_make && make_folder(cache->path, MOST_FOLDERS_MADE))
        cache->folder = open_private_folder(cache->path);
    const int folder = cache->folder;
    pthread_mutex_unlock(&cache->lock);
    return folder;
}

struct cache_key cache_key_new(const char *label_format, ...)
{
    static const char sources[] =
#include "naming_checksum.inc"
        ;
    TEXT_FORMAT_ARGUMENTS(label, label_format);
    struct cache_key key = {.label = text_copy(label)};
    buffer_blob(&key.bytes, label, strlen(label));
    buffer_bytes(&key.bytes, sources, sizeof sources);
    /* Machines of several kinds can share a home. */
    const size_t word = 1;
    buffer_blob(&key.bytes, &word, sizeof word);
    return key;
}

void cache_key_free(struct cache_key *key)
{
    memory_release(&key->label);
    buffer_free(&key->bytes);
}

static char *entry_name(const struct cache_key *key)
{
    return text_format("%s-%016" PRIx64 ENTRY_SUFFIX, key->label,
                       interner_hash(key->bytes.items, key->bytes.count));
}

/* What follows an entry's contents. */
static byte_buffer make_trailer(const struct cache_key *key, const struct cursor *parts, size_t count)
{
    uint32_t checksum = 0;
    for (size_t i = 0; i < count; i++)
        if (parts[i].left)
            checksum = libdeflate_crc32(checksum, parts[i].at, parts[i].left);
    byte_buffer trailer = {0};
    buffer_bytes(&trailer, key->bytes.items, key->bytes.count);
    buffer_fixed(&trailer, checksum, CHECKSUM_BYTES);
    return trailer;
}

/* A descriptor, with the size of the contents in *size; or -1. */
static int open_entry(struct cache *cache, const struct cache_key *key, size_t *size)
{
    const int folder = reach_folder(cache, false);
    if (folder < 0)
        return -1;
    AUTO_FREE char *name = entry_name(key);
    int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    const size_t trailer_size = key->bytes.count + CHECKSUM_BYTES;
    if (fd < 0 || fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
        (uint64_t)status.st_size < trailer_size || (uint64_t)status.st_size > GIB ||
        (uint64_t)status.st_size > cache->most_bytes / LARGEST_ENTRY_FRACTION) {
        descriptor_release(&fd);
        return -1;
    }
    if (clock_ns(CLOCK_REALTIME) - timespec_ns(status.st_mtim) > USE_TIME_STEP_NS)
        futimens(fd, NULL);
    *size = (size_t)status.st_size - trailer_size;
    return fd;
}

static bool read_entry(int fd, const struct cache_key *key, void *bytes, size_t size)
{
    if (file_read_at(fd, bytes, size, 0) != (ssize_t)size)
        return false;
    const struct cursor contents = cursor_over(bytes, size);
    CLEANUP(buffer_free) byte_buffer expected = make_trailer(key, &contents, 1);
    AUTO_FREE void *found = memory_new(expected.count, 1);
    return file_read_at(fd, found, expected.count, size) == (ssize_t)expected.count &&
           memcmp(found, expected.items, expected.count) == 0;
}

bool cache_load(struct cache *cache, const struct cache_key *key, byte_buffer *contents)
{
    size_t size = 0;
    AUTO_CLOSE int fd = open_entry(cache, key, &size);
    if (fd < 0)
        return false;
    *contents = (byte_buffer){memory_resize(NULL, size, 1), size, size};
    if (read_entry(fd, key, contents->items, size))
        return true;
    buffer_free(contents);
    return false;
}

bool cache_load_into(struct cache *cache, const struct cache_key *key, void *bytes, size_t size)
{
    size_t found_size = 0;
    AUTO_CLOSE int fd = open_entry(cache, key, &found_size);
    if (fd < 0 || found_size != size)
        return false;
    if (read_entry(fd, key, bytes, size))
        return true;
    memset(bytes, 0, size);
    return false;
}

/* Writing past ulimit -f would end the process. */
static bool may_write(const struct cache *cache, uint64_t size)
{
    struct rlimit limit;
    return size <= cache->most_bytes / LARGEST_ENTRY_FRACTION && getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
           size <= limit.rlim_cur;
}

static bool write_parts(int fd, const struct cursor *parts, size_t count, const byte_buffer *trailer)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < count; offset += parts[i++].left)
        if (file_write_at(fd, parts[i].at, parts[i].left, offset) != 0)
            return false;
    return file_write_at(fd, trailer->items, trailer->count, offset) == 0;
}

void cache_store(struct cache *cache, const struct cache_key *key, const struct cursor *parts, size_t count)
{
    const int folder = reach_folder(cache, true);
    if (folder < 0)
        return;
    uint64_t size = key->bytes.count + CHECKSUM_BYTES;
    for (size_t i = 0; i < count; i++)
        size += parts[i].left;
    /* ext4 writes a file out at once if it is renamed over another, and the checksum makes that needless. */
    AUTO_FREE char *name = entry_name(key);
    unlinkat(folder, name, 0);
    if (!may_write(cache, size))
        return;
    cache->has_stored = true;
    AUTO_FREE char *draft =
        text_format("draft-%d-%" PRIx64 ENTRY_SUFFIX, (int)system_thread_id(), clock_ns(CLOCK_REALTIME));
    AUTO_CLOSE int fd = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    CLEANUP(buffer_free) byte_buffer trailer = make_trailer(key, parts, count);
    if (fd >= 0 && (!write_parts(fd, parts, count, &trailer) || renameat(folder, draft, folder, name) != 0))
        unlinkat(folder, draft, 0);
}

struct listed_entry {
    char *name;
    uint64_t used_ns, size;
};

static int compare_latest_first(const void *left, const void *right)
{
    return ORDER(((const struct listed_entry *)right)->used_ns, ((const struct listed_entry *)left)->used_ns);
}

/* The drafts of processes that were killed grow old and go like any entry. */
static void trim(const struct cache *cache, DIR *folder)
{
    VECTOR(struct listed_entry) entries = {0};
    struct stat status;
    for (const struct dirent *file; (file = readdir(folder));)
        if (text_ends_with(file->d_name, ENTRY_SUFFIX) &&
            fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0)
            vector_push(&entries, (struct listed_entry){text_copy(file->d_name), timespec_ns(status.st_mtim),
                                                        (uint64_t)status.st_size});
    vector_sort(&entries, compare_latest_first);
    uint64_t kept_bytes = 0;
    size_t kept_count = 0;
    vector_each(entry, &entries) {
        if (kept_count < CACHE_MAX_ENTRIES && entry->size <= cache->most_bytes - kept_bytes) {
            kept_bytes += entry->size;
            kept_count++;
        } else {
            unlinkat(dirfd(folder), entry->name, 0);
        }
        free(entry->name);
    }
    vector_free(&entries);
}

void cache_close(struct cache *cache)
{
    if (!cache)
        return;
    DIR *folder = cache->has_stored ? fdopendir(cache->folder) : NULL;
    if (folder) {
        trim(cache, folder);
        closedir(folder);
    } else {
        descriptor_release(&cache->folder);
    }
    free(cache->path);
    free(cache);
}
