#include "recorder/command/compare_plan.h"

#include "base/quantity.h"

#include <math.h>

#define LEAST_PAIRS 6
#define MOST_PAIRS 100
/* After this long, the usual number of pairs is enough, however noisy they are. */
#define USUAL_NS (20 * NS_PER_S)
/* After this long, the least number is. */
#define SLOW_NS (120 * NS_PER_S)
/* A standard error of 0.6% gives an interval that reaches about 2% to either side. */
#define WANTED_STANDARD_ERROR 0.006

bool compare_plan_starts_with_new(const struct compare_plan *plan)
{
    return __builtin_parity(plan->pairs);
}

void compare_plan_add_pair(struct compare_plan *plan, uint64_t one_ns, uint64_t other_ns)
{
    const double level = log1p((double)one_ns) + log1p((double)other_ns);
    if (plan->pairs++)
        plan->steps += fabs(level - plan->last_level);
    plan->last_level = level;
}

/* A pair's level is as noisy as its ratio. Under normal noise, the mean step between two levels is
 * 2 / sqrt(pi) standard deviations. Steps are used because slow drift hardly shows in them. */
static double standard_error(const struct compare_plan *plan)
{
    return plan->steps / (plan->pairs - 1) / M_2_SQRTPI / sqrt(plan->pairs);
}

bool compare_plan_is_done(const struct compare_plan *plan, uint64_t elapsed_ns)
{
    if (plan->pairs % 2 || plan->pairs < (elapsed_ns < SLOW_NS ? PLAN_USUAL_PAIRS : LEAST_PAIRS))
        return false;
    return elapsed_ns >= USUAL_NS || plan->pairs >= MOST_PAIRS ||
           standard_error(plan) <= WANTED_STANDARD_ERROR;
}
