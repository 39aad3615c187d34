#include "profile/model/profile.h"

bool profile_needs_dwarf(const struct profile *profile, const struct profile_image *image)
{
    const struct profile_request *request = profile->request;
    return request->naming == NAME_LINES || request->inline_mode == INLINE_ALL ||
           (request->inline_mode == INLINE_USER && !image->is_system);
}

void profile_stack(const struct profile *profile, uint32_t node, id_vector *positions)
{
    const struct stack_node *nodes = profile->nodes.items;
    size_t count = 0;
    for (uint32_t at = node; at != NO_ID; at = nodes[at].parent)
        count += profile->locations.items[nodes[at].location].position_count;
    vector_reserve(positions, count);
    positions->count = count;
    for (uint32_t at = node; at != NO_ID; at = nodes[at].parent) {
        const struct location *location = &profile->locations.items[nodes[at].location];
        for (uint32_t i = location->position_count; i-- > 0;)
            positions->items[--count] = location->first_position + i;
    }
}
