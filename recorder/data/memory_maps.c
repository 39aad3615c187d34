#include "recorder/data/memory_maps.h"

#include "base/quantity.h"
#include "base/sorted.h"
#include "base/text.h"
#include "recorder/data/preload/protocol.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

/* An offset has the path's number above this many bits, where splitting a mapping leaves it alone. */
#define OFFSET_BITS 44
#define OFFSET_MASK ((UINT64_C(1) << OFFSET_BITS) - 1)
#define MOST_PATHS (1U << (64 - OFFSET_BITS))

#define MAIN_STACK "[stack]"
#define DELETED " (deleted)"
/* The kernel keeps this much free beneath the main stack, which grows only after the fault that is sampled.
 */
#define STACK_GAP_BYTES MIB
/* How far below its stack pointer a thread may reach, as a leaf function or a probe does. */
#define STACK_REACH_BYTES (64 * KIB)
#define MOST_GUARD_BYTES (64 * KIB)

struct process_maps *memory_maps_of(struct memory_maps *maps, uint32_t pid)
{
    const uint32_t id = id_map_intern(&maps->process_ids, pid, maps->processes.count);
    if (id == maps->processes.count)
        vector_push(&maps->processes, (struct process_maps){.pid = pid});
    return &maps->processes.items[id];
}

/* The kernel's records and /proc have several names for plain memory, and do not agree on them. */
static bool is_anonymous(const char *path)
{
    return !*path || strcmp(path, "//anon") == 0 || strcmp(path, "[heap]") == 0 ||
           text_starts_with(path, "/dev/zero") || text_starts_with(path, "/anon_hugepage") ||
           text_starts_with(path, "/SYSV");
}

void memory_maps_add(struct memory_maps *maps, uint32_t pid, const struct mapping_report *mapping)
{
    const bool is_log = text_starts_with(mapping->path, "/SYSV00000000") &&
                        mapping->size == roundup(sizeof(struct heap_segment), (size_t)getpagesize());
    const char *path = is_log ? OWN_MEMORY_NAME : is_anonymous(mapping->path) ? "" : mapping->path;
    const size_t length = strlen(path) - (text_ends_with(path, DELETED) ? strlen(DELETED) : 0);
    /* The last number stands for all the paths that there was no room for. */
    const uint32_t known = interner_find(&maps->paths, path, length);
    const uint64_t number = known != NO_ID ? known
                            : maps->paths.entries.count + 1 < MOST_PATHS
                                ? interner_add(&maps->paths, path, length)
                                : MOST_PATHS - 1;
    const uint64_t offset = *path == '/' ? mapping->offset & OFFSET_MASK : 0;
    address_space_add(&memory_maps_of(maps, pid)->space,
                      (struct mapping){mapping->start, mapping->start + mapping->size,
                                       number << OFFSET_BITS | offset, NULL});
}

void memory_maps_fork(struct memory_maps *maps, uint32_t parent_pid, uint32_t child_pid)
{
    const struct process_maps parent = *memory_maps_of(maps, parent_pid);
    struct process_maps *child = memory_maps_of(maps, child_pid);
    address_space_copy(&child->space, &parent.space);
    child->is_followed = parent.is_followed;
}

void memory_maps_exec(struct memory_maps *maps, uint32_t pid)
{
    struct process_maps *process = memory_maps_of(maps, pid);
    process->space.mappings.count = 0;
    process->is_followed = true;
}

void memory_maps_scan(struct memory_maps *maps, const struct host *host, uint32_t pid, uint32_t tid)
{
    AUTO_FREE char *text = host_read_text(host, "/proc/%" PRIu32 "/maps", tid);
    memory_maps_of(maps, pid)->is_followed = true;
    if (!text || !*text)
        return;
    memory_maps_exec(maps, pid);
    struct mapping_report mapping;
    for (char *rest = text; mapping_next_of_any_kind(&rest, &mapping);)
        memory_maps_add(maps, pid, &mapping);
}

/* NULL where it is not known. */
static const char *path_of(const struct memory_maps *maps, const struct mapping *mapping)
{
    const uint64_t number = mapping->offset >> OFFSET_BITS;
    return number < maps->paths.entries.count ? maps->paths.entries.items[number].bytes : NULL;
}

/* A thread's stack is anonymous memory with a small guard right beneath it. Runtimes such as Go's keep stacks
 * in the midst of their heaps, which have none. */
static bool is_thread_stack(const struct memory_maps *maps, const struct address_space *space,
                            const struct mapping *mapping, uint64_t stack_pointer)
{
    const struct mapping *guard = address_space_find(space, mapping->start - 1);
    return stack_pointer >= mapping->start && stack_pointer < mapping->end && guard &&
           guard->end - guard->start <= MOST_GUARD_BYTES && path_of(maps, guard) && !*path_of(maps, guard);
}

struct memory_area memory_maps_find(struct memory_maps *maps, uint32_t pid, uint64_t address,
                                    uint64_t stack_pointer)
{
    const struct address_space *space = &memory_maps_of(maps, pid)->space;
    const size_t index = sorted_first_above(&space->mappings, end, address);
    const struct mapping *mapping = index < space->mappings.count ? &space->mappings.items[index] : NULL;
    const char *path = mapping ? path_of(maps, mapping) : NULL;
    if (path && strcmp(path, MAIN_STACK) == 0 &&
        (address + STACK_GAP_BYTES >= mapping->start ||
         (stack_pointer && address + STACK_REACH_BYTES >= stack_pointer &&
          !address_space_find(space, stack_pointer))))
        return (struct memory_area){OBJECT_STACK, "", mapping->end - address, true};
    if (!path || address < mapping->start)
        return (struct memory_area){OBJECT_UNKNOWN, "", address, false};
    if (!*path && is_thread_stack(maps, space, mapping, stack_pointer))
        return (struct memory_area){OBJECT_STACK, "", mapping->end - address, false};
    return (struct memory_area){*path == '/' ? OBJECT_FILE : OBJECT_ANONYMOUS, path,
                                (mapping->offset & OFFSET_MASK) + address - mapping->start, false};
}

void memory_maps_forget(struct memory_maps *maps, uint32_t pid)
{
    struct process_maps *process = memory_maps_of(maps, pid);
    address_space_free(&process->space);
    *process = maps->processes.items[--maps->processes.count];
    id_map_put(&maps->process_ids, process->pid, (uint32_t)(process - maps->processes.items));
    id_map_remove(&maps->process_ids, pid);
}

void memory_maps_free(struct memory_maps *maps)
{
    vector_each(process, &maps->processes)
        address_space_free(&process->space);
    vector_free(&maps->processes);
    id_map_free(&maps->process_ids);
    interner_free(&maps->paths);
}
