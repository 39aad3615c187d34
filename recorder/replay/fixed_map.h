/* Sizes an id_map once and for all. The helper allocates nothing while it replays, because new memory could
 * land on an address of the program's. */
#pragma once

#include "base/id_map.h"

static inline void fixed_map_init(struct id_map *map, size_t most_keys)
{
    *map = (struct id_map){0};
    while (most_keys * 3 >= map->capacity * 2)
        id_map_grow(map);
}
