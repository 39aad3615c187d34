#include "recorder/data/heap.h"

#include "base/sorted.h"

#include <sys/param.h>

/* They take 32 MiB, and twice that just before the queue is compacted. */
#define MOST_WAITING (1U << 20)
/* glibc's size word before a block, and after it the padding and the next size word. */
#define MARGIN_BEFORE 16
#define MARGIN_AFTER 32
/* How many of a stretch's blocks that start before an address are tried. */
#define MOST_TRIED 256

static enum heap_event_kind kind_of(const struct heap_slot *event)
{
    return (enum heap_event_kind)(event->packed % (1U << HEAP_KIND_BITS));
}

static struct block block_of(const struct heap_slot *event)
{
    return (struct block){event->address, event->packed >> (HEAP_KIND_BITS + HEAP_SITE_BITS), event->time,
                          (uint32_t)(event->packed >> HEAP_KIND_BITS) % (1U << HEAP_SITE_BITS)};
}

static struct heap_process *known_process(const struct heap *heap, uint32_t pid)
{
    const uint32_t id = id_map_get(&heap->process_ids, pid);
    return id == NO_ID ? NULL : &heap->processes.items[id];
}

static struct heap_process *process_of(struct heap *heap, uint32_t pid)
{
    const uint32_t id = id_map_intern(&heap->process_ids, pid, heap->processes.count);
    if (id == heap->processes.count)
        vector_push(&heap->processes, (struct heap_process){.pid = pid});
    return &heap->processes.items[id];
}

static void add_frame(struct heap *heap, const struct heap_slot *event)
{
    const struct block frame = block_of(event);
    if (!frame.site)
        return;
    const uint32_t id = id_map_intern(&heap->site_ids, frame.site, heap->sites.count);
    if (id == heap->sites.count)
        vector_resize(&heap->sites, id + 1);
    struct heap_site *site = &heap->sites.items[id];
    if (frame.size == site->frame_count && frame.size < HEAP_SITE_FRAMES)
        site->addresses[site->frame_count++] = frame.start;
}

static void apply(struct heap *heap, const struct heap_slot *event)
{
    struct heap_process *process = process_of(heap, event->pid);
    process->is_logged = true;
    if (kind_of(event) == HEAP_ALLOCATED) {
        blocks_add(&process->blocks, block_of(event));
    } else if (kind_of(event) == HEAP_FREED) {
        blocks_remove(&process->blocks, event->address);
    } else {
        blocks_free(&process->blocks);
        process->awaits_exec = !process->awaits_start;
        process->awaits_start = false;
    }
}

void heap_add(struct heap *heap, const struct heap_slot *event)
{
    if (kind_of(event) == HEAP_FRAME) {
        add_frame(heap, event);
        return;
    }
    if (heap->queue.count - heap->first_waiting >= MOST_WAITING) {
        const struct heap_slot *oldest = &heap->queue.items[heap->first_waiting++];
        heap->overflowed_ns = MAX(heap->overflowed_ns, oldest->time);
        apply(heap, oldest);
    }
    if (heap->first_waiting && 2 * heap->first_waiting >= heap->queue.count) {
        heap->queue.count -= heap->first_waiting;
        memmove(heap->queue.items, heap->queue.items + heap->first_waiting,
                heap->queue.count * sizeof *event);
        heap->first_waiting = 0;
    }
    vector_push(&heap->queue, *event);
}

void heap_advance(struct heap *heap, uint64_t time_ns)
{
    while (heap->first_waiting < heap->queue.count && heap->queue.items[heap->first_waiting].time <= time_ns)
        apply(heap, &heap->queue.items[heap->first_waiting++]);
}

void heap_fork(struct heap *heap, uint32_t parent_pid, uint32_t child_pid, uint64_t time_ns)
{
    heap_advance(heap, time_ns);
    /* If the child is known, its own events came first, and they may have freed what it inherited. */
    if (known_process(heap, child_pid) || !known_process(heap, parent_pid))
        return;
    struct heap_process *child = process_of(heap, child_pid);
    const struct heap_process *parent = known_process(heap, parent_pid);
    child->is_logged = parent->is_logged;
    blocks_copy(&child->blocks, &parent->blocks, time_ns);
}

/* A source that polls may hear of an exec only after the new program has begun to log. */
void heap_exec(struct heap *heap, uint32_t pid, uint64_t time_ns)
{
    heap_advance(heap, time_ns);
    struct heap_process *process = process_of(heap, pid);
    if (!process->awaits_exec) {
        blocks_free(&process->blocks);
        process->is_logged = false;
        process->awaits_start = true;
    }
    process->awaits_exec = false;
}

