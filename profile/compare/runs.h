/* Chooses the runs that a comparison rests on, and finds the pairs among them. A run that crashed or was cut
 * short would make its side look faster, so it is left out. */
#pragma once

#include "profile/compare/statistics.h"

struct chosen_runs {
    id_vector ids[SIDE_COUNT]; /* into each profile's runs; if is_paired, entries with one index are a pair */
    bool is_paired;
    text_vector faults;   /* why the sides cannot be trusted to compare; each one makes a gate fail */
    text_vector warnings; /* what else is odd about the runs */
};

/* Also takes the samples of the runs that are left out from the profiles, so that no view shows them. A side
 * that has only faulty runs keeps them all, since there is nothing else to show. */
void runs_choose(struct chosen_runs *chosen, struct profile *const profiles[SIDE_COUNT]);
void runs_free(struct chosen_runs *chosen);
