#include "recorder/libprec/segment.h"

#include <stdlib.h>
#include <string.h>
#include <sys/shm.h>
#include <time.h>

struct protocol_segment *prec_segment_attach(void)
{
    const char *value = secure_getenv(PROTOCOL_VARIABLE);
    if (!value)
        return NULL;
    char *colon;
    const int id = (int)strtol(value, &colon, 10);
    struct shmid_ds status;
    if (*colon != ':' || shmctl(id, IPC_STAT, &status) != 0 ||
        status.shm_segsz != sizeof(struct protocol_segment))
        return NULL;
    struct protocol_segment *segment = shmat(id, NULL, 0);
    if ((intptr_t)segment == -1)
        return NULL;
    if (segment->token == strtoull(colon + 1, NULL, 10))
        return segment;
    shmdt(segment);
    return NULL;
}

/* FNV-1a. */
static uint64_t hash_name(const char *name)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (; *name; name++)
        hash = (hash ^ (uint8_t)*name) * UINT64_C(0x100000001b3);
    return hash;
}

/* Fills a new region and then offers it to the slot. If another thread was faster, it stays unused. Returns
 * what the slot holds. */
static uint32_t fill_slot(struct protocol_segment *segment, size_t slot, const char *name, uint64_t hash)
{
    if (__atomic_load_n(&segment->region_count, __ATOMIC_RELAXED) >= PROTOCOL_REGIONS)
        return 0;
    const uint32_t number = SHARED_ADD(segment->region_count, 1);
    if (number >= PROTOCOL_REGIONS)
        return 0;
    segment->regions[number].hash = hash;
    memcpy(segment->regions[number].name, name, strnlen(name, PROTOCOL_NAME_BYTES));
    uint32_t held = 0;
    return __atomic_compare_exchange_n(&segment->slots[slot], &held, number + 1, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE)
               ? number + 1
               : held;
}

bool prec_segment_region(struct protocol_segment *segment, const char *name, uint32_t *number)
{
    if (!name) {
        SHARED_ADD(segment->calls_without_name, 1);
        return false;
    }
    const uint64_t hash = hash_name(name);
    for (size_t probe = 0; probe < PROTOCOL_SLOTS; probe++) {
        const size_t slot = (size_t)((hash + probe) % PROTOCOL_SLOTS);
        uint32_t held = __atomic_load_n(&segment->slots[slot], __ATOMIC_ACQUIRE);
        if (!held)
            held = fill_slot(segment, slot, name, hash);
        if (!held || held > PROTOCOL_REGIONS)
            break;
        *number = held - 1;
        const struct protocol_region *region = &segment->regions[*number];
        if (region->hash == hash && strncmp(region->name, name, PROTOCOL_NAME_BYTES) == 0)
            return true;
    }
    SHARED_ADD(segment->calls_without_room, 1);
    return false;
}

void prec_segment_set_paused(struct protocol_segment *segment, bool paused)
{
    uint64_t count;
    while (((count = __atomic_load_n(&segment->switch_count, __ATOMIC_SEQ_CST)) & 1) != paused) {
        /* Several threads may store a time here. Each read its clock while the count was unchanged, so the
         * times ascend whichever is kept. */
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        if (__atomic_load_n(&segment->switch_count, __ATOMIC_SEQ_CST) != count)
            continue;
        __atomic_store_n(&segment->switch_ns[count % PROTOCOL_SWITCHES],
                         (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, __ATOMIC_RELAXED);
        if (__atomic_compare_exchange_n(&segment->switch_count, &count, count + 1, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST))
            return;
    }
}