static int compare_blocks(const void *left_block, const void *right_block)
{
    const struct block *left = left_block, *right = right_block;
    return ORDER(left->start, right->start) ?: ORDER(left->size, right->size) ?: ORDER(left->site, right->site);
}

static void gather_stretch(struct heap *heap, uint32_t pid, uint64_t from_ns, uint64_t until_ns)
{
    if (heap->stretch.pid == pid && heap->stretch.from_ns == from_ns && heap->stretch.until_ns == until_ns)
        return;
    block_vector *blocks = &heap->stretch.blocks;
    heap->stretch.pid = pid;
    heap->stretch.from_ns = from_ns;
    heap->stretch.until_ns = until_ns;
    heap->stretch.largest_size = blocks->count = 0;
    for (size_t i = heap->first_waiting; i < heap->queue.count && heap->queue.items[i].time <= until_ns; i++)
        if (heap->queue.items[i].pid == pid && kind_of(&heap->queue.items[i]) == HEAP_ALLOCATED)
            vector_push(blocks, block_of(&heap->queue.items[i]));
    vector_sort(blocks, compare_blocks);
    size_t kept = 0;
    vector_each(block, blocks) {
        heap->stretch.largest_size = MAX(heap->stretch.largest_size, block->size);
        if (!kept || compare_blocks(block, &blocks->items[kept - 1]))
            blocks->items[kept++] = *block;
    }
    blocks->count = kept;
}

/* False if no block had the address. Where blocks of several sites had it, the result's site is 0. */
static bool find_block(const struct heap *heap, const struct heap_process *process, uint64_t address,
                       uint64_t from_ns, struct block *found)
{
    const struct block *live = blocks_find(&process->blocks, address);
    bool is_found = live && live->born_ns <= from_ns;
    if (is_found)
        *found = *live;
    const block_vector *later = &heap->stretch.blocks;
    const size_t above = sorted_first_above(later, start, address);
    for (size_t i = above;
         i > 0 && above - i < MOST_TRIED && address - later->items[i - 1].start < heap->stretch.largest_size;
         i--) {
        const struct block *block = &later->items[i - 1];
        if (address - block->start >= block->size)
            continue;
        if (!is_found)
            *found = *block;
        /* After an overflow, some of the blocks that had the address in this stretch are forgotten. */
        if (found->site != block->site || heap->overflowed_ns > from_ns)
            found->site = 0;
        is_found = true;
    }
    return is_found;
}

struct heap_finding heap_find(struct heap *heap, uint32_t pid, uint64_t address, uint64_t from_ns,
                              uint64_t until_ns, bool allows_margin)
{
    heap_advance(heap, from_ns);
    gather_stretch(heap, pid, from_ns, MAX(from_ns, until_ns));
    static const struct heap_process empty;
    const struct heap_process *process = known_process(heap, pid) ?: &empty;
    struct block block;
    bool is_found = find_block(heap, process, address, from_ns, &block);
    if (!is_found && allows_margin)
        is_found = find_block(heap, process, address + MARGIN_BEFORE, from_ns, &block);
    for (uint64_t back = sizeof(uint64_t); !is_found && allows_margin && back <= MARGIN_AFTER;
         back += sizeof(uint64_t))
        is_found = find_block(heap, process, address - back, from_ns, &block);
    if (!is_found)
        return (struct heap_finding){0};
    const uint32_t site = id_map_get(&heap->site_ids, block.site);
    return (struct heap_finding){true, site == NO_ID ? (struct heap_site){0} : heap->sites.items[site],
                                 site == NO_ID ? 0 : address - MIN(address, block.start)};
}

bool heap_is_logged(const struct heap *heap, uint32_t pid)
{
    return known_process(heap, pid) && known_process(heap, pid)->is_logged;
}

void heap_forget(struct heap *heap, uint32_t pid)
{
    struct heap_process *process = known_process(heap, pid);
    if (!process)
        return;
    blocks_free(&process->blocks);
    *process = heap->processes.items[--heap->processes.count];
    id_map_put(&heap->process_ids, process->pid, (uint32_t)(process - heap->processes.items));
    id_map_remove(&heap->process_ids, pid);
}

void heap_free(struct heap *heap)
{
    vector_each(process, &heap->processes)
        blocks_free(&process->blocks);
    vector_free(&heap->processes);
    vector_free(&heap->queue);
    vector_free(&heap->sites);
    vector_free(&heap->stretch.blocks);
    id_map_free(&heap->site_ids);
    id_map_free(&heap->process_ids);
    *heap = (struct heap){0};
}
