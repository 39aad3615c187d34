/* The rows of a timeline. A thread that changed its name or program is several in a profile, and one here. */
#pragma once

#include "profile/model/profile.h"

struct tracks {
    id_vector threads;   /* for each track, its newest thread, which names it */
    id_vector of_thread; /* for each thread, its track */
    id_vector cells;     /* all of them: by track, event and time */
};

/* The profile must keep threads. */
void tracks_build(struct tracks *tracks, const struct profile *profile);
void tracks_free(struct tracks *tracks);

/* Returns the index after the last cell that has the same track and event as the cell at this index. */
size_t tracks_series_end(const struct tracks *tracks, const struct profile *profile, size_t start);

/* The context of the cell at an index of tracks.cells. */
const struct context *tracks_context(const struct tracks *tracks, const struct profile *profile,
                                     size_t index);
