/* Selects in memory, so that an interactive view can narrow and widen without reading a file again. */
#pragma once

#include "profile/narrow/by_function.h"

struct narrowing {
    struct profile *profile; /* shows the latest selection */
    struct profile whole;    /* as it was loaded; only the tables that a selection replaces are valid */
    struct added_frames added;
    bool has_cpus; /* the whole keeps them apart */
    bool is_applied;
};

/* The profile comes from profile_load_whole. Free the narrowing before it. */
void narrowing_init(struct narrowing *narrowing, struct profile *profile);
void narrowing_free(struct narrowing *narrowing);

/* Makes the profile what profile_load would give for this request, which must live until the next one is
 * applied. After an error the profile is as it was. It differs from a loaded one in three ways:
 * - The recordings, the naming, the inline mode and the demangling stay as they were loaded.
 * - A time: range is widened to whole steps of those loaded, and a step is a multiple of those.
 * - Images, locations, nodes, functions and files keep their ids, so some of them are in no cell. */
MUST_CHECK struct error *narrowing_apply(struct narrowing *narrowing, const struct profile_request *request);
