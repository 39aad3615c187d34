#include "recorder/ptrace/maps.h"

#include "base/clock.h"
#include "base/sorted.h"
#include "recorder/host/host.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

/* After a refresh, there is none for this many times as long as it took. */
#define REFRESH_REST 20
#define MOST_REST_NS (100 * NS_PER_MS)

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
    *maps = *current;
}

void maps_read(struct maps *maps, pid_t tid, struct feed *feed)
{
    struct maps current = read_current(maps->pid, tid);
    adopt(maps, &current, feed);
}

static bool is_in_place(const struct mapping_report *mapping, pid_t tid)
{
    if (!mapping->inode)
        return true;
    AUTO_FREE char *path = host_read_link(&this_host, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid,
                                          mapping->start, mapping->start + mapping->size);
    return path && strcmp(path, mapping->path) == 0;
}

void maps_check(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed)
{
    const struct mapping_report *mapping = find(maps, address);
    if (!mapping || !is_in_place(mapping, tid))
        maps_read(maps, tid, feed);
}

void maps_refresh(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed)
{
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    if (!maps->may_be_stale || start_ns < maps->next_refresh_ns)
        return;
    struct maps current = read_current(maps->pid, tid);
    /* If the sample's own mapping has gone since, these maps are too new for it. */
    if (is_same(find(maps, address), find(&current, address)))
        adopt(maps, &current, feed);
    else
        maps_forget(&current);
    const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC), rest_ns = (end_ns - start_ns) * REFRESH_REST;
    maps->next_refresh_ns = end_ns + (rest_ns < MOST_REST_NS ? rest_ns : MOST_REST_NS);
}

void maps_forget(struct maps *maps)
{
    memory_release(&maps->text);
    vector_free(&maps->mappings);
}
