/* Shares of a whole profile in percent, for deciding what is large enough to matter. They go by weight, and
 * every event that has samples counts alike. */
#pragma once

#include "profile/model/profile.h"

double share_of_cell(const struct profile *profile, const struct cell *cell);

/* Of the samples whose leaf is in each image, by image id; for the caller to free. */
double *shares_of_images(const struct profile *profile);
