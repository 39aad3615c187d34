/* The names of a JIT's code, from a perf-PID.map file or a jitdump.
 *
 * A JIT reuses addresses. So a function that overlaps earlier ones goes in a layer above them, with the times
 * between which it appeared. A sample is given the layer that was on top when it was taken, and none if that
 * cannot be told. All zero is an empty map. */
#pragma once

#include "base/vector.h"
#include "format/records.h"

#define JIT_MOST_LAYERS 64
#define JIT_MOST_NAME_BYTES 1024
#define JIT_MOST_BYTES (32 << 20)
#define JIT_NO_LAYER JIT_MOST_LAYERS

/* The code was not there at absent_ns, and was at present_ns. A perf map has no times, so for it these are
 * two readings of the file. */
struct jit_arrival {
    uint64_t absent_ns, present_ns;
};

struct jit_entry {
    uint64_t start, end;
    struct jit_arrival arrival; /* zero unless it replaced other code */
    char *name;
    uint64_t code_offset, lines_offset; /* in a jitdump; 0 for what it lacks */
};
typedef VECTOR(struct jit_entry) jit_layer; /* sorted, without overlaps */

struct jit_map {
    VECTOR(jit_layer) layers;
    size_t bytes;
    /* At the limits above, covered names are dropped, or else all, and layers are numbered anew. */
    uint32_t epoch;
};

/* Takes the entry's name. */
void jit_map_insert(struct jit_map *map, struct jit_entry entry);

/* Adds the lines of a perf map, which are START SIZE NAME with the numbers in hexadecimal. Returns the size
 * of the whole lines in text. Lines that make no sense are passed over. */
size_t jit_map_add(struct jit_map *map, const char *text, size_t size, struct jit_arrival arrival);

/* The layer that names the address at that time; 0 also where no line has yet. */
uint32_t jit_map_layer(const struct jit_map *map, uint64_t address, uint64_t time_ns);

/* NULL if the layer has nothing there. Valid until the map changes. */
const struct jit_entry *jit_map_entry(const struct jit_map *map, uint32_t layer, uint64_t address);

void jit_map_free(struct jit_map *map);
