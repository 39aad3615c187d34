/* Slices of time, for a JIT that buffers its dump, as V8 does. The record of new code at an address may reach
 * the file long after that code has been sampled, so a sample cannot be given a layer of the map at once. It
 * is given a slice instead, and named later, if only one function was at its address during that slice. Each
 * slice repeats its stacks in the recording, so slices grow with the age of the process. All zero is empty.
 */
#pragma once

#include "recorder/images/jit_map.h"

struct jit_slice {
    uint64_t first_ns, last_ns; /* of its samples */
};

struct jit_slices {
    VECTOR(struct jit_slice) all;
};

/* The number of the slice that a sample belongs to. */
uint32_t jit_slices_add(struct jit_slices *slices, uint64_t time_ns);

/* Whether a slice takes no more samples, and a dump that is known up to dumped_ns tells all about it. */
bool jit_slices_is_settled(const struct jit_slices *slices, uint32_t number, uint64_t dumped_ns);

/* The one function that was at the address during a slice, or NULL. */
const struct jit_entry *jit_slices_find(const struct jit_slices *slices, uint32_t number,
                                        const struct jit_map *map, uint64_t address);
