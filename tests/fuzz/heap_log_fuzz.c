/* The events that a profiled program can write into its log of allocations, with samples and forks among
 * them. */
#include "base/cursor.h"
#include "recorder/data/heap.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(heap_free) struct heap heap = {0};
    struct heap_slot slot;
    for (struct cursor in = cursor_over(data, size); in.left >= sizeof slot;) {
        cursor_copy(&in, &slot, sizeof slot);
        const uint32_t pid = slot.pid % 4;
        if (slot.mark % 8 == 0)
            heap_find(&heap, pid, slot.address, slot.time, slot.packed, slot.mark & 8);
        else if (slot.mark % 8 == 1)
            heap_fork(&heap, pid, slot.mark / 8 % 4, slot.time);
        else if (slot.mark % 8 == 2)
            slot.mark & 8 ? heap_exec(&heap, pid, slot.time) : heap_forget(&heap, pid);
        else
            heap_add(&heap, &slot);
    }
    return 0;
}
