#include "recorder/images/jit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/host/procfs.h"
#include "recorder/images/jit_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define CHUNK_BYTES (256 * KIB)
/* A longer file is read over several turns, so that samples do not wait for it. */
#define MOST_CHUNKS_A_TURN 256
#define TAIL_BYTES 64
/* A process's start is known to a clock tick, and a file's time to a jiffy. */
#define JIFFY_NS (10 * NS_PER_MS)
#define CLOCK_SLACK_NS (5 * JIFFY_NS)
/* An image's instance is the jit's, plus the map's epoch and a layer in these bits. */
#define LAYER_BITS 8
#define INSTANCE_BITS 24

struct jit {
    int folder_fd;
    char *file_name;
    uint32_t owner;
    uint64_t started_unix_ns, instance;
    bool is_released, is_refused, was_read_for_flush;

    uint64_t read_ns, read_bytes;
    char tail[TAIL_BYTES]; /* of what was read, to notice a file that was written anew */
    struct jit_map map;
    struct image_record *images[JIT_NO_LAYER + 1];
};

struct jit *jits_add(struct jits *jits, uint32_t pid)
{
    struct jit *jit = memory_new(1, sizeof *jit);
    jit->folder_fd =
        host_open(jits->host, O_PATH | O_DIRECTORY | O_NOFOLLOW, "/proc/%" PRIu32 "/root/tmp", pid);
    jit->file_name =
        text_format("perf-%" PRIu32 ".map", procfs_status_number(jits->host, pid, "NSpid:", pid));
    jit->owner = procfs_status_number(jits->host, pid, "Uid:", 0);
    struct procfs_stat status;
    if (procfs_stat(jits->host, pid, &status))
        jit->started_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + status.started_boot_ns;
    /* Recordings of other runs and hosts are read together, and must not share instances. */
    if (!jits->last_instance)
        jits->last_instance = (clock_ns(CLOCK_REALTIME) + (uint64_t)getpid()) * UINT64_C(0x9e3779b97f4a7c15);
    jit->instance = ++jits->last_instance << INSTANCE_BITS;
    vector_push(&jits->all, jit);
    return jit;
}

static bool is_believable(struct jit *jit, const struct stat *status)
{
    if (timespec_ns(status->st_mtim) + CLOCK_SLACK_NS < jit->started_unix_ns)
        return false;
    jit->is_refused = !S_ISREG(status->st_mode) || (status->st_uid != 0 && status->st_uid != jit->owner);
    return !jit->is_refused;
}

static int open_map(struct jit *jit, struct stat *status)
{
    if (fstatat(jit->folder_fd, jit->file_name, status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !is_believable(jit, status))
        return -1;
    int fd =
        openat(jit->folder_fd, jit->file_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, status) != 0 || !is_believable(jit, status)))
        descriptor_release(&fd);
    return fd;
}

static void read_tail(int fd, uint64_t end, char tail[TAIL_BYTES])
{
    const size_t size = end < TAIL_BYTES ? (size_t)end : TAIL_BYTES;
    memset(tail, 0, TAIL_BYTES);
    file_read_at(fd, tail, size, end - size);
}

static void read_new_lines(struct jit *jit)
{
    struct jit_arrival arrival = {.absent_ns = jit->read_ns};
    jit->read_ns = clock_ns(CLOCK_MONOTONIC);
    struct stat status;
    AUTO_CLOSE int fd = open_map(jit, &status);
    if (fd < 0)
        return;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const uint64_t written_ns = timespec_ns(status.st_mtim) + JIFFY_NS - (clock_ns(CLOCK_REALTIME) - now_ns);
    arrival.present_ns = written_ns > arrival.absent_ns && written_ns < now_ns ? written_ns : now_ns;
    char tail[TAIL_BYTES];
    read_tail(fd, jit->read_bytes, tail);
    if (memcmp(tail, jit->tail, TAIL_BYTES) != 0)
        jit->read_bytes = 0;

    AUTO_FREE char *chunk = memory_resize(NULL, CHUNK_BYTES, 1);
    for (int turn = 0; turn < MOST_CHUNKS_A_TURN && jit->read_bytes < (uint64_t)status.st_size; turn++) {
        const uint64_t left = (uint64_t)status.st_size - jit->read_bytes;
        const ssize_t got =
            file_read_at(fd, chunk, left < CHUNK_BYTES ? (size_t)left : CHUNK_BYTES, jit->read_bytes);
        const size_t used = got > 0 ? jit_map_add(&jit->map, chunk, (size_t)got, arrival) : 0;
        if (!used && got != (ssize_t)CHUNK_BYTES)
            break;
        jit->read_bytes += used ? used : CHUNK_BYTES;
    }
    read_tail(fd, jit->read_bytes, jit->tail);
}

static uint64_t instance_of(const struct jit *jit, uint32_t layer)
{
    return jit->instance | ((jit->map.epoch << LAYER_BITS | layer) & ((1U << INSTANCE_BITS) - 1));
}

struct image_record *jit_image(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    if (time_ns > jit->read_ns)
        read_new_lines(jit);
    const uint32_t layer = jit_map_layer(&jit->map, address, time_ns);
    if (!jit->images[layer])
        jit->images[layer] = memory_new(1, sizeof(struct image_record));
    struct image_record *image = jit->images[layer];
    if (!image->path || image->instance != instance_of(jit, layer))
        *image =
            (struct image_record){.kind = IMAGE_JIT, .path = "[jit]", .instance = instance_of(jit, layer)};
    return image;
}

void jit_release(struct jit *jit)
{
    if (jit)
        jit->is_released = true;
}

enum name_answer jits_find_name(struct jits *jits, const struct image_record *image, uint64_t address,
                                struct name_record *name)
{
    const uint32_t layer = image->instance & ((1U << LAYER_BITS) - 1);
    vector_each(each, &jits->all) {
        struct jit *jit = *each;
        if (jit->instance >> INSTANCE_BITS != image->instance >> INSTANCE_BITS)
            continue;
        if (!jit->was_read_for_flush)
            read_new_lines(jit);
        jit->was_read_for_flush = true;
        if (image->instance != instance_of(jit, layer) || layer == JIT_NO_LAYER)
            break;
        return jit_map_find(&jit->map, layer, address, name) ? NAME_FOUND : NAME_LATER;
    }
    return NAME_NONE;
}

static void jit_free(struct jit *jit)
{
    descriptor_release(&jit->folder_fd);
    free(jit->file_name);
    jit_map_free(&jit->map);
    for (size_t i = 0; i < COUNT_OF(jit->images); i++)
        free(jit->images[i]);
    free(jit);
}

char *jits_refusal(const struct jits *jits)
{
    vector_each(jit, &jits->all)
        if ((*jit)->is_refused)
            return text_format("JIT names in /tmp/%s were not used: it must be a plain file that root or the "
                               "process's user owns.",
                               (*jit)->file_name);
    return NULL;
}

void jits_sweep(struct jits *jits)
{
    size_t kept = 0;
    vector_each(jit, &jits->all) {
        (*jit)->was_read_for_flush = false;
        if ((*jit)->is_released)
            jit_free(*jit);
        else
            jits->all.items[kept++] = *jit;
    }
    jits->all.count = kept;
}

void jits_free(struct jits *jits)
{
    vector_each(jit, &jits->all)
        jit_free(*jit);
    vector_free(&jits->all);
}
