#include "recorder/perf/dense.h"

#include <stdlib.h>

/* An exit loses half a sample on average. Each adds this much pressure and each sample takes 1 away, so the
 * pressure rises while more than about 4% of the samples are being lost. */
#define PRESSURE_OF_EXIT 12
#define PRESSURE_TO_START (5 * PRESSURE_OF_EXIT)
#define MOST_PRESSURE (2 * PRESSURE_TO_START)

struct dense dense_new(uint64_t period, uint64_t ratio)
{
    if (ratio < 2 || period < ratio)
        return (struct dense){0};
    return (struct dense){.period = period, .twin_period = period / ratio};
}

void dense_note_exit(struct dense *dense)
{
    if (!dense->twin_period)
        return;
    dense->pressure += PRESSURE_OF_EXIT;
    if (dense->pressure > MOST_PRESSURE)
        dense->pressure = MOST_PRESSURE;
    dense->is_wanted |= dense->pressure >= PRESSURE_TO_START;
}

/* The sample falls at a random place in each period. Taking every Nth would lock step with tasks that each
 * give N samples, and show the same moment of every one. */
static bool is_chosen(struct dense *dense)
{
    dense->counted += dense->twin_period;
    bool is_due = !dense->has_kept && dense->counted > dense->chosen;
    dense->has_kept |= is_due;
    if (dense->counted >= dense->period) {
        dense->counted -= dense->period;
        dense->chosen = (uint64_t)(erand48(dense->random) * (double)dense->period);
        dense->has_kept = !is_due && dense->counted > dense->chosen;
        is_due |= dense->has_kept;
    }
    return is_due;
}

bool dense_keeps(struct dense *dense, bool is_from_twin)
{
    if (is_from_twin && !is_chosen(dense))
        return false;
    dense->pressure -= dense->pressure > 0;
    dense->is_wanted &= dense->pressure > 0;
    return true;
}
