/* Finds the deepest function that explains a change.
 *
 * When a function calls a shared helper less often, the total cost of main, of that function and of the
 * helper all fall by the same amount. The helper is the deepest, but it is not the cause, and its other
 * callers show that: they pay as much for it as before. So the search goes down among the functions that hold
 * most of the change, and passes over any whose cost did not change likewise elsewhere. */
#pragma once

#include "profile/compare/comparison.h"

/* The comparison must be of functions, and its profiles need KEEP_STACKS. */
struct cause cause_find(const struct comparison *comparison);
