#include "recorder/images/image.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/images/fingerprints.h"
#include "recorder/unwind/inference.h"
#include "symbols/debug_file.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/resource.h>
#include <unistd.h>

/* Reading a file's headers and debug file, and copying it, take a few descriptors besides its own. */
#define SPARE_DESCRIPTORS 8
#define MOST_PASSED_OVER 16

struct image *image_new(const struct host *host, struct open_images *open_images, enum image_kind kind,
                        const char *path)
{
    struct image *image = memory_new(1, sizeof *image);
    *image = (struct image){.record = {.kind = kind, .path = text_copy(path)},
                            .host = host,
                            .open_images = open_images,
                            .fd = -1};
    return image;
}

static void let_go(struct image *image)
{
    TAILQ_REMOVE(&image->open_images->queue, image, in_queue);
    image->open_images->count--;
    descriptor_release(&image->fd);
}

static void hold(struct image *image, int *fd)
{
    if (!image->open_images->count++)
        TAILQ_INIT(&image->open_images->queue);
    TAILQ_INSERT_TAIL(&image->open_images->queue, image, in_queue);
    image->fd = *fd;
    *fd = -1;
}

void image_free(struct image *image)
{
    if (image->fd >= 0)
        let_go(image);
    unwind_tables_free(image->tables);
    inference_free(image->inference);
    fingerprints_free(image->fingerprints);
    free(image->found_at);
    free((char *)image->record.path);
    free(image);
}

/* A file that has been deleted could not be opened again, so a few of those are passed over. */
static void close_oldest(struct open_images *open)
{
    for (int turn = 0; open->count; turn++) {
        struct image *oldest = TAILQ_FIRST(&open->queue);
        struct stat status;
        if (turn == MOST_PASSED_OVER || fstat(oldest->fd, &status) != 0 || status.st_nlink) {
            let_go(oldest);
            return;
        }
        TAILQ_REMOVE(&open->queue, oldest, in_queue);
        TAILQ_INSERT_TAIL(&open->queue, oldest, in_queue);
    }
}

int image_open_path(struct image *image, const char *path)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &limit);
    if (image->open_images->count >= limit.rlim_cur / 2)
        close_oldest(image->open_images);
    const int fd = file_open_regular(path);
    /* Events may have used up the other half. A new descriptor has the lowest free number, which shows that.
     */
    if (fd < 0 ? errno != EMFILE && errno != ENFILE : (rlim_t)fd + SPARE_DESCRIPTORS < limit.rlim_cur)
        return fd;
    for (int i = 0; i < SPARE_DESCRIPTORS; i++)
        close_oldest(image->open_images);
    return fd < 0 ? file_open_regular(path) : fd;
}

void image_adopt(struct image *image, int *fd, const char *path, const struct identity *identity)
{
    struct stat status = {0};
    fstat(*fd, &status);
    free(image->found_at);
    image->found_at = text_copy(path);
    image->record.identity = *identity;
    image->device = status.st_dev;
    image->inode = status.st_ino;
    image->is_read = true;
    hold(image, fd);
}

static bool is_as_adopted(const struct image *image, int fd)
{
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == image->device && status.st_ino == image->inode &&
           (uint64_t)status.st_size == image->record.identity.size &&
           timespec_ns(status.st_mtim) == image->record.identity.modified_ns;
}

static void reopen(struct image *image, const char *path)
{
    AUTO_CLOSE int fd = image->fd < 0 ? image_open_path(image, path) : -1;
    if (fd >= 0 && is_as_adopted(image, fd))
        hold(image, &fd);
}

int image_fd(struct image *image)
{
    if (image->fd < 0 && image->is_read) {
        AUTO_FREE char *as_seen =
            host_path(image->host, "/proc/%" PRIu32 "/root%s", image->pid, image->record.path);
        reopen(image, image->found_at);
        reopen(image, as_seen);
        reopen(image, image->record.path);
        /* If the file has gone meanwhile, it was lost for want of descriptors. */
        image->errnum = image->fd < 0 ? EMFILE : 0;
        image->is_read = image->fd >= 0;
    }
    return image->fd;
}

bool image_is_unchanged(struct image *image)
{
    return image_fd(image) >= 0 && is_as_adopted(image, image->fd);
}

size_t image_read(struct image *image, uint64_t offset, uint8_t *bytes, size_t size)
{
    const struct image_record *record = &image->record;
    if (record->contents && offset < record->contents_size) {
        size = size < record->contents_size - offset ? size : (size_t)(record->contents_size - offset);
        memcpy(bytes, record->contents + offset, size);
        return size;
    }
    const ssize_t got = image_fd(image) < 0 ? -1 : file_read_at(image->fd, bytes, size, offset);
    return got > 0 && is_as_adopted(image, image->fd) ? (size_t)got : 0;
}

/* objcopy --only-keep-debug moves .debug_frame there, with the rest of the debug information. */
static void add_debug_file(struct image *image)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_from_fd(image->fd, image->record.path, &file));
    if (!file || elf_file_has_dwarf(file))
        return;
    AUTO_FREE char *root = host_path(image->host, "/proc/%" PRIu32 "/root", image->pid);
    const struct debug_search search = {.root = access(root, X_OK) == 0 ? root : NULL};
    CLEANUP(elf_file_release)
    struct elf_file *debug = debug_file_find(&search, image->record.path, &image->record.identity, file);
    if (debug && (elf_file_section(debug, ".debug_frame") || elf_file_section(debug, ".zdebug_frame")))
        unwind_tables_add_debug_file(image->tables, debug->fd);
}

struct unwind_tables *image_tables(struct image *image)
{
    if (!image->tables && image->record.contents) {
        image->tables = unwind_tables_from_memory(image->record.contents, image->record.contents_size);
    } else if (!image->tables && image_is_unchanged(image)) {
        image->tables = unwind_tables_from_file(image->fd);
        if (unwind_tables_want_debug_file(image->tables))
            add_debug_file(image);
    }
    return image->tables;
}

static size_t read_code(void *image, uint64_t offset, uint8_t *bytes, size_t size)
{
    return image_read(image, offset, bytes, size);
}

struct inference *image_inference(struct image *image)
{
    if (!image->inference && image_tables(image) && unwind_tables_are_native(image->tables))
        image->inference = inference_new(read_code, image);
    return image->inference;
}
