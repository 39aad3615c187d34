#include "recorder/images/jit_slices.h"

#include "base/clock.h"

#include <sys/param.h>

#define SHORTEST_SLICE_NS (100 * NS_PER_MS)
#define LONGEST_SLICE_NS (10000 * NS_PER_MS)
/* Between those limits, a slice lasts this fraction of the time since the first sample. */
#define AGE_DIVISOR 8

uint32_t jit_slices_add(struct jit_slices *slices, uint64_t time_ns)
{
    struct jit_slice *last = slices->all.count ? vector_last(&slices->all) : NULL;
    const uint64_t age_ns = last ? last->first_ns - MIN(last->first_ns, slices->all.items[0].first_ns) : 0;
    if (!last ||
        time_ns > last->first_ns + MIN(MAX(age_ns / AGE_DIVISOR, SHORTEST_SLICE_NS), LONGEST_SLICE_NS))
        vector_push(&slices->all, (struct jit_slice){time_ns, time_ns});
    else
        *last = (struct jit_slice){MIN(last->first_ns, time_ns), MAX(last->last_ns, time_ns)};
    return (uint32_t)slices->all.count - 1;
}

bool jit_slices_is_settled(const struct jit_slices *slices, uint32_t number, uint64_t dumped_ns)
{
    return number + 1 < slices->all.count && dumped_ns > slices->all.items[number].last_ns;
}

const struct jit_entry *jit_slices_find(const struct jit_slices *slices, uint32_t number,
                                        const struct jit_map *map, uint64_t address)
{
    if (number >= slices->all.count)
        return NULL;
    const struct jit_slice *slice = &slices->all.items[number];
    const uint32_t layer = jit_map_layer(map, address, slice->last_ns);
    if (jit_map_layer(map, address, slice->first_ns) != layer)
        for (uint32_t lower = 0; lower < layer; lower++)
            if (jit_map_entry(map, lower, address))
                return NULL;
    return jit_map_entry(map, layer, address);
}
