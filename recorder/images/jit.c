#include "recorder/images/jit.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "recorder/images/jit_slices.h"
#include "recorder/images/jitdump.h"
#include "recorder/images/perf_map.h"
#include "recorder/unwind/inference.h"

#include <inttypes.h>
#include <unistd.h>

/* The low bits of an image's instance are its part of the jit: either the map's epoch and a layer, or a flag
 * and the number of a slice. */
#define PART_BITS 24
#define PART_IS_SLICE (UINT32_C(1) << (PART_BITS - 1))
#define LAYER_BITS 8
/* A shorter copy is probably a function whose record is still in the JIT's buffer. */
#define LEAST_UNLOGGED_COPY_BYTES 65536

struct jit {
    struct jits *jits;
    uint32_t pid;
    uint64_t instance;
    bool is_released, was_read_for_flush;

    struct perf_map perf_map;
    struct jitdump dump; /* takes the place of the perf map, if the process has one */
    uint64_t read_ns;
    struct jit_map map;
    struct jit_slices slices;
    struct image_record *images[JIT_NO_LAYER + 1];

    struct inference *inference;
    struct copy_search copies;
};

static const struct jit_entry *latest_entry(const struct jit *jit, uint64_t address)
{
    return jit_map_entry(&jit->map, jit_map_layer(&jit->map, address, UINT64_MAX), address);
}

static size_t read_memory(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct jit *jit = context;
    return process_memory_read(&jit->jits->memory, jit->jits->host, jit->pid, address, bytes, size);
}

/* A jitdump still has the code once the process has gone. */
static size_t read_code(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    const struct jit *jit = context;
    const size_t got = read_memory(context, address, bytes, size);
    return got ? got : jitdump_read_code(&jit->dump, latest_entry(jit, address), address, bytes, size);
}

struct jit *jits_add(struct jits *jits, uint32_t pid)
{
    struct jit *jit = memory_new(1, sizeof *jit);
    *jit = (struct jit){.jits = jits,
                        .pid = pid,
                        .dump.fd = -1,
                        .inference = inference_new(read_code, jit),
                        .copies = {.pid = pid, .read = read_memory, .context = jit}};
    perf_map_open(&jit->perf_map, jits->host, pid);
    /* After an exec, the descriptor would still read the old program's memory. */
    process_memory_close(&jits->memory);
    /* Recordings of other runs and hosts are read together, and must not share instances. */
    if (!jits->last_instance)
        jits->last_instance = (clock_ns(CLOCK_REALTIME) + (uint64_t)getpid()) * UINT64_C(0x9e3779b97f4a7c15);
    jit->instance = ++jits->last_instance << PART_BITS;
    vector_push(&jits->all, jit);
    return jit;
}

static int open_mapped_file(const char *path, const struct mapping_report *mapping)
{
    int fd = file_open_regular(path);
    struct stat status;
    if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != mapping->inode))
        descriptor_release(&fd);
    return fd;
}

void jit_note_mapping(struct jit *jit, const struct mapping_report *mapping)
{
    if (jit->dump.fd >= 0 || !jitdump_is_named(mapping->path) || host_is_absent(jit->jits->host))
        return;
    AUTO_FREE char *as_seen = host_path(jit->jits->host, "/proc/%" PRIu32 "/root%s", jit->pid, mapping->path);
    jit->dump.fd = open_mapped_file(as_seen, mapping);
    if (jit->dump.fd < 0)
        jit->dump.fd = open_mapped_file(mapping->path, mapping);
}

static bool has_dump(const struct jit *jit)
{
    return jit->dump.fd >= 0 && !jit->dump.is_damaged;
}

static void read_new_names(struct jit *jit)
{
    const uint64_t last_read_ns = jit->read_ns;
    jit->read_ns = clock_ns(CLOCK_MONOTONIC);
    struct stat status;
    if (has_dump(jit) && fstat(jit->dump.fd, &status) == 0) {
        jitdump_read(&jit->dump, &jit->map, (uint64_t)status.st_size,
                     (struct jit_arrival){last_read_ns, clock_ns(CLOCK_MONOTONIC)});
        /* When a write fails, as it does in .NET 10, the dump ends in half a record and the perf map goes on.
         */
        jit->dump.is_damaged |= !jit->dump.is_of_v8 && jit->dump.read_bytes < (uint64_t)status.st_size &&
                                perf_map_is_newer(&jit->perf_map, timespec_ns(status.st_mtim));
    }
    if (!has_dump(jit))
        perf_map_read(&jit->perf_map, &jit->map, last_read_ns);
}

struct inference *jit_inference(struct jit *jit)
{
    if (!jit->read_ns)
        read_new_names(jit);
    return jit->inference;
}

const struct inference *jit_settled_inference(const struct jit *jit, uint64_t address)
{
    return jit && jit->read_ns && copy_search_has_passed_over(&jit->copies, address) ? jit->inference : NULL;
}

