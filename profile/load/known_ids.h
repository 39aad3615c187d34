/* Each scope defines its frames and stacks anew, and most are in the profile already. Looked up one at a time
 * as samples need them, each would wait for memory several times. Here many are looked up together, so
 * that the waits overlap. Nothing is added to the profile, so this changes no result. */
#pragma once

#include "profile/load/scope_map.h"

/* Each fills in what can be found of the map's frames from the first on, or of its nodes from first up to
 * end. */
void known_ids_find_frames(struct scope_map *map, size_t first);
void known_ids_find_nodes(struct scope_map *map, uint32_t first, uint32_t end);
