/* An index of an image's code by its content, which tells where some bytes were copied from. It holds a hash
 * of a short window at regular steps, so any copy that is longer than a step and a window contains one. */
#pragma once

#include "base/id_map.h"

#define FINGERPRINT_BYTES 32
/* The step grows with the size of the code, up to this. */
#define FINGERPRINT_MOST_STEP_BYTES 4096

struct image;
struct fingerprints;

/* Reads all of the image's code. An image that cannot be read gives an empty index. */
struct fingerprints *fingerprints_new(struct image *image);
/* NULL is allowed. */
void fingerprints_free(struct fingerprints *fingerprints);

/* The longest step between two windows. */
size_t fingerprints_step(const struct fingerprints *fingerprints);

/* The file offset of a window that probably has these bytes. Padding and the like is never found. */
bool fingerprints_find(const struct fingerprints *fingerprints, const uint8_t window[FINGERPRINT_BYTES],
                       uint64_t *offset);
