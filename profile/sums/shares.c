#include "profile/sums/shares.h"

double share_of_cell(const struct profile *profile, const struct cell *cell)
{
    double events = 0;
    vector_each(event, &profile->events)
        events += event->total.weight > 0;
    const double percent =
        amount_percent(&cell->amount, &profile->events.items[cell_context(profile, cell)->event].total);
    return events > 1 ? percent / events : percent;
}

double *shares_of_images(const struct profile *profile)
{
    double *shares = memory_new(profile->images.count, sizeof *shares);
    vector_each(cell, &profile->cells)
        shares[cell_location(profile, cell)->image] += share_of_cell(profile, cell);
    return shares;
}
