/* Sums a profile's cells into the rows of a view, by a key that the view chooses. */
#pragma once

#include "profile/model/profile.h"

struct tally_row {
    uint64_t key;
    uint32_t cell;        /* one that had this key: what the row is of can be read from it */
    struct amount *self;  /* one per event */
    struct amount *total; /* one per event; with what runs beneath it, in tally_stacks */
};

struct tally {
    /* hottest first: by each event's own weight in turn, then total, then key */
    VECTOR(struct tally_row) rows;
    struct id_map by_key;
    struct amount *amounts;
};

/* A cell with this key is left out. */
#define TALLY_SKIP UINT64_MAX

typedef uint64_t cell_key(const struct profile *profile, const struct cell *cell, void *context);
void tally_cells(struct tally *tally, const struct profile *profile, cell_key *key_of, void *context);

/* Gives every frame of every stack a key. A sample counts as self in the row of its innermost frame, and as
 * total once in the row of each distinct key, however deep the recursion. The key may depend on the cell only
 * through its application. */
typedef uint64_t frame_key(const struct profile *profile, const struct cell *cell,
                           const struct location *location, const struct position *position, void *context);
void tally_stacks(struct tally *tally, const struct profile *profile, frame_key *key_of, void *context);

/* The key is the function's id. */
frame_key tally_by_function;

/* NULL if no cell had the key. */
const struct tally_row *tally_find(const struct tally *tally, uint64_t key);

void tally_free(struct tally *tally);