/* A dump that lacks even its header while the JIT's code runs is buffered too. */
static bool has_buffered_dump(const struct jit *jit)
{
    return has_dump(jit) && (jit->dump.is_of_v8 || !jit->dump.read_bytes || jit->slices.all.count);
}

bool jit_find_copy(struct jit *jit, struct images *images, uint64_t address, uint64_t start, uint64_t end,
                   struct copied_code *copy)
{
    if (!copy_search_find(&jit->copies, images, address, start, end, copy))
        return false;
    /* A JIT may build its code from templates in its own binary, and then its names say more. */
    read_new_names(jit);
    const bool is_named = latest_entry(jit, address) ||
                          (has_buffered_dump(jit) && copy->end - copy->start < LEAST_UNLOGGED_COPY_BYTES);
    if (is_named)
        copy_search_pass_over(&jit->copies, address);
    return !is_named;
}

static uint32_t layer_part(const struct jit *jit, uint32_t layer)
{
    return (jit->map.epoch << LAYER_BITS | layer) & (PART_IS_SLICE - 1);
}

struct image_record *jit_image(struct jit *jit, uint64_t address, uint64_t time_ns)
{
    if (time_ns > jit->read_ns)
        read_new_names(jit);
    const bool is_sliced = has_buffered_dump(jit);
    const uint32_t layer = is_sliced ? 0 : jit_map_layer(&jit->map, address, time_ns);
    const uint64_t instance =
        jit->instance |
        (is_sliced ? PART_IS_SLICE | jit_slices_add(&jit->slices, time_ns) : layer_part(jit, layer));
    if (!jit->images[layer])
        jit->images[layer] = memory_new(1, sizeof(struct image_record));
    struct image_record *image = jit->images[layer];
    if (!image->path || image->instance != instance)
        *image = (struct image_record){.kind = IMAGE_JIT, .path = "[jit]", .instance = instance};
    return image;
}

void jit_release(struct jit *jit)
{
    if (jit)
        jit->is_released = true;
}

void jits_finish(struct jits *jits)
{
    jits->is_finishing = true;
}

static enum name_answer find_entry(struct jit *jit, uint32_t part, uint64_t address,
                                   const struct jit_entry **entry)
{
    if (part & PART_IS_SLICE) {
        const uint32_t slice = part & ~PART_IS_SLICE;
        if (!jit->is_released && !jit->jits->is_finishing &&
            !jit_slices_is_settled(&jit->slices, slice, jit->dump.latest_ns))
            return NAME_LATER;
        *entry = jit_slices_find(&jit->slices, slice, &jit->map, address);
        return *entry ? NAME_FOUND : NAME_NONE;
    }
    const uint32_t layer = part & ((1U << LAYER_BITS) - 1);
    if (part != layer_part(jit, layer) || layer == JIT_NO_LAYER)
        return NAME_NONE;
    *entry = jit_map_entry(&jit->map, layer, address);
    return *entry ? NAME_FOUND : NAME_LATER;
}

enum name_answer jits_find_name(struct jits *jits, const struct image_record *image, uint64_t address,
                                struct name_record *name)
{
    vector_each(each, &jits->all) {
        struct jit *jit = *each;
        if (jit->instance >> PART_BITS != image->instance >> PART_BITS)
            continue;
        if (!jit->was_read_for_flush)
            read_new_names(jit);
        jit->was_read_for_flush = true;
        const struct jit_entry *entry;
        const enum name_answer answer =
            find_entry(jit, (uint32_t)(image->instance - jit->instance), address, &entry);
        if (answer != NAME_FOUND)
            return answer;
        *name = (struct name_record){entry->start, entry->end - entry->start, .text = entry->name};
        jitdump_describe(&jit->dump, entry, address, name);
        return NAME_FOUND;
    }
    return NAME_NONE;
}

static void jit_free(struct jit *jit)
{
    perf_map_close(&jit->perf_map);
    jitdump_close(&jit->dump);
    jit_map_free(&jit->map);
    vector_free(&jit->slices.all);
    for (size_t i = 0; i < COUNT_OF(jit->images); i++)
        free(jit->images[i]);
    inference_free(jit->inference);
    copy_search_free(&jit->copies);
    free(jit);
}

char *jits_refusal(const struct jits *jits)
{
    vector_each(jit, &jits->all)
        if ((*jit)->perf_map.is_refused)
            return text_format("JIT names in /tmp/%s were not used: it must be a plain file that root or the "
                               "process's user owns.",
                               (*jit)->perf_map.file_name);
    return NULL;
}

/* Generated code gets replaced, so what was worked out from it is used until the next sweep only. */
static void jit_sweep(struct jit *jit)
{
    jit->was_read_for_flush = false;
    inference_forget(jit->inference);
    copy_search_sweep(&jit->copies);
}

void jits_sweep(struct jits *jits)
{
    jits->is_finishing = false;
    process_memory_close(&jits->memory);
    size_t kept = 0;
    vector_each(jit, &jits->all) {
        jit_sweep(*jit);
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
    process_memory_close(&jits->memory);
}
