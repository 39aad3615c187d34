#include "profile/compare/distributions.h"

#include <math.h>

#define FRACTION_MAX_TERMS 100000
#define FRACTION_TINY 1e-300

/* Term n of the continued fraction in DLMF 8.17.22. */
static double fraction_term(double a, double b, double x, int n)
{
    const double m = floor(n / 2.0);
    if (n % 2)
        return -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
    return m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
}

static double away_from_zero(double value)
{
    return fabs(value) < FRACTION_TINY ? FRACTION_TINY : value;
}

/* Converges quickly below the distribution's mean. The fraction is evaluated by Lentz's method. */
static double beta_lower_tail(double a, double b, double x)
{
    double fraction = 1, numerators = 1, denominators = 0;
    for (int n = 1; n < FRACTION_MAX_TERMS; n++) {
        const double term = fraction_term(a, b, x, n);
        numerators = away_from_zero(1 + term / numerators);
        denominators = 1 / away_from_zero(1 + term * denominators);
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-12)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction);
}

double distribution_beta(double a, double b, double x)
{
    if (x <= 0 || x >= 1)
        return x >= 1;
    return x < (a + 1) / (a + b + 2) ? beta_lower_tail(a, b, x) : 1 - beta_lower_tail(b, a, 1 - x);
}

double distribution_student(double freedom, double chance)
{
    /* The tail is the beta function at freedom / (freedom + t * t), so bisect on that. */
    double low = 0, high = 1;
    for (int step = 0; step < 64; step++) {
        const double middle = (low + high) / 2;
        *(distribution_beta(freedom / 2, 0.5, middle) < chance ? &low : &high) = middle;
    }
    return sqrt(freedom * (1 - high) / high);
}

uint32_t distribution_signed_rank(uint32_t pairs, double chance)
{
    if (pairs > SIGNED_RANK_MOST_PAIRS)
        return 0;
    /* ways[sum] is the number of subsets of the ranks that add up to sum. */
    double ways[SIGNED_RANK_MOST_PAIRS * (SIGNED_RANK_MOST_PAIRS + 1) / 2 + 1] = {1};
    const uint32_t highest = pairs * (pairs + 1) / 2;
    for (uint32_t rank = 1; rank <= pairs; rank++)
        for (uint32_t sum = highest; sum >= rank; sum--)
            ways[sum] += ways[sum - rank];
    double left = ldexp(chance / 2, (int)pairs);
    uint32_t count = 0;
    while (count < highest && ways[count] <= left)
        left -= ways[count++];
    return count;
}
