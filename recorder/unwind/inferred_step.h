/* Steps over a frame that the tables alone cannot: one in code that has none, and one of a blocked thread
 * whose rule needs a register that nobody saved. The stack is never searched for what merely looks like a
 * return address: a word counts only at a place that the instructions give. */
#pragma once

#include "recorder/unwind/step.h"

enum step_result step_without_tables(struct stepper *self);

/* Whether the last frame is in the function that the program starts in. Code may seem to run on from there
 * into other functions, so ask only once no caller can be found. */
bool step_is_at_entry_point(const struct stepper *self);

/* Whether the last frame's rule needs a frame pointer or link register whose value is not known. */
bool step_lacks_register(const struct stepper *self);
enum step_result step_without_register(struct stepper *self);
