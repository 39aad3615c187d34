/* Keeps private copies of the program's pages at their own addresses. A page is copied when a burst first
 * touches it, and nothing is ever written back. Between bursts the pages are kept without access, since
 * reusing one costs far less than a new one. */
#pragma once

#include "base/id_map.h"
#include "recorder/replay/protocol.h"

#define MIRROR_MOST_FETCHES 20000
#define MIRROR_MOST_OWN_RANGES 256

struct mirror_range {
    uint64_t start, end;
};

struct mirror {
    struct replay_region regions[REPLAY_MOST_REGIONS]; /* the caller fills these in before mirror_begin */
    uint32_t region_count;
    int memory_fd;
    bool has_read_changing_code; /* from a region that is not REGION_CONSTANT; for the caller to clear */

    struct mirror_range own[MIRROR_MOST_OWN_RANGES]; /* the helper's own mappings */
    struct mirror_range fetched[MIRROR_MOST_FETCHES];
    struct mirror_range mapped[2 * MIRROR_MOST_FETCHES];
    uint32_t own_count, fetched_count, mapped_count;
    uint64_t fetched_bytes, mapped_bytes;
    struct id_map chunks; /* for each aligned chunk of pages, a bit for each that has been fetched */
};

struct mirror *mirror_new(void);
/* Call it once nothing more will be allocated. False with errno. */
bool mirror_note_own_memory(struct mirror *mirror);

/* memory_fd reads the process's memory at each address. False if its regions overlap our own memory. */
bool mirror_begin(struct mirror *mirror, uint32_t region_count, int memory_fd);
void mirror_end(struct mirror *mirror);

/* As a machine's client does these. heap_end is up to where the burst has grown the heap, or 0. */
bool mirror_fetch(struct mirror *mirror, uint64_t address, uint64_t heap_end, enum replay_end *end);
size_t mirror_read_code(struct mirror *mirror, uint64_t ip, uint8_t *bytes, size_t size);
/* Fetches all of a buffer that the kernel would fill, and points to the copy. NULL unless it is the
 * program's. */
void *mirror_fetch_buffer(struct mirror *mirror, uint64_t address, size_t size, uint64_t heap_end);
