#include "recorder/images/perf_map.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/host/procfs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define CHUNK_BYTES (256 * KIB)
/* A longer file is read over several turns, so that samples do not wait for it. */
#define MOST_CHUNKS_A_TURN 256
/* A process's start is known to a clock tick, and a file's time to a jiffy. */
#define JIFFY_NS (10 * NS_PER_MS)
#define CLOCK_SLACK_NS (5 * JIFFY_NS)

void perf_map_open(struct perf_map *file, const struct host *host, uint32_t pid)
{
    *file = (struct perf_map){
        .folder_fd = host_open(host, O_PATH | O_DIRECTORY | O_NOFOLLOW, "/proc/%" PRIu32 "/root/tmp", pid),
        .file_name = text_format("perf-%" PRIu32 ".map", procfs_status_number(host, pid, "NSpid:", pid)),
        .owner = procfs_status_number(host, pid, "Uid:", 0)};
    struct procfs_stat status;
    if (procfs_stat(host, pid, &status))
        file->started_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME) + status.started_boot_ns;
}

void perf_map_close(struct perf_map *file)
{
    descriptor_release(&file->folder_fd);
    free(file->file_name);
}

static bool is_believable(struct perf_map *file, const struct stat *status)
{
    if (timespec_ns(status->st_mtim) + CLOCK_SLACK_NS < file->started_unix_ns)
        return false;
    file->is_refused = !S_ISREG(status->st_mode) || (status->st_uid != 0 && status->st_uid != file->owner);
    return !file->is_refused;
}

static int open_map(struct perf_map *file, struct stat *status)
{
    if (fstatat(file->folder_fd, file->file_name, status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !is_believable(file, status))
        return -1;
    int fd =
        openat(file->folder_fd, file->file_name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (fd >= 0 && (fstat(fd, status) != 0 || !is_believable(file, status)))
        descriptor_release(&fd);
    return fd;
}

bool perf_map_is_newer(struct perf_map *file, uint64_t unix_ns)
{
    struct stat status;
    AUTO_CLOSE int fd = open_map(file, &status);
    return fd >= 0 && timespec_ns(status.st_mtim) > unix_ns + JIFFY_NS;
}

static void read_tail(int fd, uint64_t end, char tail[PERF_MAP_TAIL_BYTES])
{
    const size_t size = end < PERF_MAP_TAIL_BYTES ? (size_t)end : PERF_MAP_TAIL_BYTES;
    memset(tail, 0, PERF_MAP_TAIL_BYTES);
    file_read_at(fd, tail, size, end - size);
}

void perf_map_read(struct perf_map *file, struct jit_map *map, uint64_t last_read_ns)
{
    struct jit_arrival arrival = {.absent_ns = last_read_ns};
    struct stat status;
    AUTO_CLOSE int fd = open_map(file, &status);
    if (fd < 0)
        return;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const uint64_t written_ns = timespec_ns(status.st_mtim) + JIFFY_NS - (clock_ns(CLOCK_REALTIME) - now_ns);
    arrival.present_ns = written_ns > arrival.absent_ns && written_ns < now_ns ? written_ns : now_ns;
    char tail[PERF_MAP_TAIL_BYTES];
    read_tail(fd, file->read_bytes, tail);
    if (memcmp(tail, file->tail, PERF_MAP_TAIL_BYTES) != 0)
        file->read_bytes = 0;

    AUTO_FREE char *chunk = memory_resize(NULL, CHUNK_BYTES, 1);
    for (int turn = 0; turn < MOST_CHUNKS_A_TURN && file->read_bytes < (uint64_t)status.st_size; turn++) {
        const uint64_t left = (uint64_t)status.st_size - file->read_bytes;
        const ssize_t got =
            file_read_at(fd, chunk, left < CHUNK_BYTES ? (size_t)left : CHUNK_BYTES, file->read_bytes);
        const size_t used = got > 0 ? jit_map_add(map, chunk, (size_t)got, arrival) : 0;
        if (!used && got != (ssize_t)CHUNK_BYTES)
            break;
        file->read_bytes += used ? used : CHUNK_BYTES;
    }
    read_tail(fd, file->read_bytes, file->tail);
}
