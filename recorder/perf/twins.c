#include "recorder/perf/twins.h"

#include <stdlib.h>

void twins_note_exit(struct twins *twins)
{
    exit_pressure_note_exit(&twins->on_usual);
    exit_pressure_note_exit(&twins->on_sparse);
}

/* The sample falls at a random place in each period. Taking every Nth would lock step with tasks that each
 * give N samples, and show the same moment of every one. */
static bool is_chosen(struct twins *twins)
{
    const uint64_t period = twins->periods[PACE_USUAL];
    twins->counted += twins->periods[PACE_DENSE];
    bool is_due = !twins->has_kept && twins->counted > twins->chosen;
    twins->has_kept |= is_due;
    if (twins->counted >= period) {
        twins->counted -= period;
        twins->chosen = (uint64_t)(erand48(twins->random) * (double)period);
        twins->has_kept = !is_due && twins->counted > twins->chosen;
        is_due |= twins->has_kept;
    }
    return is_due;
}

bool twins_keep(struct twins *twins, enum pace pace)
{
    if (pace == PACE_DENSE && !is_chosen(twins))
        return false;
    const double ratio = twins->periods[PACE_SPARSE]
                             ? (double)twins->periods[PACE_SPARSE] / (double)twins->periods[PACE_USUAL]
                             : 1;
    exit_pressure_note_sample(&twins->on_usual, pace == PACE_SPARSE ? ratio : 1);
    exit_pressure_note_sample(&twins->on_sparse, pace == PACE_SPARSE ? 1 : 1 / ratio);
    return true;
}

enum pace twins_best_pace(const struct twins *twins, bool are_samples_costly)
{
    if (twins->periods[PACE_DENSE] && twins->on_usual.is_high)
        return PACE_DENSE;
    return twins->periods[PACE_SPARSE] && are_samples_costly && !twins->on_sparse.is_high ? PACE_SPARSE
                                                                                          : PACE_USUAL;
}
