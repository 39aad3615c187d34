#include "recorder/replay/helper/mirror.h"

#include "base/memory.h"
#include "base/sorted.h"
#include "recorder/replay/fixed_map.h"
#include "recorder/replay/helper/arena.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define CHUNK_BYTES (16 * PAGE_BYTES)
#define MOST_FETCHED_BYTES (192 << 20)
#define MOST_KEPT_BYTES (256 << 20)
/* In a larger region, accesses may be so sparse that a chunk is fetched only when a second of its pages is
 * touched. */
#define MOST_DENSE_BYTES (128 << 20)

static void *pointer_to(uint64_t address)
{
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): the copy must be at the program's address */
}

struct mirror *mirror_new(void)
{
    struct mirror *mirror = memory_new(1, sizeof *mirror);
    fixed_map_init(&mirror->chunks, MIRROR_MOST_FETCHES);
    return mirror;
}

bool mirror_note_own_memory(struct mirror *mirror)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char line[PATH_MAX + 128], *rest;
    while (mirror->own_count < MIRROR_MOST_OWN_RANGES && fgets(line, sizeof line, maps)) {
        const uint64_t start = strtoull(line, &rest, 16);
        if (*rest == '-' && !strstr(rest, "[vsyscall]"))
            mirror->own[mirror->own_count++] = (struct mirror_range){start, strtoull(rest + 1, NULL, 16)};
    }
    fclose(maps);
    return true;
}

/* The first region that ends above the address, or NULL. */
static const struct replay_region *region_from(const struct mirror *mirror, uint64_t address)
{
    const size_t first = sorted_search(mirror->regions, mirror->region_count, sizeof *mirror->regions,
                                       offsetof(struct replay_region, end), address);
    return first < mirror->region_count ? &mirror->regions[first] : NULL;
}

static const struct replay_region *region_at(const struct mirror *mirror, uint64_t address)
{
    const struct replay_region *region = region_from(mirror, address);
    return region && region->start <= address ? region : NULL;
}

/* What the burst has added to the heap lies between the region before heap_end and that end. It is empty if
 * that would take in memory of our own. */
static struct replay_region new_heap(const struct mirror *mirror, uint64_t heap_end)
{
    const uint64_t end = howmany(heap_end, PAGE_BYTES) * PAGE_BYTES;
    const struct replay_region *next = region_from(mirror, end) ?: mirror->regions + mirror->region_count;
    if (next == mirror->regions || (next < mirror->regions + mirror->region_count && next->start < end))
        return (struct replay_region){0};
    for (const struct mirror_range *own = mirror->own; own < mirror->own + mirror->own_count; own++)
        if (own->start < end && own->end > next[-1].end)
            return (struct replay_region){0};
    return (struct replay_region){.start = next[-1].end, .end = end};
}

static void unmap_all(struct mirror *mirror)
{
    for (const struct mirror_range *range = mirror->mapped; range < mirror->mapped + mirror->mapped_count;
         range++)
        munmap(pointer_to(range->start), range->end - range->start);
    mirror->mapped_count = 0;
    mirror->mapped_bytes = 0;
}

bool mirror_begin(struct mirror *mirror, uint32_t region_count, int memory_fd)
{
    mirror->region_count = region_count;
    mirror->memory_fd = memory_fd;
    for (const struct mirror_range *own = mirror->own; own < mirror->own + mirror->own_count; own++) {
        const struct replay_region *region = region_from(mirror, own->start);
        if (region && region->start < own->end)
            return false;
    }
    return true;
}

void mirror_end(struct mirror *mirror)
{
    if (mirror->mapped_bytes > MOST_KEPT_BYTES || mirror->mapped_count > MIRROR_MOST_FETCHES) {
        unmap_all(mirror);
    } else {
        for (const struct mirror_range *range = mirror->fetched;
             range < mirror->fetched + mirror->fetched_count; range++)
            mprotect(pointer_to(range->start), range->end - range->start, PROT_NONE);
    }
    mirror->fetched_count = 0;
    mirror->fetched_bytes = 0;
    id_map_clear(&mirror->chunks);
}

static uint32_t page_bit(uint64_t address)
{
    return 1U << address % CHUNK_BYTES / PAGE_BYTES;
}

static uint32_t fetched_pages(const struct mirror *mirror, uint64_t address)
{
    const uint32_t pages = id_map_get(&mirror->chunks, address / CHUNK_BYTES);
    return pages == NO_ID ? 0 : pages;
}

