#include "recorder/perf/exit_pressure.h"

#include <sys/param.h>

/* An exit loses half a period on average. Each adds this much pressure and each period takes 1 away, so the
 * pressure rises while more than about 4% of the samples are being lost. */
#define LEVEL_OF_EXIT 12
#define HIGH_LEVEL (5 * LEVEL_OF_EXIT)
#define HIGHEST_LEVEL (2 * HIGH_LEVEL)

void exit_pressure_note_exit(struct exit_pressure *pressure)
{
    pressure->level = MIN(pressure->level + LEVEL_OF_EXIT, HIGHEST_LEVEL);
    pressure->is_high |= pressure->level >= HIGH_LEVEL;
}

void exit_pressure_note_sample(struct exit_pressure *pressure, double periods)
{
    pressure->level = MAX(pressure->level - periods, 0);
    pressure->is_high &= pressure->level > 0;
}
