#include "profile/sums/interval.h"

#include <math.h>

#define Z_95 1.959963984540054

double interval_effective_samples(const struct amount *amount)
{
    const double weight = (double)amount->weight;
    return amount->weight_squares > 0 ? weight * weight / amount->weight_squares : 0;
}

struct interval interval_of_share(const struct amount *part, const struct amount *whole)
{
    const double samples = interval_effective_samples(whole),
                 share = fmin(amount_percent(part, whole) / 100, 1);
    if (samples <= 0)
        return (struct interval){0, 100};
    const double spread = Z_95 * Z_95 / samples;
    const double centre = (share + spread / 2) / (1 + spread);
    const double half = sqrt(spread * (share * (1 - share) + spread / 4)) / (1 + spread);
    return (struct interval){100 * fmax(centre - half, 0), 100 * fmin(centre + half, 1)};
}