/* The page at the address, with those around it that are worth fetching too. */
static struct mirror_range range_to_fetch(const struct replay_region *region, uint64_t address,
                                          uint32_t fetched)
{
    const uint64_t page = address - address % PAGE_BYTES, chunk = address - address % CHUNK_BYTES;
    struct mirror_range range = {page, page + PAGE_BYTES};
    if (!fetched && (region->flags & REGION_SHARED || region->end - region->start > MOST_DENSE_BYTES))
        return range;
    while (range.start > MAX(chunk, region->start) && !(fetched & page_bit(range.start - PAGE_BYTES)))
        range.start -= PAGE_BYTES;
    while (range.end < MIN(chunk + CHUNK_BYTES, region->end) && !(fetched & page_bit(range.end)))
        range.end += PAGE_BYTES;
    return range;
}

static bool make_accessible(struct mirror *mirror, struct mirror_range range)
{
    const size_t size = range.end - range.start;
    if (mprotect(pointer_to(range.start), size, PROT_READ | PROT_WRITE) == 0)
        return true;
    mirror->mapped[mirror->mapped_count++] = range;
    mirror->mapped_bytes += size;
    return mmap(pointer_to(range.start), size, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_POPULATE, -1, 0) != MAP_FAILED;
}

static bool copy(struct mirror *mirror, struct mirror_range range)
{
    const size_t size = range.end - range.start;
    if (make_accessible(mirror, range) &&
        pread(mirror->memory_fd, pointer_to(range.start), size, (off_t)range.start) == (ssize_t)size)
        return true;
    mprotect(pointer_to(range.start), size, PROT_NONE);
    return false;
}

static bool clear(struct mirror *mirror, struct mirror_range range)
{
    if (!make_accessible(mirror, range))
        return false;
    memset(pointer_to(range.start), 0, range.end - range.start);
    return true;
}

bool mirror_fetch(struct mirror *mirror, uint64_t address, uint64_t heap_end, enum replay_end *end)
{
    const struct replay_region added = new_heap(mirror, heap_end);
    const bool is_added = address >= added.start && address < added.end;
    const struct replay_region *region = is_added ? &added : region_at(mirror, address);
    uint32_t pages = fetched_pages(mirror, address);
    *end = END_KERNEL;
    if (!region || pages & page_bit(address))
        return false;
    if (mirror->fetched_count == MIRROR_MOST_FETCHES || mirror->fetched_bytes > MOST_FETCHED_BYTES ||
        mirror->mapped_count + 2 > COUNT_OF(mirror->mapped)) {
        *end = END_LENGTH;
        return false;
    }
    struct mirror_range range = range_to_fetch(region, address, pages);
    if (!(is_added ? clear(mirror, range) : copy(mirror, range))) {
        /* A neighbour may lie beyond the end of a mapped file. */
        range.start = address - address % PAGE_BYTES;
        range.end = range.start + PAGE_BYTES;
        if (!copy(mirror, range))
            return false;
    }
    for (uint64_t page = range.start; page < range.end; page += PAGE_BYTES)
        pages |= page_bit(page);
    id_map_put(&mirror->chunks, address / CHUNK_BYTES, pages);
    mirror->fetched[mirror->fetched_count++] = range;
    mirror->fetched_bytes += range.end - range.start;
    return true;
}

static bool ensure_fetched(struct mirror *mirror, uint64_t address, uint64_t heap_end)
{
    return fetched_pages(mirror, address) & page_bit(address) ||
           mirror_fetch(mirror, address, heap_end, &(enum replay_end){0});
}

void *mirror_fetch_buffer(struct mirror *mirror, uint64_t address, size_t size, uint64_t heap_end)
{
    for (uint64_t at = address; at - address < size; at += PAGE_BYTES - at % PAGE_BYTES)
        if (!ensure_fetched(mirror, at, heap_end))
            return NULL;
    return pointer_to(address);
}

size_t mirror_read_code(struct mirror *mirror, uint64_t ip, uint8_t *bytes, size_t size)
{
    size_t count = 0;
    while (count < size) {
        const uint64_t address = ip + count;
        const struct replay_region *region = region_at(mirror, address);
        if (!region || !(region->flags & REGION_EXECUTABLE) || !ensure_fetched(mirror, address, 0))
            break;
        mirror->has_read_changing_code |= !(region->flags & REGION_CONSTANT);
        const size_t part = MIN(size - count, PAGE_BYTES - address % PAGE_BYTES);
        memcpy(bytes + count, pointer_to(address), part);
        count += part;
    }
    return count;
}
