/* Each scope defines its frames and stacks anew, and most are in the profile already. Looked up one at a time
 * as samples need them, each would wait for memory several times. Here a block's are looked up together, so
 * that the waits overlap. Nothing is added to the profile, so this changes no result. */
#pragma once

#include "profile/load/scope_map.h"

/* Fills in what can be found of the map's frames and nodes from these on. */
void known_ids_find(struct scope_map *map, uint32_t first_frame, uint32_t first_node);
