#include "profile/model/profile.h"

bool profile_needs_dwarf(const struct profile *profile, const struct profile_image *image)
{
    const struct profile_request *request = profile->request;
    return request->naming == NAME_LINES || request->inline_mode == INLINE_ALL ||
           (request->inline_mode == INLINE_USER && !image->is_system);
}

struct wait_record profile_wait(const struct profile *profile, const struct cell *cell)
{
    const struct location *leaf = cell_location(profile, cell);
    const uint64_t offset =
        image_traits(&profile->images.items[leaf->image].record)->is_wait ? leaf->offset : 0;
    struct wait_record wait = wait_from_offset(offset);
    const uint32_t name = id_map_get(&profile->wait_name_ids, offset / WAIT_OFFSETS);
    if (name != NO_ID)
        wait_add_name(&wait, &profile->wait_names.items[name]);
    return wait;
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
