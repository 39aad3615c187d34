#include "recorder/ptrace/maps.h"

#include "base/clock.h"
#include "base/sorted.h"
#include "recorder/host/host.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

/* Each kind of rereading may use 1/30 of the time, so it waits 30 times its duration before the next. */
#define REST_FACTOR 30
#define MOST_CREDIT_NS (100 * NS_PER_MS)

/* struct procmap_query and its ioctl, with which Linux 6.11 describes the mapping at one address. */
struct mapping_query {
    uint64_t size, flags, address;
    uint64_t start, end, permissions, page_size, offset, inode;
    uint32_t device_major, device_minor, path_size, build_id_size;
    uint64_t path, build_id;
};
#define MAPPING_QUERY _IOWR('f', 17, struct mapping_query)

static const struct mapping_report *find(const struct maps *maps, uint64_t address)
{
    const size_t above = sorted_first_above(&maps->mappings, start, address);
    const struct mapping_report *mapping = above ? &maps->mappings.items[above - 1] : NULL;
    return mapping && address - mapping->start < mapping->size ? mapping : NULL;
}

static bool is_same(const struct mapping_report *left, const struct mapping_report *right)
{
    return left && right && left->start == right->start && left->size == right->size &&
           left->offset == right->offset && left->inode == right->inode &&
           strcmp(left->path, right->path) == 0;
}

static struct maps read_current(uint32_t pid, pid_t tid)
{
    struct maps current = {.pid = pid, .text = host_read_text(&this_host, "/proc/%d/maps", tid)};
    struct mapping_report mapping;
    for (char *rest = current.text; mapping_next(&rest, &mapping);)
        vector_push(&current.mappings, mapping);
    return current;
}

static void adopt(struct maps *maps, struct maps *current, struct feed *feed)
{
    bool has_news = false;
    vector_each(mapping, &current->mappings) {
        if (!is_same(mapping, find(maps, mapping->start))) {
            feed_map(feed, maps->pid, mapping);
            has_news = true;
        }
    }
    /* The files are best opened while the process still has them. */
    if (has_news)
        feed_wake(feed);
    maps_forget(maps);
    maps->text = current->text;
    maps->mappings = current->mappings;
}

bool maps_read_program(struct maps *maps, const char *executable, struct feed *feed)
{
    struct maps current = read_current(maps->pid, (pid_t)maps->pid);
    /* The pipeline takes the first mapping after an exec for the executable's. */
    vector_each(mapping, &current.mappings) {
        if (strcmp(mapping->path, executable) == 0) {
            feed_map(feed, maps->pid, mapping);
            adopt(maps, &current, feed);
            return true;
        }
    }
    maps_forget(&current);
    return false;
}

/* Given the calling thread's CPU time before a reading. A few readings may follow each other at once. */
static void take_rest(uint64_t *next_ns, uint64_t start_cpu_ns)
{
    *next_ns = MAX(*next_ns, clock_ns(CLOCK_MONOTONIC) - MOST_CREDIT_NS) +
               (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns) * REST_FACTOR;
}

static bool is_in_place(const struct mapping_report *mapping, pid_t tid)
{
    if (!mapping->inode)
        return true;
    AUTO_FREE char *path = host_read_link(&this_host, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                          mapping->start, mapping->start + mapping->size);
    return path && strcmp(path, mapping->path) == 0;
}

/* Tells the pipeline of that one mapping, and forgets those that it has replaced. */
static bool query(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed)
{
    char path[PATH_MAX] = "";
    struct mapping_query answer = {
        .size = sizeof answer, .address = address, .path_size = sizeof path, .path = (uintptr_t)path};
    AUTO_CLOSE int fd = host_open(&this_host, O_RDONLY, "/proc/%d/maps", tid);
    if (ioctl(fd, MAPPING_QUERY, &answer) != 0)
        return false;
    feed_map(feed, maps->pid,
             &(struct mapping_report){.start = answer.start,
                                      .size = answer.end - answer.start,
                                      .offset = answer.offset,
                                      .path = path,
                                      .device = makedev(answer.device_major, answer.device_minor),
                                      .inode = answer.inode});
    feed_wake(feed);
    size_t kept = 0;
    vector_each(mapping, &maps->mappings)
        if (mapping->start >= answer.end || mapping->start + mapping->size <= answer.start)
            maps->mappings.items[kept++] = *mapping;
    maps->mappings.count = kept;
    return true;
}

bool maps_read(struct maps *maps, pid_t tid, struct feed *feed)
{
    struct maps current = read_current(maps->pid, tid);
    if (!current.text)
        return false;
    adopt(maps, &current, feed);
    return true;
}

bool maps_check(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed)
{
    const struct mapping_report *mapping = find(maps, address);
    if (mapping && is_in_place(mapping, tid))
        return true;
    if (clock_ns(CLOCK_MONOTONIC) < maps->next_check_ns)
        return query(maps, tid, address, feed);
    const uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    if (!maps_read(maps, tid, feed))
        return false;
    take_rest(&maps->next_check_ns, start_cpu_ns);
    return true;
}

void maps_refresh(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed)
{
    if (!maps->may_be_stale || clock_ns(CLOCK_MONOTONIC) < maps->next_refresh_ns)
        return;
    const uint64_t start_cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct maps current = read_current(maps->pid, tid);
    /* If the sample's own mapping has gone since, these maps are too new for it. */
    if (is_same(find(maps, address), find(&current, address))) {
        maps->may_be_stale = false;
        adopt(maps, &current, feed);
    } else {
        maps_forget(&current);
    }
    take_rest(&maps->next_refresh_ns, start_cpu_ns);
}

void maps_forget(struct maps *maps)
{
    memory_release(&maps->text);
    vector_free(&maps->mappings);
}
