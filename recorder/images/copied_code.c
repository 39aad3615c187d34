#include "recorder/images/copied_code.h"

#include "recorder/images/fingerprints.h"

#include <inttypes.h>
#include <sys/param.h>

#define PAGE_BYTES 4096
/* A database may have mapped tens of thousands of files. */
#define MOST_FILES_TRIED 512
#define REACH_BYTES (FINGERPRINT_MOST_STEP_BYTES + FINGERPRINT_BYTES)
/* A JIT may by chance emit the same bytes as a compiler did, but not this many. */
#define CONVINCING_BYTES 256
/* A match this long is not compared with others. */
#define CONCLUSIVE_BYTES 16384
#define COMPARED_BYTES 16384

/* The bytes around the address that is asked about. */
struct surroundings {
    uint64_t address, mapping_start, mapping_end;
    uint64_t start;
    size_t size;
    uint8_t bytes[2 * REACH_BYTES];
};

/* A binary whose text has been replaced is still mapped for its headers and data. */
static void list_sources(struct copy_search *search, struct images *images)
{
    search->has_sources = true;
    AUTO_FREE char *maps = host_read_text(images->host, "/proc/%" PRIu32 "/maps", search->pid);
    struct mapping_report mapping;
    unsigned tried = 0;
    uint64_t last_inode = 0;
    for (char *rest = maps; tried < MOST_FILES_TRIED && mapping_next_of_any_kind(&rest, &mapping);) {
        const bool is_new_file =
            mapping.path[0] == '/' && strncmp(mapping.path, "/dev/", 5) != 0 && mapping.inode != last_inode;
        if (!is_new_file)
            continue;
        last_inode = mapping.inode;
        tried++;
        struct image *image = images_find(images, search->pid, &mapping);
        if (image && image->is_read)
            vector_push(&search->sources, image);
    }
}

/* How many bytes are the same in the process and in the image, going up from the two places or down from just
 * below them. */
static uint64_t count_equal(const struct copy_search *search, struct image *image, uint64_t address,
                            uint64_t offset, uint64_t most, bool goes_down)
{
    uint8_t copy[COMPARED_BYTES], original[COMPARED_BYTES];
    uint64_t equal = 0;
    for (size_t size = CONVINCING_BYTES; equal < most; size = MIN(2 * size, COMPARED_BYTES)) {
        size = (size_t)MIN(size, most - equal);
        const uint64_t distance = goes_down ? 0 - equal - size : equal;
        if (search->read(search->context, address + distance, copy, size) < size ||
            image_read(image, offset + distance, original, size) < size)
            break;
        if (memcmp(copy, original, size) == 0) {
            equal += size;
            continue;
        }
        for (size_t at = goes_down ? size - 1 : 0; copy[at] == original[at]; at = goes_down ? at - 1 : at + 1)
            equal++;
        break;
    }
    return equal;
}

static struct copied_code measure(const struct copy_search *search, const struct surroundings *around,
                                  struct image *image, uint64_t offset)
{
    const uint64_t address = around->address, size = image->record.identity.size;
    const uint64_t above = offset >= size
                               ? 0
                               : count_equal(search, image, address, offset,
                                             MIN(around->mapping_end - address, size - offset), false);
    const uint64_t below = above ? count_equal(search, image, address, offset,
                                               MIN(address - around->mapping_start, offset), true)
                                 : 0;
    return (struct copied_code){address - below, address + above, offset - below, image};
}

static void try_image(const struct copy_search *search, const struct surroundings *around,
                      struct image *image, struct copied_code *best)
{
    if (!image->fingerprints)
        image->fingerprints = fingerprints_new(image);
    const size_t step = fingerprints_step(image->fingerprints),
                 middle = (size_t)(around->address - around->start);
    /* Whoever copies a large piece of code keeps its alignment. */
    const size_t alignment = step > CONVINCING_BYTES ? 16 : 1, reach = step + FINGERPRINT_BYTES;
    uint64_t offset, tried = UINT64_MAX;
    for (size_t at = (middle - MIN(middle, reach)) / alignment * alignment;
         at <= middle + step && at + FINGERPRINT_BYTES <= around->size &&
         best->end - best->start < CONCLUSIVE_BYTES;
         at += alignment) {
        if (!fingerprints_find(image->fingerprints, around->bytes + at, &offset) ||
            offset + middle - at == tried)
            continue;
        tried = offset + middle - at;
        const struct copied_code copy = measure(search, around, image, tried);
        if (copy.end - copy.start > best->end - best->start)
            *best = copy;
    }
}

/* A single short function counts if it was put at the start of a page. */
static bool is_convincing(const struct copied_code *copy)
{
    return copy->end - copy->start >= (copy->start % PAGE_BYTES ? CONVINCING_BYTES : FINGERPRINT_BYTES);
}

bool copy_search_find(struct copy_search *search, struct images *images, uint64_t address, uint64_t start,
                      uint64_t end, struct copied_code *copy)
{
    if (copy_search_has_passed_over(search, address))
        return false;
    struct surroundings around = {.address = address, .mapping_start = start, .mapping_end = end};
    around.start = (address - MIN(address - start, REACH_BYTES)) / 16 * 16;
    around.size = search->read(search->context, around.start, around.bytes, sizeof around.bytes);
    if (around.size && !search->has_sources)
        list_sources(search, images);
    *copy = (struct copied_code){0};
    vector_each(image, &search->sources)
        try_image(search, &around, *image, copy);
    if (is_convincing(copy))
        return true;
    copy_search_pass_over(search, address);
    return false;
}

void copy_search_pass_over(struct copy_search *search, uint64_t address)
{
    id_map_put(&search->failed_pages, address / PAGE_BYTES, 0);
}

bool copy_search_has_passed_over(const struct copy_search *search, uint64_t address)
{
    return id_map_get(&search->failed_pages, address / PAGE_BYTES) != NO_ID;
}

void copy_search_sweep(struct copy_search *search)
{
    search->sources.count = 0;
    search->has_sources = false;
}

void copy_search_free(struct copy_search *search)
{
    id_map_free(&search->failed_pages);
    vector_free(&search->sources);
}
